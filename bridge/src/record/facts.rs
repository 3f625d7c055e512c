//! What is known about a recorded agent, in words and as JSON.

use anyhow::Result;
use serde::Serialize;
use subagents_core::event::Tokens;
use subagents_core::tree::Agent;
use subagents_core::{text, time};
use subagents_history::{Cost, Costs, Prices, Recorded, story};

use crate::clock;
use crate::listing::Listed;

/// An agent as `ps --json` gives it, and more. Fields may be added, but never renamed or removed.
#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(flatten)]
    listed: Listed<'a>,
    spawned_by: Option<&'a str>,
    project: Option<&'a str>,
    duration_ms: u64,
    first_output_ms: Option<u64>,
    tools: u64,
    files_changed: usize,
    context_tokens: Option<u64>,
    context_limit: Option<u64>,
    cost: Cost,
    subtree_cost: Cost,
    subtree_tokens: Option<Tokens>,
    #[serde(flatten)]
    story: Option<Story<'a>>,
}

#[derive(Serialize)]
struct Story<'a> {
    prompt: Option<&'a str>,
    reply: Option<&'a str>,
    calls: Vec<ReportedCall>,
}

#[derive(Serialize)]
struct ReportedCall {
    id: String,
    name: String,
    summary: String,
    input: Option<String>,
    result: Option<String>,
    failed: bool,
    started_at: String,
    ended_at: Option<String>,
}

impl<'a> Report<'a> {
    pub fn new(agent: &'a Agent, costs: Costs) -> Self {
        let millis = |span: std::time::Duration| span.as_millis().try_into().unwrap_or(u64::MAX);
        Self {
            listed: agent.into(),
            spawned_by: agent.spawned_by.as_deref(),
            project: agent.cwd.as_deref(),
            duration_ms: millis(agent.duration(clock::now())),
            first_output_ms: agent.first_output_at.map(|at| millis(at.since(agent.started_at))),
            tools: agent.tools,
            files_changed: agent.files_changed,
            context_tokens: agent.usage.context,
            context_limit: agent.usage.context_limit,
            cost: costs.own,
            subtree_cost: costs.subtree,
            subtree_tokens: costs.subtree_tokens,
            story: None,
        }
    }

    /// Adds its prompt, its reply and its tool calls.
    pub fn with_story(self, recorded: &'a Recorded) -> Self {
        let call = |call: story::Call| ReportedCall {
            id: call.id,
            name: call.name,
            summary: call.summary,
            input: call.input,
            result: call.result,
            failed: call.failed,
            started_at: clock::rfc3339(call.started_at),
            ended_at: call.ended_at.map(clock::rfc3339),
        };
        let Recorded { events, entries } = recorded;
        let calls = story::calls(events, entries).into_iter().map(call).collect();
        Self {
            story: Some(Story {
                prompt: story::prompt(entries),
                reply: story::reply(entries),
                calls,
            }),
            ..self
        }
    }
}

pub fn print_json(reports: &[Report]) -> Result<()> {
    #[derive(Serialize)]
    struct Listing<'a> {
        agents: &'a [Report<'a>],
    }
    super::table::print(&(serde_json::to_string(&Listing { agents: reports })? + "\n"))
}

/// A label and a value for each fact that is known.
pub fn in_words(agent: &Agent, costs: Costs) -> Vec<(&'static str, String)> {
    let tokens = agent.usage.tokens.unwrap_or_default();
    let count = |count: Option<u64>| count.map(text::count);
    let first_output = agent.first_output_at.map(|at| fine(at.since(agent.started_at)));
    let facts = [
        ("id", Some(agent.id.short())),
        ("harness", Some(agent.origin.harness.clone())),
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
    let notes = [
        shown
            .iter()
            .any(|cost| cost.estimated)
            .then(|| format!("~ estimated from prices of {}{own}.", prices.as_of)),
        shown
            .iter()
            .any(|cost| cost.partial)
            .then(|| "+ leaves out agents of unknown cost.".into()),
    ];
    notes.into_iter().flatten().reduce(|all, note| all + "  " + &note)
}
