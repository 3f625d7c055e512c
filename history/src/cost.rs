//! What an agent cost, and how well that is known.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;
use subagents_core::Time;
use subagents_core::event::{Charge, Tokens, Usage};
use subagents_core::id::AgentId;
use subagents_core::tree::Agent;

use crate::error::Result;
use crate::prices::Prices;
use crate::store::History;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Cost {
    pub usd: Option<f64>,
    /// Some of the cost comes from the price table and not from the harness.
    pub estimated: bool,
    /// The cost leaves out agents or requests whose cost is unknown.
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
    /// The cost of an agent's totals, at the rates of its latest request.
    pub fn cost(&self, agent: &Agent) -> Cost {
        let Usage { cost_usd, charges, .. } = &agent.usage;
        if cost_usd.is_some() {
            return Cost { usd: *cost_usd, ..Cost::default() };
        }
        let at = last_spent_at(agent);
        let rest = charge_for_rest(agent);
        Cost::total(charges.iter().chain(&rest).map(|charge| self.cost_of(charge, at)))
    }

    /// A charge without a price makes any sum with it partial.
    pub fn cost_of(&self, charge: &Charge, at: Time) -> Cost {
        let usd = self.price(charge, at);
        Cost { usd, estimated: charge.is_share || usd != charge.cost_usd, partial: usd.is_none() }
    }
}

impl History {
    /// A recorded agent's own cost, with each request at the rates of its own time.
    pub fn cost(&self, agent: &Agent, prices: &Prices) -> Result<Cost> {
        if agent.usage.cost_usd.is_some() {
            return Ok(prices.cost(agent));
        }
        let spending = self.spent_by(agent.id)?;
        let last_at = last_spent_at(agent);
        let rates_changed = spending.iter().any(|spent| {
            prices.price(&spent.charge, spent.at) != prices.price(&spent.charge, last_at)
        });
        if !rates_changed {
            // The totals also know the tiers of what no request is on record for.
            return Ok(prices.cost(agent));
        }
        Ok(Cost::total(spending.iter().map(|spent| prices.cost_of(&spent.charge, spent.at))))
    }

    /// The costs of each agent, given that each comes before its descendants.
    pub fn costs(&self, agents: &[Agent], prices: &Prices) -> Result<Vec<Costs>> {
        let own = agents.iter().map(|agent| self.cost(agent, prices));
        Ok(Costs::of_family(agents, own.collect::<Result<_>>()?))
    }
}

impl Costs {
    /// Adds up the agents' `own` costs. Each agent must come before its descendants.
    pub fn of_family(agents: &[Agent], own: Vec<Cost>) -> Vec<Self> {
        let mut costs: Vec<_> =
            agents.iter().zip(own).map(|(agent, own)| Self::alone(agent, own)).collect();
        let indexes: HashMap<AgentId, usize> =
            agents.iter().map(|agent| agent.id).zip(0..).collect();
        for (index, agent) in agents.iter().enumerate().rev() {
            let Some(&parent) = agent.parent.and_then(|parent| indexes.get(&parent)) else {
                continue;
            };
            let child = costs[index];
            let parent = &mut costs[parent];
            parent.subtree = parent.subtree + child.subtree;
            parent.subtree_tokens = known_sum(parent.subtree_tokens, child.subtree_tokens);
        }
        costs
    }

    /// An agent's costs before those of its descendants are added.
    fn alone(agent: &Agent, own: Cost) -> Self {
        let is_missing = own.usd.is_none() && !agent.is_stand_in && !agent.is_group;
        let subtree = Cost { partial: own.partial || is_missing, ..own };
        Self { own, subtree, subtree_tokens: agent.usage.tokens }
    }
}

impl Cost {
    /// `$0.42`; `~` before an estimate, `+` after a partial sum. None if the cost is not known.
    pub fn text(self, decimals: usize) -> Option<String> {
        let about = if self.estimated { "~" } else { "" };
        let more = if self.partial { "+" } else { "" };
        Some(format!("{about}${:.decimals$}{more}", self.usd?))
    }

    /// A total of which nothing is known is unknown, not partial.
    fn total(parts: impl Iterator<Item = Self>) -> Self {
        let sum = parts.fold(Self::default(), |sum, part| sum + part);
        Self { partial: sum.partial && sum.usd.is_some(), ..sum }
    }
}

fn last_spent_at(agent: &Agent) -> Time {
    agent.usage_at.unwrap_or(agent.updated_at)
}

/// The tokens that none of an agent's charges covers, at the price of its latest model.
fn charge_for_rest(agent: &Agent) -> Option<Charge> {
    let Usage { tokens, charges, .. } = &agent.usage;
    let rest = (*tokens)?.less(Charge::tokens_of(charges).unwrap_or_default());
    if rest.total() == 0 && !charges.is_empty() {
        return None;
    }
    Some(Charge { model: agent.model.clone(), tokens: rest, ..Charge::default() })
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

/// The sum of whichever sides are known.
fn known_sum<T: std::ops::Add<Output = T>>(left: Option<T>, right: Option<T>) -> Option<T> {
    match (left, right) {
        (Some(left), Some(right)) => Some(left + right),
        (left, right) => left.or(right),
    }
}

/// One cost by itself, or `-` if it is not known.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_below_a_cent = self.usd.is_some_and(|usd| usd > 0.0 && usd < 0.01);
        let decimals = if is_below_a_cent { 4 } else { 2 };
        f.pad(self.text(decimals).as_deref().unwrap_or("-"))
    }
}
