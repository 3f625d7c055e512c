//! Conclusions from the registry: who stands under whom, who has ended, what each is called.

mod agent;
mod collisions;
mod connectors;
mod describe;
mod family;
mod life;
mod order;
mod progress;
mod revise;
mod unseen;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use self::agent::{Agent, Asked, State, Steering, Tool};
pub use self::collisions::{Collision, collisions};
pub use self::connectors::connectors;
pub use self::revise::Revision;
pub use self::unseen::{Missed, Unseen};
use crate::id::AgentId;
use crate::registry::{GroupId, Registry};
use crate::time::Time;

pub const ENDINGS_KEPT: Duration = Duration::from_secs(5 * 60);
pub const SILENT_AFTER: Duration = Duration::from_secs(30);

impl Registry {
    /// Every remembered agent in display order: each is followed by its descendants.
    pub fn tree(&self) -> Vec<Agent> {
        join(self.groups().map(|id| self.group(id)))
    }

    /// The same for one group, at a cost that does not depend on the others.
    pub fn group(&self, id: GroupId) -> Vec<Agent> {
        let mut agents = self.resolve(id);
        for agent in &mut agents {
            self.clock.restore_machine_times(agent);
        }
        agents
    }

    /// A group's agents, with their times in the registry's own time.
    pub(crate) fn resolve(&self, id: GroupId) -> Vec<Agent> {
        let Some(group) = self.groups.get(&id) else { return Vec::new() };
        let mut members = life::members(group, &self.sessions);
        family::join(&mut members);
        let mut agents = order::list(&members, &self.links);
        self.shells.place(&mut agents, &self.sessions);
        agents
    }
}

/// Puts groups in display order.
pub fn join(groups: impl Iterator<Item = Vec<Agent>>) -> Vec<Agent> {
    let mut groups: Vec<_> = groups.filter(|group| !group.is_empty()).collect();
    groups.sort_by_cached_key(|group| {
        let Agent { origin, session, .. } = &group[0];
        (origin.node.clone(), session.is_none(), session.clone(), origin.pane)
    });
    groups.into_iter().flatten().collect()
}

/// The live agents and the endings of the last five minutes.
pub fn recent(mut agents: Vec<Agent>, now: Time) -> Vec<Agent> {
    let kept = with_ancestors(&agents, |agent| {
        !agent.is_stand_in && agent.ended_at.is_none_or(|ended| now.since(ended) <= ENDINGS_KEPT)
    });
    agents.retain(|agent| kept.contains(&agent.id));
    agents
}

/// The ids of the `wanted` agents and of all above them, given agents in display order.
pub fn with_ancestors(agents: &[Agent], wanted: impl Fn(&Agent) -> bool) -> BTreeSet<AgentId> {
    let mut kept = BTreeSet::new();
    for agent in agents.iter().rev() {
        if kept.contains(&agent.id) || wanted(agent) {
            kept.insert(agent.id);
            kept.extend(agent.parent);
        }
    }
    kept
}

/// An agent followed by its descendants, given agents in display order.
pub fn subtree(agents: &[Agent], id: AgentId) -> &[Agent] {
    let Some(at) = agents.iter().position(|agent| agent.id == id) else { return &[] };
    let below = agents[at + 1..].iter().take_while(|agent| agent.depth > agents[at].depth);
    &agents[at..=at + below.count()]
}

/// The agents from the main agent down to `id`.
pub fn path(agents: &[Agent], id: AgentId) -> Vec<&Agent> {
    let by_id: BTreeMap<_, _> = agents.iter().map(|agent| (agent.id, agent)).collect();
    let up = std::iter::successors(by_id.get(&id), |agent| by_id.get(&agent.parent?));
    let mut path: Vec<_> = up.take(agents.len()).copied().collect();
    path.reverse();
    path
}

/// The nearest agent that is its harness's main agent: `agent` itself, or one above it.
pub fn harness_main<'a>(agents: &'a [Agent], agent: &'a Agent) -> Option<&'a Agent> {
    let parent_of = |child: &&Agent| agents.iter().find(|other| Some(other.id) == child.parent);
    let upwards = std::iter::successors(Some(agent), parent_of);
    upwards.take(agents.len() + 1).find(|agent| agent.is_harness_main())
}
