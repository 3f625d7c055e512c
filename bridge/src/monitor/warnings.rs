//! Signs that a live agent is in trouble. The time budget is left to whoever has a clock.

use subagents_core::Agent;
use subagents_history::Prices;

use crate::config::Config;

pub fn of(agent: &Agent, config: &Config, prices: Option<&Prices>) -> Vec<String> {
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
        repeating.then(|| format!("same call {}+ times", warn.repeats)),
        full.map(|percent| format!("context {percent}% full")),
        over.map(|budget| format!("over ${budget:.2} budget")),
        (agent.refused > 0).then(|| format!("{} over the limit, not shown", agent.refused)),
    ];
    warnings.into_iter().flatten().collect()
}
