//! Which agents `watch` shows.

use subagents_core::id::AgentId;
use subagents_core::tree::{self, Agent};

use crate::config::Config;

pub struct Scope {
    /// Empty for all.
    pub ids: Vec<AgentId>,
    pub config: Config,
}

impl Scope {
    /// The chosen agents, each followed by its descendants.
    pub fn of(&self, agents: &[Agent]) -> Vec<Agent> {
        let mut chosen = if self.ids.is_empty() { agents.to_vec() } else { Vec::new() };
        for top in agents.iter().filter(|agent| self.ids.contains(&agent.id)) {
            if !chosen.iter().any(|agent| agent.id == top.id) {
                let lifted =
                    |agent: &Agent| Agent { depth: agent.depth - top.depth, ..agent.clone() };
                chosen.extend(tree::subtree(agents, top.id).iter().map(lifted));
            }
        }
        chosen.iter_mut().for_each(|agent| self.config.hide_descriptions(agent));
        chosen
    }
}
