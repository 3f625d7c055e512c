//! What an agent cost, and how well that is known.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;
use subagents_core::Time;
use subagents_core::event::{Charge, Tokens, Usage};
use subagents_core::id::AgentId;
use subagents_core::tree::Agent;

use crate::prices::Prices;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Cost {
    pub usd: Option<f64>,
    /// Some of it comes from the price table and not from the harness.
    pub estimated: bool,
    /// It leaves out agents or requests whose cost is unknown.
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
        let Usage { tokens, cost_usd, charges, .. } = &agent.usage;
        if cost_usd.is_some() {
            return Cost { usd: *cost_usd, ..Cost::default() };
        }
        let rest = tokens.map(|tokens| tokens.less(Charge::tokens_of(charges).unwrap_or_default()));
        let rest = rest.filter(|rest| charges.is_empty() || rest.total() > 0);
        let rest =
            rest.map(|tokens| Charge { model: agent.model.clone(), tokens, ..Charge::default() });
        let at = agent.usage_at.unwrap_or(agent.updated_at);
        let sum =
            charges.iter().chain(&rest).fold(Cost::default(), |sum, it| sum + self.cost_of(it, at));
        Cost { partial: sum.partial && sum.usd.is_some(), ..sum }
    }

    /// One without a price makes any sum with it partial.
    pub fn cost_of(&self, charge: &Charge, at: Time) -> Cost {
        let usd = self.price(charge, at);
        Cost { usd, estimated: charge.is_share || usd != charge.cost_usd, partial: usd.is_none() }
    }

    /// For each agent, given that each comes before its descendants.
    pub fn costs(&self, agents: &[Agent]) -> Vec<Costs> {
        let alone = |agent: &Agent| {
            let own = self.cost(agent);
            let subtree = Cost {
                partial: own.partial || own.usd.is_none() && !agent.stand_in && !agent.group,
                ..own
            };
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
            parent.subtree = parent.subtree + child.subtree;
            parent.subtree_tokens = known_sum(parent.subtree_tokens, child.subtree_tokens);
        }
        costs
    }
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            usd: known_sum(self.usd, other.usd),
            estimated: self.estimated || other.estimated,
            partial: self.partial || other.partial,
        }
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
