//! What is known about a recorded agent, in words.

mod figures;
mod report;

use std::time::Duration;

use subagents_core::event::Tokens;
use subagents_core::{Agent, text, time};
use subagents_history::{Cost, Prices};

pub use self::figures::{Column, Figures};
pub use self::report::{Report, print_json};

/// A label and a value for each fact that is known.
pub fn facts(agent: &Agent, figures: &Figures) -> Vec<(&'static str, String)> {
    let tokens = agent.usage.tokens.unwrap_or_default();
    let first_output = agent.first_output_at.map(|at| duration(at.since(agent.started_at)));
    let facts = [
        ("id", Some(agent.id.short())),
        ("harness", Some(agent.origin.harness.clone())),
        ("checkout", agent.checkout.as_ref().map(|checkout| checkout.line(", "))),
        ("model", agent.model.clone()),
        ("first output", first_output),
        ("tokens in", tokens.input.map(text::count)),
        ("out", tokens.output.map(text::count)),
        ("cache read", tokens.cache_read.map(text::count)),
        ("cache write", tokens.cache_write.map(text::count)),
        ("context", context(agent)),
        ("own cost", figures.own.clone()),
        ("ended because", agent.reason.clone()),
    ];
    facts.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

/// What tells a child from others of its type: its task, unless its name says that already.
pub fn task(agent: &Agent) -> Option<&str> {
    if agent.is_top_level() {
        return None;
    }
    agent.task.as_deref().filter(|task| *task != agent.label())
}

pub fn name_and_task(agent: &Agent) -> String {
    match task(agent) {
        Some(task) => format!("{}: {task}", agent.label()),
        None => agent.label().to_owned(),
    }
}

/// `48k`, or `48k of 200k`.
pub fn context(agent: &Agent) -> Option<String> {
    let used = text::count(agent.usage.context?);
    Some(match agent.usage.context_limit {
        Some(limit) => format!("{used} of {}", text::count(limit)),
        None => used,
    })
}

/// A cost as text, or None if it is not known.
pub fn cost_text(cost: Cost) -> Option<String> {
    cost.usd.is_some().then(|| cost.to_string())
}

/// A total of tokens for a table, or `-` if it is not known.
pub fn tokens_cell(tokens: Option<Tokens>) -> String {
    tokens.map_or("-".into(), |tokens| text::count(tokens.total()))
}

/// A duration, to a tenth of a second while it is short.
pub fn duration(span: Duration) -> String {
    if span.as_secs() < 10 { format!("{:.1}s", span.as_secs_f64()) } else { time::precise(span) }
}

/// What the marks on these costs mean, if they have any.
pub fn cost_note(costs: impl IntoIterator<Item = Cost>, prices: &Prices) -> Option<String> {
    let shown: Vec<Cost> = costs.into_iter().filter(|cost| cost.usd.is_some()).collect();
    let mut notes = Vec::new();
    if shown.iter().any(|cost| cost.estimated) {
        let and_own = if prices.overridden { " and your own" } else { "" };
        notes.push(format!("~ estimated from prices of {}{and_own}.", prices.as_of));
    }
    if shown.iter().any(|cost| cost.partial) {
        notes.push("+ leaves out what has no known cost.".to_owned());
    }
    if notes.is_empty() { None } else { Some(notes.join("  ")) }
}
