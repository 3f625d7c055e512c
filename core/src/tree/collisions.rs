//! Live agents that have changed the same file.

use std::collections::BTreeMap;
use std::{fmt, iter};

use super::Agent;
use crate::id::AgentId;
use crate::text;

/// More would say nothing new, and collisions can grow with the square of the number of agents.
const PER_AGENT: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Collision {
    /// Below the agent's working folder, or else absolute. Safe to print.
    pub path: String,
    /// The other agent's name.
    pub with: String,
}

impl fmt::Display for Collision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} also edits {}", self.with, self.path)
    }
}

/// An agent does not collide with its ancestors, nor with an agent on another machine.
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
    let parents: BTreeMap<_, _> =
        agents.filter_map(|agent| Some((agent.id, agent.parent?))).collect();
    for ((_, path), editors) in by_file {
        for agent in &editors {
            let unrelated = editors.iter().filter(|other| {
                !is_at_or_below(agent, other, &parents) && !is_at_or_below(other, agent, &parents)
            });
            let room = PER_AGENT - found.get(&agent.id).map_or(0, Vec::len);
            for other in unrelated.take(room) {
                let collision = Collision {
                    path: text::label(relative_path(agent, path)),
                    with: other.name.clone(),
                };
                found.entry(agent.id).or_default().push(collision);
            }
        }
    }
    found
}

fn is_at_or_below(agent: &Agent, ancestor: &Agent, parents: &BTreeMap<AgentId, AgentId>) -> bool {
    let upwards = iter::successors(Some(agent.id), |id| parents.get(id).copied());
    upwards.take(agent.depth + 1).any(|id| id == ancestor.id)
}

fn relative_path<'a>(agent: &Agent, path: &'a str) -> &'a str {
    let inside = agent.cwd.as_ref().and_then(|cwd| path.strip_prefix(cwd)?.strip_prefix('/'));
    inside.unwrap_or(path)
}
