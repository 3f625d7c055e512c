//! The reducer. Applying the same events in any order, any number of times, gives the same
//! registry; `tree` reads the agents out of it. Order matters only to a clock set back, and
//! a little to `working_time`.

pub(crate) mod clock;
mod edits;
mod forget;
pub(crate) mod merge;
mod moves;
pub(crate) mod reported;
pub(crate) mod sessions;
mod shells;
mod turns;
mod work;
mod working_time;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::clock::Clock;
use self::moves::Moves;
use self::reported::Reported;
pub use self::sessions::Session;
use self::sessions::{Links, Sessions};
use self::shells::Shells;
pub use self::working_time::Run;
use crate::event::{Event, Fact, Origin};
use crate::id::{AgentId, fingerprint};
use crate::time::Time;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    pub(crate) groups: BTreeMap<GroupId, BTreeMap<AgentId, Reported>>,
    pub(crate) sessions: Sessions,
    pub(crate) links: Links,
    #[serde(default)]
    pub(crate) clock: Clock,
    #[serde(default, rename = "seats", skip_serializing_if = "crate::is_default")]
    pub(crate) shells: Shells,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    moves: Moves,
}

/// The agents that report from one pane, or from outside any. No fact crosses groups.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GroupId(u64);

impl GroupId {
    pub fn of(from: &Origin) -> Self {
        let (node, session) = (from.node.as_deref(), from.session.as_deref());
        let pane = from.pane.map_or(u64::MAX, u64::from).to_le_bytes();
        let names = [node, session].map(|name| name.unwrap_or_default().as_bytes());
        Self(fingerprint(&[names[0], names[1], &pane]))
    }
}

/// What an event may have changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Changed {
    Group(GroupId),
    /// The event's agents have left one group for another.
    Moved {
        from: GroupId,
        to: GroupId,
    },
    Everything,
}

impl Registry {
    pub fn apply(&mut self, event: &Event) -> Changed {
        let Event { from, fact, .. } = event;
        let at = &self.clock.read(event);
        match fact {
            Fact::ClockSetBack => {}
            Fact::Session { server } => {
                if let Some(name) = &from.session {
                    self.sessions.entry(&from.node, *server).rename(*at, name);
                }
            }
            Fact::SessionEnd { server } => {
                merge::keep_earliest(&mut self.sessions.entry(&from.node, *server).ended_at, *at);
            }
            Fact::PaneClosed { server } => {
                if let Some(pane) = from.pane {
                    self.sessions.entry(&from.node, *server).close_pane(*at, pane);
                }
            }
            Fact::Link { online } => {
                if let Some(node) = &from.node {
                    self.links.entry(node.clone()).or_default().offer(*at, online);
                }
            }
            Fact::Seat(pane) => self.shells.note(*at, from, pane.as_ref()),
            _ => {
                let left = self.follow_move(*at, event);
                let to = self.absorb(*at, event);
                return left.map_or(Changed::Group(to), |from| Changed::Moved { from, to });
            }
        }
        Changed::Everything
    }

    fn absorb(&mut self, at: Time, event: &Event) -> GroupId {
        let (id, agent) = (GroupId::of(self.present_origin(&event.from)), event.id());
        if let Some(facts) = self.groups.get_mut(&id).and_then(|group| group.get_mut(&agent)) {
            facts.absorb(at, &event.fact);
            return id;
        }
        let from = self.present_origin(&event.from).clone();
        let mut facts = Reported::new(&from, event.agent.as_deref());
        facts.absorb(at, &event.fact);
        let group = self.groups.entry(id).or_default();
        group.insert(agent, facts);
        group.entry(from.id(None)).or_insert_with(|| Reported::new(&from, None));
        id
    }

    /// Takes out what people and agents wrote, as `Fact::without_content` does.
    pub fn erase_content(&mut self) {
        for facts in self.groups.values_mut().flat_map(BTreeMap::values_mut) {
            let told = [&facts.task, &facts.activity].map(|it| it.get().cloned());
            if crate::content::is_its_task(facts.name.get(), told.each_ref()) {
                facts.name = Default::default();
                // As one that was never named, it gets a number.
                facts.first_named = None;
            }
            facts
                .ends
                .iter_mut()
                .filter(|(_, status, _)| *status != crate::event::Ending::Lost)
                .for_each(|end| end.2 = None);
            facts.turn_failure.get_mut().map(Option::take);
            let texts = [&mut facts.activity, &mut facts.task, &mut facts.title, &mut facts.prompt];
            texts.into_iter().filter_map(merge::Latest::get_mut).for_each(String::clear);
            facts.work.erase_content();
            facts.missed.erase_content();
        }
    }

    /// Takes one agent's sums of edits from `other`, which has reduced its corrected events.
    pub fn copy_edits_from(&mut self, other: &Self, agent: AgentId) {
        let Some(corrected) = other.groups.values().find_map(|group| group.get(&agent)) else {
            return;
        };
        for facts in self.groups.values_mut().filter_map(|group| group.get_mut(&agent)) {
            facts.edits = corrected.edits.clone();
        }
    }

    /// Whether one question is still open. The tree shows only an agent's oldest.
    pub fn is_asking(&self, from: &Origin, agent: AgentId, key: &str) -> bool {
        let group = self.groups.get(&GroupId::of(self.present_origin(from)));
        let facts = group.and_then(|group| group.get(&agent));
        facts.is_some_and(|facts| facts.work.is_asking(key))
    }

    /// Whether it reported an ending after `at`, even if it has been resumed since.
    pub fn has_ended_since(&self, from: &Origin, agent: AgentId, at: Time) -> bool {
        let group = self.groups.get(&GroupId::of(self.present_origin(from)));
        let ends = group.and_then(|group| group.get(&agent)).map_or(&[][..], |facts| &facts.ends);
        ends.iter().any(|(ended, ..)| *ended > at)
    }

    /// How many agents of a group are remembered, with a row or without.
    pub fn size_of(&self, group: GroupId) -> usize {
        self.groups.get(&group).map_or(0, BTreeMap::len)
    }

    /// Whether applying `event` would add no agent and no session.
    pub fn knows_subject_of(&self, event: &Event) -> bool {
        match &event.fact {
            Fact::Session { server }
            | Fact::SessionEnd { server }
            | Fact::PaneClosed { server } => self
                .sessions()
                .any(|known| (&known.node, known.server) == (&event.from.node, *server)),
            _ => (self.groups.get(&GroupId::of(self.present_origin(&event.from))))
                .is_some_and(|group| group.contains_key(&event.id())),
        }
    }

    /// What is remembered of one node's agents and sessions.
    pub fn of_node(&self, node: &str) -> Self {
        let is_its = |facts: &Reported| facts.from.node.as_deref() == Some(node);
        let groups =
            self.groups.iter().filter(|(_, group)| group.values().next().is_some_and(is_its));
        Self {
            groups: groups.map(|(id, group)| (*id, group.clone())).collect(),
            sessions: self.sessions.of_node(node),
            clock: self.clock,
            moves: (self.moves.clone().into_iter())
                .filter(|(_, place)| place.get().is_some_and(|at| at.node.as_deref() == Some(node)))
                .collect(),
            ..Self::default()
        }
    }

    pub fn groups(&self) -> impl Iterator<Item = GroupId> {
        self.groups.keys().copied()
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.sessions.iter()
    }

    /// The sessions of this machine that have not ended.
    pub fn live_sessions(&self) -> impl Iterator<Item = &Session> {
        self.sessions().filter(|it| it.node.is_none() && it.ended_at.is_none())
    }
}
