//! Live agents that have changed the same file.

use std::collections::BTreeMap;
use std::iter;

use super::Agent;
use crate::id::AgentId;
use crate::text;

/// More would say nothing new, and their number could grow with the square of the agents'.
const PER_AGENT: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Collision {
    /// Below the agent's working folder, or else absolute. It is a label.
    pub path: String,
    /// The other agent's name.
    pub with: String,
}

/// An agent does not collide with its ancestors, nor with one on another machine.
pub fn collisions<'a>(
    agents: impl Iterator<Item = &'a Agent> + Clone,
) -> BTreeMap<AgentId, Vec<Collision>> {
    let mut by_file: BTreeMap<_, Vec<&Agent>> = BTreeMap::new();
    for agent in agents.clone() {
        for path in &agent.changed {
            by_file.entry((&agent.origin.node, path)).or_default().push(agent);
        }
    }
    by_file.retain(|_, editors| editors.len() > 1);
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    if by_file.is_empty() {
        return found;
    }
    let parents: BTreeMap<_, _> = agents.filter_map(|it| Some((it.id, it.parent?))).collect();
    let is_below = |one: &Agent, other: &Agent| {
        let line = iter::successors(Some(one.id), |id| parents.get(id).copied());
        line.take(one.depth + 1).any(|id| id == other.id)
    };
    for ((_, path), editors) in by_file {
        for agent in &editors {
            let inside =
                agent.cwd.as_ref().and_then(|cwd| path.strip_prefix(cwd)?.strip_prefix('/'));
            let others = editors.iter().filter(|it| !is_below(agent, it) && !is_below(it, agent));
            let room = PER_AGENT - found.get(&agent.id).map_or(0, Vec::len);
            for other in others.take(room) {
                let (path, with) = (text::label(inside.unwrap_or(path)), other.name.clone());
                found.entry(agent.id).or_default().push(Collision { path, with });
            }
        }
    }
    found
}
