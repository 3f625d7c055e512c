//! The reducer. Applying the same events in any order, any number of times, gives the same
//! registry; `tree` reads the agents out of it. Order matters only to a clock set back, and
//! a little to `working_time`.

pub(crate) mod clock;
pub(crate) mod edits;
mod forget;
pub(crate) mod merge;
mod moves;
pub(crate) mod reported;
pub(crate) mod sessions;
mod shells;
mod turns;
mod work;
mod working_time;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

use self::clock::Clock;
use self::moves::Moves;
use self::reported::Reported;
pub use self::sessions::Session;
use self::sessions::{Links, Sessions};
use self::shells::Shells;
pub use self::working_time::Run;
use crate::event::{Event, Fact, Origin, Question};
use crate::id::{AgentId, fingerprint};
use crate::time::Time;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    #[serde(deserialize_with = "read_groups")]
    pub(crate) groups: BTreeMap<GroupId, Group>,
    pub(crate) sessions: Sessions,
    pub(crate) links: Links,
    #[serde(default)]
    pub(crate) clock: Clock,
    #[serde(default, rename = "seats", skip_serializing_if = "crate::is_default")]
    pub(crate) shells: Shells,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    moves: Moves,
}

/// The agents that report from one pane, or from outside any. No fact crosses groups. The facts are
/// boxed, since half of a map's slots may be empty.
pub(crate) type Group = BTreeMap<AgentId, Box<Reported>>;

/// A checkpoint repeats the origin for each agent. Equal origins become one again here.
fn read_groups<'de, D: Deserializer<'de>>(stored: D) -> Result<BTreeMap<GroupId, Group>, D::Error> {
    let mut groups: BTreeMap<GroupId, Group> = Deserialize::deserialize(stored)?;
    let mut origins: BTreeSet<Arc<Origin>> = BTreeSet::new();
    for facts in groups.values_mut().flat_map(BTreeMap::values_mut) {
        match origins.get(&facts.from) {
            Some(known) => facts.from = known.clone(),
            None => _ = origins.insert(facts.from.clone()),
        }
    }
    Ok(groups)
}

/// Names a group: the agents that report from one pane, or from outside any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GroupId(u64);

impl GroupId {
    pub fn of(from: &Origin) -> Self {
        let node = from.node.as_deref().unwrap_or_default();
        let session = from.session.as_deref().unwrap_or_default();
        let pane = from.pane.map_or(u64::MAX, u64::from).to_le_bytes();
        Self(fingerprint(&[node.as_bytes(), session.as_bytes(), &pane]))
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
        let at = self.clock.read(event);
        match fact {
            Fact::ClockSetBack => {}
            Fact::Session { server } => {
                if let Some(name) = &from.session {
                    self.sessions.entry(&from.node, *server).rename(at, name);
                }
            }
            Fact::SessionEnd { server } => {
                merge::keep_earliest(&mut self.sessions.entry(&from.node, *server).ended_at, at);
            }
            Fact::PaneClosed { server } => {
                if let Some(pane) = from.pane {
                    self.sessions.entry(&from.node, *server).close_pane(at, pane);
                }
            }
            Fact::Link { online } => {
                if let Some(node) = &from.node {
                    self.links.entry(node.clone()).or_default().offer(at, online);
                }
            }
            Fact::NodeShell(pane) => self.shells.note(at, from, pane.as_ref()),
            _ => {
                let left = self.follow_move(at, event);
                let to = self.absorb(at, event);
                return match left {
                    Some(from) => Changed::Moved { from, to },
                    None => Changed::Group(to),
                };
            }
        }
        Changed::Everything
    }

    /// Adds the event's fact to what is known of its agent. Returns the agent's group.
    fn absorb(&mut self, at: Time, event: &Event) -> GroupId {
        let group_id = GroupId::of(self.present_origin(&event.from));
        let agent = event.id();
        if let Some(group) = self.groups.get_mut(&group_id)
            && let Some(facts) = group.get_mut(&agent)
        {
            facts.absorb(at, &event.fact);
            return group_id;
        }

        // The agent is new, and so may its main agent be. They share one origin.
        let mut from = Arc::new(self.present_origin(&event.from).clone());
        let group = self.groups.entry(group_id).or_default();
        if let Some(main) = group.get(&from.id(None))
            && main.from == from
        {
            from = Arc::clone(&main.from);
        }
        let mut facts = Reported::new(Arc::clone(&from), event.agent.as_deref());
        facts.absorb(at, &event.fact);
        group.insert(agent, Box::new(facts));
        group.entry(from.id(None)).or_insert_with(|| Box::new(Reported::new(from, None)));
        group_id
    }

    fn facts_of(&self, from: &Origin, agent: AgentId) -> Option<&Reported> {
        self.groups.get(&GroupId::of(self.present_origin(from)))?.get(&agent).map(Box::as_ref)
    }

    /// Whether the event only says again what is known of a main agent, and so would change no
    /// agent. Hooks describe the main agent anew at each start of a child. It may still show a move,
    /// which `apply` tells.
    pub fn is_restatement(&self, event: &Event) -> bool {
        event.agent.is_none()
            && self.facts_of(&event.from, event.id()).is_some_and(|main| main.knows(&event.fact))
    }

    /// Takes out what people and agents wrote, as `Fact::without_content` does.
    pub fn erase_content(&mut self) {
        for facts in self.groups.values_mut().flat_map(BTreeMap::values_mut) {
            facts.erase_content();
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

    /// The question with this key, if it is still open. The tree shows only an agent's oldest.
    pub fn open_question(&self, from: &Origin, agent: AgentId, key: &str) -> Option<&Question> {
        self.facts_of(from, agent)?.work.open_question(key)
    }

    /// Whether the agent reported an ending after `at`, even if it has been resumed since.
    pub fn has_ended_since(&self, from: &Origin, agent: AgentId, at: Time) -> bool {
        let Some(facts) = self.facts_of(from, agent) else { return false };
        let at = self.clock.registry_time(at);
        facts.ends.iter().any(|end| end.at > at)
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
                .any(|known| known.node == event.from.node && known.server == *server),
            _ => self.facts_of(&event.from, event.id()).is_some(),
        }
    }

    /// What is remembered of one node's agents and sessions.
    pub fn of_node(&self, node: &str) -> Self {
        let mut part =
            Self { sessions: self.sessions.of_node(node), clock: self.clock, ..Self::default() };
        for (id, group) in &self.groups {
            if let Some(facts) = group.values().next()
                && facts.from.node.as_deref() == Some(node)
            {
                part.groups.insert(*id, group.clone());
            }
        }
        for (main, place) in &self.moves {
            if place.get().is_some_and(|origin| origin.node.as_deref() == Some(node)) {
                part.moves.insert(*main, place.clone());
            }
        }
        part
    }

    pub fn groups(&self) -> impl Iterator<Item = GroupId> {
        self.groups.keys().copied()
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.sessions.iter()
    }

    /// The sessions of this machine that have not ended.
    pub fn live_sessions(&self) -> impl Iterator<Item = &Session> {
        self.sessions().filter(|session| session.node.is_none() && session.ended_at.is_none())
    }
}
