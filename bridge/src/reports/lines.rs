//! Events, one a line, for people and for programs.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufWriter, Stdout, Write};

use anyhow::Result;
use serde_json::{Value, json};
use subagents_core::event::{About, Edited, Ending, Event, Fact};
use subagents_core::tree::{Agent, State};
use subagents_core::{AgentId, text};
use subagents_history::transcript;

use crate::changes;
use crate::store::{journal, lookup};
use crate::system::clock;

/// The version of the NDJSON that `watch`, `logs` and `export` write.
pub const VERSION: u8 = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    Json,
    /// As in the journal.
    Raw,
}

pub struct Printer {
    style: Style,
    out: BufWriter<Stdout>,
    /// Agents whose ending has been printed.
    ended: HashSet<AgentId>,
}

impl Printer {
    pub fn new(style: Style) -> Self {
        Self { style, out: BufWriter::new(io::stdout()), ended: HashSet::new() }
    }

    /// Prints those of the events that are about these agents, and the endings that no event tells.
    pub fn print(&mut self, mut events: Vec<Event>, agents: &[Agent]) -> Result<()> {
        if self.style != Style::Raw {
            let unprinted = agents.iter().filter(|agent| !self.ended.contains(&agent.id));
            events.extend(unprinted.filter_map(Agent::ending));
        }

        let by_id: HashMap<_, _> = agents.iter().map(|agent| (agent.id, agent)).collect();
        for mut event in journal::in_time_order(events) {
            let Some(agent) = by_id.get(&event.id()) else { continue };
            // The harness's own reason does not say who cancelled the agent.
            if let Fact::End { status: Ending::Cancelled, reason } = &mut event.fact
                && self.style != Style::Raw
                && agent.ended_at == Some(event.at)
            {
                reason.clone_from(&agent.reason);
            }
            if matches!(event.fact, Fact::Start(_)) {
                self.ended.remove(&agent.id);
            }
            // Several readers can each notice the same death.
            let repeated = matches!(event.fact, Fact::End { .. }) && !self.ended.insert(agent.id);

            let line = match self.style {
                Style::Raw => serde_json::to_string(&event)?,
                _ if repeated || is_bookkeeping(&event.fact) => continue,
                Style::Json => as_json(&event, agent).to_string(),
                Style::Plain => plain(&event, agent),
            };
            writeln!(self.out, "{line}")?;
        }
        self.ended.retain(|id| by_id.get(id).is_some_and(|agent| !agent.is_live()));
        Ok(self.out.flush()?)
    }
}

/// Whether a fact serves only the reducer or the accounts, and tells a reader nothing.
fn is_bookkeeping(fact: &Fact) -> bool {
    match fact {
        Fact::Located(_)
        | Fact::Connected(_)
        | Fact::Seen
        | Fact::ToolsOver { .. }
        | Fact::ModelRequest(_)
        | Fact::CostTotal(_) => true,
        Fact::Settled { key } => key.is_empty(),
        Fact::Edited(edited) => edited.files.is_empty(),
        _ => false,
    }
}

pub fn as_json(event: &Event, agent: &Agent) -> Value {
    let (kind, data) = kind_and_data(&event.fact);
    json!({
        "v": VERSION,
        "at": clock::rfc3339(event.at),
        "type": kind,
        "id": agent.id,
        "source_id": lookup::source_id(agent),
        "parent": agent.parent,
        "name": agent.name,
        "harness": agent.origin.harness,
        "data": data,
    })
}

fn kind_and_data(fact: &Fact) -> (String, Value) {
    match json!(fact) {
        Value::Object(tagged) => tagged.into_iter().next().unwrap_or_default(),
        Value::String(kind) => (kind, Value::Null),
        _ => Default::default(),
    }
}

fn plain(event: &Event, agent: &Agent) -> String {
    let at = clock::rfc3339(event.at);
    let (kind, _) = kind_and_data(&event.fact);
    let detail = text::label(&detail(&event.fact));
    format!("{at} {} {}: {kind} {detail}", agent.id.short(), agent.label()).trim_end().to_owned()
}

fn detail(fact: &Fact) -> String {
    match fact {
        Fact::Start(about) | Fact::Describe(about) => {
            let About { name, title, activity, model, .. } = about;
            joined(&[name.as_deref(), title.as_deref(), activity.as_deref(), model.as_deref()])
        }
        Fact::Status(status) => State::from(*status).as_str().to_owned(),
        Fact::Prompt { text } | Fact::Reply { text } => text.clone(),
        Fact::ToolStart(tool) => format!("{} {}", tool.name, tool.summary),
        Fact::ToolEnd(tool) => {
            let outcome = if tool.failed { "failed" } else { "ok" };
            let changed = tool.changed.as_ref().map(|paths| paths.replace('\n', ", "));
            joined(&[Some(outcome), changed.as_deref().or(tool.result.as_deref())])
        }
        Fact::Edited(edited) => list_files(edited),
        Fact::Undone(undone) => transcript::undo_in_words(undone),
        Fact::Discarded(discarded) => transcript::discard_in_words(discarded),
        Fact::Question(question) => question.text.clone(),
        Fact::Usage(usage) => {
            let tokens = usage.tokens.map(|tokens| format!("{} tokens", tokens.total()));
            let cost = usage.cost_usd.map(|usd| format!("${usd:.4}"));
            joined(&[tokens.as_deref(), cost.as_deref()])
        }
        Fact::End { status, reason } => {
            joined(&[Some(State::from(*status).as_str()), reason.as_deref()])
        }
        Fact::Plan(plan) => plan.to_string(),
        Fact::Checkout(Some(checkout)) => checkout.line(", "),
        Fact::RateLimits(limits) => {
            let limits =
                limits.iter().map(|limit| format!("{} {}%", limit.window, limit.used_percent));
            limits.collect::<Vec<_>>().join(", ")
        }
        Fact::Roster { alive } => format!("{} still at work", alive.len()),
        Fact::Action(action) => transcript::action_in_words(action),
        _ => String::new(),
    }
}

/// The parts that are known, with dashes between them.
fn joined(parts: &[Option<&str>]) -> String {
    parts.iter().flatten().copied().collect::<Vec<_>>().join(" - ")
}

fn list_files(edited: &Edited) -> String {
    let mut files = Vec::new();
    for file in &edited.files {
        let path = changes::relative(&file.path, &edited.root);
        files.push(format!("{path} {}", file.lines.text(true)));
    }
    files.join(", ")
}
