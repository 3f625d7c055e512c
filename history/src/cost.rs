//! What an agent cost, and how well that is known.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;
use subagents_core::event::Tokens;
use subagents_core::id::AgentId;
use subagents_core::tree::Agent;

use crate::prices::Prices;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Cost {
    pub usd: Option<f64>,
    /// Some of it comes from the price table and not from the harness.
    pub estimated: bool,
    /// It leaves out agents whose cost is unknown.
    pub partial: bool,
}

/// An agent's own cost, and its totals with all its descendants.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Costs {
    pub own: Cost,
    pub subtree: Cost,
    pub subtree_tokens: Option<Tokens>,
}

impl Prices {
    pub fn cost(&self, agent: &Agent) -> Cost {
        let estimate = || self.estimate(agent.model.as_deref()?, agent.usage.tokens?);
        let usd = agent.usage.cost_usd.or_else(estimate);
        Cost { usd, estimated: usd != agent.usage.cost_usd, partial: false }
    }

    /// For each agent, given that each comes before its descendants.
    pub fn costs(&self, agents: &[Agent]) -> Vec<Costs> {
        let alone = |agent: &Agent| {
            let own = self.cost(agent);
            let subtree = Cost { partial: own.usd.is_none() && !agent.stand_in, ..own };
            Costs { own, subtree, subtree_tokens: agent.usage.tokens }
        };
        let mut costs: Vec<Costs> = agents.iter().map(alone).collect();
        let places: HashMap<AgentId, usize> =
            agents.iter().map(|agent| agent.id).zip(0..).collect();
        for (place, agent) in agents.iter().enumerate().rev() {
            let Some(&parent) = agent.parent.and_then(|parent| places.get(&parent)) else {
                continue;
            };
            let (child, parent) = (costs[place], &mut costs[parent]);
            parent.subtree = Cost {
                usd: known_sum(parent.subtree.usd, child.subtree.usd),
                estimated: parent.subtree.estimated || child.subtree.estimated,
                partial: parent.subtree.partial || child.subtree.partial,
            };
            parent.subtree_tokens = known_sum(parent.subtree_tokens, child.subtree_tokens);
        }
        costs
    }
}

fn known_sum<T: std::ops::Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(T::add)
}

/// `$0.42`; `~` before an estimate, `+` after a partial sum, `-` for unknown.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(usd) = self.usd else { return f.pad("-") };
        let places = if usd > 0.0 && usd < 0.01 { 4 } else { 2 };
        let (about, more) =
            (if self.estimated { "~" } else { "" }, if self.partial { "+" } else { "" });
        f.pad(&format!("{about}${usd:.places$}{more}"))
    }
}
