//! Signs that an agent is in trouble. The time budget is left to whoever has a clock.

use std::collections::BTreeMap;

use serde::Serialize;
use subagents_core::tree::Collision;
use subagents_core::{Agent, AgentId, text};
use subagents_history::Prices;

use crate::changes::relative;
use crate::config::Config;

#[derive(Serialize)]
pub struct Warning {
    pub kind: &'static str,
    pub text: String,
}

pub fn add_collisions(agents: &mut [Agent], mut collisions: BTreeMap<AgentId, Vec<Collision>>) {
    for agent in agents {
        agent.collisions = collisions.remove(&agent.id).unwrap_or_default();
    }
}

pub fn of(agent: &Agent, config: &Config, prices: Option<&Prices>) -> Vec<Warning> {
    let mut warnings = of_discards(agent);
    if !agent.is_live() {
        return warnings;
    }
    let thresholds = &config.warn;

    for collision in &agent.collisions {
        warnings.push(Warning { kind: "same_file", text: collision.to_string() });
    }
    if thresholds.repeats > 0 && agent.repeats >= thresholds.repeats {
        let text = format!("same call {}+ times", thresholds.repeats);
        warnings.push(Warning { kind: "repeats", text });
    }
    if thresholds.context_percent > 0
        && let Some(percent) = context_percent(agent)
        && percent >= thresholds.context_percent
    {
        warnings.push(Warning { kind: "context", text: format!("context {percent}% full") });
    }
    if let Some(budget) = thresholds.cost_usd
        && let Some(cost) = prices.map_or(agent.usage.cost_usd, |prices| prices.cost(agent).usd)
        && cost > budget
    {
        warnings.push(Warning { kind: "cost", text: format!("over ${budget:.2} budget") });
    }
    if agent.refused > 0 {
        let text = format!("{} over the limit, not shown", agent.refused);
        warnings.push(Warning { kind: "limit", text });
    }
    warnings
}

/// These outlast the agent, since its work is still lost.
pub fn of_discards(agent: &Agent) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (by, paths) in &agent.discarded {
        let by = by.as_ref().map(|by| format!(" by {}", by.label())).unwrap_or_default();
        let first = agent.cwd.as_ref().map_or(paths[0].as_str(), |cwd| relative(&paths[0], cwd));
        let first = text::label(first);
        let more =
            if paths.len() > 1 { format!(" and {} more", paths.len() - 1) } else { String::new() };
        let id = agent.id.short();
        let text = format!("Discarded{by}: {first}{more}. `restore {id}` brings it back");
        warnings.push(Warning { kind: "discarded", text });
    }
    warnings
}

fn context_percent(agent: &Agent) -> Option<u64> {
    agent.usage.context?.saturating_mul(100).checked_div(agent.usage.context_limit?)
}
