//! What is known about a recorded agent, in words.

mod report;

use subagents_core::{Agent, text, time};
use subagents_history::{Cost, Costs, Prices};

pub use self::report::{Report, print_json};

/// A label and a value for each fact that is known.
pub fn in_words(agent: &Agent, costs: Costs) -> Vec<(&'static str, String)> {
    let tokens = agent.usage.tokens.unwrap_or_default();
    let count = |count: Option<u64>| count.map(text::count);
    let first_output = agent.first_output_at.map(|at| fine(at.since(agent.started_at)));
    let facts = [
        ("id", Some(agent.id.short())),
        ("harness", Some(agent.origin.harness.clone())),
        ("checkout", agent.checkout.as_ref().map(|checkout| checkout.line(", "))),
        ("model", agent.model.clone()),
        ("first output", first_output),
        ("tokens in", count(tokens.input)),
        ("out", count(tokens.output)),
        ("cache read", count(tokens.cache_read)),
        ("cache write", count(tokens.cache_write)),
        ("context", context(agent)),
        ("own cost", known(costs.own)),
        ("ended because", agent.reason.clone()),
    ];
    facts.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

/// `48k`, or `48k of 200k`.
pub fn context(agent: &Agent) -> Option<String> {
    let limit = agent.usage.context_limit.map(|limit| format!(" of {}", text::count(limit)));
    Some(text::count(agent.usage.context?) + &limit.unwrap_or_default())
}

pub fn known(cost: Cost) -> Option<String> {
    cost.usd.map(|_| cost.to_string())
}

/// A duration, to a tenth of a second while it is short.
pub fn fine(span: std::time::Duration) -> String {
    if span.as_secs() < 10 { format!("{:.1}s", span.as_secs_f64()) } else { time::precise(span) }
}

/// What the marks on these costs mean, if they have any.
pub fn cost_note(costs: impl IntoIterator<Item = Cost>, prices: &Prices) -> Option<String> {
    let shown: Vec<Cost> = costs.into_iter().filter(|cost| cost.usd.is_some()).collect();
    let own = if prices.overridden { " and your own" } else { "" };
    let has = |mark: fn(&Cost) -> bool| shown.iter().any(mark);
    let notes = [
        has(|it| it.estimated)
            .then(|| format!("~ estimated from prices of {}{own}.", prices.as_of)),
        has(|it| it.partial).then(|| "+ leaves out what has no known cost.".into()),
    ];
    notes.into_iter().flatten().reduce(|all, note| all + "  " + &note)
}
