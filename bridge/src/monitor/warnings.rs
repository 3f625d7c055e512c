//! Signs that a live agent is in trouble. The time budget is left to whoever has a clock.

use std::collections::BTreeMap;

use serde::Serialize;
use subagents_core::tree::Collision;
use subagents_core::{Agent, AgentId};
use subagents_history::Prices;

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
    if !agent.is_live() {
        return Vec::new();
    }
    let warn = &config.warn;
    let repeating = warn.repeats > 0 && agent.repeats >= warn.repeats;
    let context = agent.usage.context.zip(agent.usage.context_limit);
    let percent = context.and_then(|(used, limit)| used.saturating_mul(100).checked_div(limit));
    let full =
        percent.filter(|percent| warn.context_percent > 0 && *percent >= warn.context_percent);
    let cost = || prices.map_or(agent.usage.cost_usd, |prices| prices.cost(agent).usd);
    let over = warn.cost_usd.filter(|budget| cost().is_some_and(|cost| cost > *budget));
    let warnings = [
        ("repeats", repeating.then(|| format!("same call {}+ times", warn.repeats))),
        ("context", full.map(|percent| format!("context {percent}% full"))),
        ("cost", over.map(|budget| format!("over ${budget:.2} budget"))),
        (
            "limit",
            (agent.refused > 0).then(|| format!("{} over the limit, not shown", agent.refused)),
        ),
    ];
    let same_file = |Collision { path, with }: &Collision| {
        ("same_file", Some(format!("Also editing {path}: {with}")))
    };
    let all = agent.collisions.iter().map(same_file).chain(warnings);
    all.filter_map(|(kind, text)| Some(Warning { kind, text: text? })).collect()
}
