//! Gathering what an adapter reads from a hook's payload, a stream or a file.

use serde::Deserialize;
use serde_json::Value;
use subagents_core::event::{
    About, Charge, Ending, Fact, ModelRequest, Plan, Question, Status, Tokens, ToolEnd, ToolStart,
    Usage,
};
use subagents_core::limits::TOOL_TEXT_BYTES;
use subagents_core::text;
use subagents_core::wire::Choices;

use crate::edits::FileCall;
use crate::values::{label, message, summary, to_text};
use crate::{AgentFact, Environment, payload};

/// A tool call in a stream that has no result yet.
#[derive(Default)]
pub(crate) struct OpenCall {
    pub name: String,
    pub input: Value,
}

/// `doctor` hears of at most this many unknown fields of one payload.
const UNKNOWN_FIELDS: usize = 8;

/// Turns a stream of JSON lines into facts. An agent of `None` is the stream's own agent.
pub trait Translator: Send {
    fn line(&mut self, line: &Value, facts: &mut Facts);
}

pub fn boxed<T: Translator + Default + 'static>(_: &Environment) -> Box<dyn Translator> {
    Box::<T>::default()
}

/// The `status` of a row in a snapshot, or of a task.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum ReportedStatus {
    Live(Status),
    Ended(Ending),
}

impl ReportedStatus {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Live(_))
    }
}

/// Everything that an adapter hands to the bridge. Each method's `agent` is the harness's id for a
/// child, or None for the main agent.
#[derive(Default)]
pub struct Facts {
    pub items: Vec<AgentFact>,
    pub file_calls: Vec<FileCall>,
    /// Events and fields that the adapter does not know.
    pub unknown: Vec<String>,
    /// Why the stream's own agent failed, if the stream said so.
    pub failure: Option<String>,
    pub requests: Vec<AnswerableRequest>,
}

/// The whole of a request that a person can answer through an extension. Its fact has one line.
pub struct AnswerableRequest {
    pub agent: Option<String>,
    pub key: String,
    pub in_full: String,
    pub choices: Choices,
}

impl Facts {
    pub fn push(&mut self, agent: Option<&str>, fact: Fact) {
        self.items.push((agent.map(str::to_owned), fact));
    }

    pub fn describe(&mut self, agent: Option<&str>, about: About) {
        self.push(agent, Fact::Describe(about));
    }

    pub fn prompt(&mut self, agent: Option<&str>, prompt: &Value) {
        if let Some(text) = message(prompt) {
            self.push(agent, Fact::Prompt { text });
        }
    }

    pub fn reply(&mut self, agent: Option<&str>, reply: &Value) {
        if let Some(text) = message(reply) {
            self.push(agent, Fact::Reply { text });
        }
    }

    /// Takes an agent's whole list of steps, each with a `status`.
    pub fn plan(&mut self, agent: Option<&str>, steps: &Value) {
        if let Some(plan) = plan(steps) {
            self.push(agent, plan);
        }
    }

    pub fn tool_start(&mut self, agent: Option<&str>, id: &str, name: &str, input: &Value) {
        self.push(agent, Fact::ToolStart(tool_start(id, name, input)));
    }

    pub fn tool_end(&mut self, agent: Option<&str>, id: &str, failed: bool, result: &Value) {
        let result = match result {
            Value::Null => None,
            result => Some(text::excerpt(&to_text(result), TOOL_TEXT_BYTES)),
        };
        let end = ToolEnd { id: text::label(id), failed, changed: None, result };
        self.push(agent, Fact::ToolEnd(end));
    }

    /// Follows `tool_end` for a tool that writes the one file which `input` names. Unless the call
    /// failed, it notes that file as changed.
    pub fn changed_file(&mut self, input: &Value) {
        self.changed_files([summary(input).as_str()]);
    }

