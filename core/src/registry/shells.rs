//! Which of the host's panes a node's agents stand under. Only the host's own facts decide it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Session;
use super::merge::{Latest, keep_earliest};
use super::sessions::Sessions;
use crate::event::{Origin, ShellPane};
use crate::text;
use crate::time::Time;
use crate::tree::Agent;

/// An agent that ends this soon after its shell did ended with it, and keeps its pane on record.
const ENDS_WITH_SHELL: Duration = Duration::from_secs(10);

/// By node, and then by the shell's name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Shells(BTreeMap<String, BTreeMap<String, Shell>>);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Shell {
    #[serde(rename = "seat")]
    host_pane: Latest<ShellPane>,
    left_at: Option<Time>,
}

impl Shell {
    fn session<'a>(&self, sessions: &'a Sessions) -> Option<&'a Session> {
        let host_pane = self.host_pane.get()?;
        let here = Origin { session: Some(host_pane.session.clone()), ..Origin::default() };
        sessions.find(&here, host_pane.server, self.host_pane.at()?)
    }

    /// When the shell ended. A killed shell cannot say so, but its pane's closing tells.
    fn ended_at(&self, sessions: &Sessions) -> Option<Time> {
        if self.left_at.is_some() {
            return self.left_at;
        }
        let pane = self.host_pane.get()?.pane;
        let closure = self.session(sessions)?.closure(Some(pane), self.host_pane.at()?)?;
        Some(closure.at)
    }

    /// Whether the shell is still open, or was open until `main` ended.
    fn holds(&self, main: &Agent, sessions: &Sessions) -> bool {
        let Some(shell_end) = self.ended_at(sessions) else { return true };
        main.ended_at.is_some_and(|agent_end| agent_end <= shell_end + ENDS_WITH_SHELL)
    }
}

impl Shells {
    pub fn note(&mut self, at: Time, from: &Origin, host_pane: Option<&ShellPane>) {
        let Some((node, name)) = from.node.clone().zip(from.session.clone()) else { return };
        let shell = self.0.entry(node).or_default().entry(name).or_default();
        match host_pane {
            Some(host_pane) => shell.host_pane.offer(at, host_pane),
            None => keep_earliest(&mut shell.left_at, at),
        }
    }

    /// Takes one group's agents in display order. A node's agents get their shell's server.
    pub fn place(&self, agents: &mut [Agent], sessions: &Sessions) {
        let Some(Agent { origin, .. }) = agents.first() else { return };
        let Some(node) = &origin.node else { return };
        let name = origin.session.as_ref().filter(|name| name.starts_with(ShellPane::PREFIX));
        let in_shell = name.is_some();
        let shell = name.and_then(|name| self.0.get(node)?.get(name));

        for family in agents.chunk_by_mut(|_, next| !next.is_top_level()) {
            let shell = shell.filter(|shell| shell.holds(&family[0], sessions));
            let host_pane = shell.and_then(|shell| shell.host_pane.get());
            let session = shell.and_then(|shell| shell.session(sessions));
            let name = session
                .and_then(Session::name)
                .or(host_pane.map(|host_pane| host_pane.session.as_str()));
            for agent in family {
                agent.server = session.map(|session| session.server);
                if in_shell {
                    agent.session = name.map(text::label);
                    agent.pane = agent.pane.and(host_pane).map(|host_pane| host_pane.pane);
                }
            }
        }
    }

    pub fn forget_before(&mut self, horizon: Time, sessions: &Sessions) {
        for shells in self.0.values_mut() {
            shells.retain(|_, shell| {
                // The closing of its pane is about to be forgotten.
                shell.left_at = shell.ended_at(sessions);
                shell.left_at.is_none_or(|left| left + ENDS_WITH_SHELL >= horizon)
            });
        }
        self.0.retain(|_, shells| !shells.is_empty());
    }
}
