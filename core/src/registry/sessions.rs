//! Zellij sessions, known by their server because a name can change or be used again.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::merge::{Latest, insert_sorted};
use crate::event::{Origin, Process};
use crate::time::Time;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Sessions(Vec<Session>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub node: Option<String>,
    pub server: Process,
    pub ended_at: Option<Time>,
    name: Latest<String>,
    names: BTreeSet<String>,
    /// When each pane closed, and the pane's id.
    closed_panes: Vec<(Time, u32)>,
}

/// When and why an agent's pane or session went away.
pub(crate) struct Closure {
    pub at: Time,
    pub reason: &'static str,
}

impl Session {
    pub fn name(&self) -> Option<&str> {
        self.name.get().map(String::as_str)
    }

    pub(crate) fn rename(&mut self, at: Time, name: &String) {
        self.name.offer(at, name);
        self.names.insert(name.clone());
    }

    pub(crate) fn close_pane(&mut self, at: Time, pane: u32) {
        insert_sorted(&mut self.closed_panes, (at, pane));
    }

    /// How the pane or the session went away, if it did at or after `since`.
    pub(crate) fn closure(&self, pane: Option<u32>, since: Time) -> Option<Closure> {
        let closed = self.closed_panes.iter().find(|(at, id)| Some(*id) == pane && *at >= since);
        if let Some(&(at, _)) = closed {
            return Some(Closure { at, reason: "its pane closed" });
        }
        let at = self.ended_at.filter(|at| *at >= since)?;
        Some(Closure { at, reason: "its session ended" })
    }
}

impl Sessions {
    pub fn entry(&mut self, node: &Option<String>, server: Process) -> &mut Session {
        let found =
            self.0.binary_search_by(|known| (&known.node, known.server).cmp(&(node, server)));
        let at = found.unwrap_or_else(|at| {
            let session = Session {
                node: node.clone(),
                server,
                ended_at: None,
                name: Latest::default(),
                names: BTreeSet::new(),
                closed_panes: Vec::new(),
            };
            self.0.insert(at, session);
            at
        });
        &mut self.0[at]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Session> {
        self.0.iter()
    }

    pub fn of_node(&self, node: &str) -> Self {
        Self(self.iter().filter(|session| session.node.as_deref() == Some(node)).cloned().collect())
    }

    /// The session in which a reporter was running at `when`.
    pub fn find(&self, from: &Origin, server: Option<Process>, when: Time) -> Option<&Session> {
        let name = from.session.as_ref()?;
        let mut on_node = self.iter().filter(|session| session.node == from.node);
        // A server of which nothing is known yet is no reason to fall back on a namesake.
        if let Some(server) = server {
            return on_node.find(|session| session.server == server);
        }
        on_node
            .filter(|session| session.names.contains(name))
            .filter(|session| session.ended_at.is_none_or(|ended| ended >= when))
            .min_by_key(|session| {
                let was_renamed = session.name() != Some(name);
                (was_renamed, session.ended_at.unwrap_or(Time(i64::MAX)))
            })
    }

    pub fn forget_before(&mut self, horizon: Time) {
        self.0.retain(|session| session.ended_at.is_none_or(|ended| ended >= horizon));
        for session in &mut self.0 {
            session.closed_panes.retain(|(at, _)| *at >= horizon);
        }
    }
}

/// Whether each node's link is up.
pub(crate) type Links = BTreeMap<String, Latest<bool>>;
