//! A recorded agent as JSON.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use subagents_core::event::Tokens;
use subagents_core::{Agent, Time};
use subagents_history::{Cost, Costs, Prices, Recorded, transcript};

use crate::config::Config;
use crate::monitor::{self, warnings};
use crate::reports::listing::{Listed, Listing};
use crate::reports::table;
use crate::system::{System, clock};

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
    transcript: Option<Transcript<'a>>,
}

#[derive(Serialize)]
struct Transcript<'a> {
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

impl From<transcript::Call> for ReportedCall {
    fn from(call: transcript::Call) -> Self {
        Self {
            id: call.id,
            name: call.name,
            summary: call.summary,
            input: call.input,
            result: call.result,
            failed: call.failed,
            started_at: clock::rfc3339(call.started_at),
            ended_at: call.ended_at.map(clock::rfc3339),
        }
    }
}

impl<'a> Report<'a> {
    pub fn new(now: Time, agent: &'a Agent, costs: Costs) -> Self {
        Self {
            listed: Listed::first_of(std::slice::from_ref(agent)),
            spawned_by: agent.spawned_by.as_deref(),
            project: agent.cwd.as_deref(),
            duration_ms: millis(agent.duration(now)),
            first_output_ms: agent.first_output_at.map(|at| millis(at.since(agent.started_at))),
            tools: agent.tools,
            files_changed: agent.files_changed,
            context_tokens: agent.usage.context,
            context_limit: agent.usage.context_limit,
            cost: costs.own,
            subtree_cost: costs.subtree,
            subtree_tokens: costs.subtree_tokens,
            transcript: None,
        }
    }

    /// Adds the agent's prompt, its reply and its tool calls.
    pub fn with_transcript(self, Recorded { events, entries }: &'a Recorded) -> Self {
        let transcript = Transcript {
            prompt: transcript::prompt(entries),
            reply: transcript::reply(entries),
            calls: transcript::calls(events, entries).into_iter().map(ReportedCall::from).collect(),
        };
        Self { transcript: Some(transcript), ..self }
    }
}

fn millis(span: Duration) -> u64 {
    span.as_millis().try_into().unwrap_or(u64::MAX)
}

/// The history keeps no warnings, so those of live agents are worked out from the journal.
pub fn print_json(system: System, prices: &Prices, mut agents: Vec<Report>) -> Result<()> {
    let current = monitor::agents(system)?;
    let config = Config::load(system)?;
    let current_by_id: HashMap<_, _> = current.iter().map(|agent| (agent.id, agent)).collect();
    for Report { listed, .. } in &mut agents {
        if let Some(agent) = current_by_id.get(&listed.id) {
            listed.warnings = warnings::of(agent, &config, Some(prices));
        }
    }
    table::print(&(serde_json::to_string(&Listing { agents })? + "\n"))
}