    /// As `changed_file`, for a call that may write several files.
    pub fn changed_files<'a>(&mut self, paths: impl IntoIterator<Item = &'a str>) {
        let paths: Vec<_> = paths.into_iter().map(text::label).collect();
        if let Some((_, Fact::ToolEnd(end))) = self.items.last_mut()
            && !end.failed
            && !paths.is_empty()
        {
            end.changed = Some(text::excerpt(&paths.join("\n"), TOOL_TEXT_BYTES));
        }
    }

    /// A request for permission that only the harness's own dialog can answer.
    pub fn permission(&mut self, agent: Option<&str>, key: &str, tool: &str, input: &Value) {
        self.push(agent, Fact::Question(permission(key, tool, input)));
    }

    pub fn end(&mut self, agent: Option<&str>, status: Ending, reason: &Value) {
        self.push(agent, Fact::End { status, reason: label(reason) });
    }

    pub fn turn_failed(&mut self, reason: &Value) {
        self.push(None, Fact::TurnFailed { reason: label(reason) });
    }

    /// The agent's totals so far.
    pub fn tokens(&mut self, agent: Option<&str>, tokens: Tokens, cost_usd: Option<f64>) {
        self.push(agent, Fact::Usage(Usage { tokens: Some(tokens), cost_usd, ..Usage::default() }));
    }

    pub fn model_request(&mut self, agent: Option<&str>, id: &str, charge: Charge) {
        let request = ModelRequest { id: text::label(id), billed_to: None, charge };
        self.push(agent, Fact::ModelRequest(Box::new(request)));
    }

    /// Skips an event that says nothing. `doctor` hears of it unless it is among the `known`.
    pub fn ignore(&mut self, event: &str, known: &[&str]) {
        if !known.contains(&event) {
            self.unknown.push(format!("event {event}"));
        }
    }

    /// Notes, for `doctor`, the payload's fields that are not among the `known`.
    pub fn check_fields(&mut self, payload: &Value, known: &[&str]) {
        if let Some(fields) = payload.as_object() {
            self.check_field_names(fields.keys(), known);
        }
    }

    pub fn check_field_names<'a>(
        &mut self,
        names: impl Iterator<Item = &'a String>,
        known: &[&str],
    ) {
        for name in names.filter(|name| !known.contains(&name.as_str())).take(UNKNOWN_FIELDS) {
            self.unknown.push(format!("field {name}"));
        }
    }
}

pub fn tool_start(id: &str, name: &str, input: &Value) -> ToolStart {
    let mut start = ToolStart {
        id: text::label(id),
        name: text::label(name),
        summary: summary(input),
        description: label(&input["description"]),
        ..ToolStart::default()
    };
    if !input.is_null() {
        let json = input.to_string();
        start.input = Some(text::excerpt(&json, TOOL_TEXT_BYTES));
        start.digest = payload::digest(&json);
    }
    start
}

/// Counts a list of steps, each with a `status`. A cancelled step is no longer part of the plan.
pub fn plan(steps: &Value) -> Option<Fact> {
    let steps = steps.as_array()?;
    let done = steps.iter().filter(|step| step["status"] == "completed").count();
    let total = steps.iter().filter(|step| step["status"] != "cancelled").count();
    Some(Fact::Plan(Plan { done: done.try_into().ok()?, total: total.try_into().ok()? }))
}

/// A child is named after its type. The type `general-purpose` says nothing, so such a child is
/// named after its description.
pub fn naming(kind: &Value, description: &Value) -> About {
    match label(kind).filter(|kind| kind != "general-purpose") {
        Some(kind) => About { name: Some(kind), activity: label(description), ..About::default() },
        None => About { name: label(description), task: label(description), ..About::default() },
    }
}

/// A request for permission to make a call.
pub fn permission(key: &str, tool: &str, input: &Value) -> Question {
    let tool = text::label(tool);
    let summary = summary(input);
    let text = text::label(format!("Allow {tool}: {summary}").trim_end_matches(": "));
    Question { key: text::label(key), text, tool: Some((tool, summary)), ..Question::default() }
}
