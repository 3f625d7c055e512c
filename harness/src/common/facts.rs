//! Gathering an adapter's facts.

use serde::Deserialize;
use serde_json::Value;
use subagents_core::event::{
    About, Charge, Ending, Fact, ModelRequest, Plan, Question, Status, Tokens, ToolEnd, ToolStart,
    Usage,
};
use subagents_core::limits::{MESSAGE_BYTES, TOOL_TEXT_BYTES};
use subagents_core::text;
use subagents_core::wire::Choices;

use crate::edits::FileCall;
use crate::values::{label, plain, summary};
use crate::{AgentFact, Environment, HookReport, payload};

/// Turns a stream of JSON lines into facts. An agent of `None` is the one that the stream is of.
pub trait Translator: Send {
    fn line(&mut self, line: &Value, facts: &mut Facts);

    /// Whether an earlier release's extension, which gives no receipts, takes orders.
    fn obeys_without_receipts(&self) -> bool {
        false
    }
}

pub fn boxed<T: Translator + Default + 'static>(_: &Environment) -> Box<dyn Translator> {
    Box::<T>::default()
}

/// What a reporter says of a row in one word.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum Life {
    Live(Status),
    Ended(Ending),
}

impl Life {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Live(_))
    }
}

#[derive(Default)]
pub struct Facts {
    pub items: Vec<AgentFact>,
    pub file_calls: Vec<FileCall>,
    /// Events and fields that the adapter does not know.
    pub unknown: Vec<String>,
    /// Why the stream's own agent failed, if it said so.
    pub failure: Option<String>,
    /// Requests that a person can answer: the agent, the key, and the whole of it.
    pub requests: Vec<(Option<String>, String, String, Choices)>,
}

impl Facts {
    pub fn push(&mut self, agent: Option<&str>, fact: Fact) {
        self.items.push((agent.map(str::to_owned), fact));
    }

    pub fn describe(&mut self, agent: Option<&str>, about: About) {
        self.push(agent, Fact::Describe(about));
    }

    pub fn prompt(&mut self, agent: Option<&str>, prompt: &Value) {
        self.items
            .extend(message(prompt).map(|text| (agent.map(str::to_owned), Fact::Prompt { text })));
    }

    pub fn reply(&mut self, agent: Option<&str>, reply: &Value) {
        self.items
            .extend(message(reply).map(|text| (agent.map(str::to_owned), Fact::Reply { text })));
    }

    pub fn tool_start(&mut self, agent: Option<&str>, id: &str, name: &str, input: &Value) {
        self.push(agent, Fact::ToolStart(tool_start(id, name, input)));
    }

    /// Takes an agent's whole list of steps, each with a `status`.
    pub fn plan(&mut self, agent: Option<&str>, steps: &Value) {
        self.items.extend(plan(steps).map(|plan| (agent.map(str::to_owned), plan)));
    }

    pub fn tool_end(&mut self, agent: Option<&str>, id: &str, failed: bool, result: &Value) {
        let result = (!result.is_null()).then(|| text::excerpt(&plain(result), TOOL_TEXT_BYTES));
        self.push(
            agent,
            Fact::ToolEnd(ToolEnd { id: text::label(id), failed, changed: None, result }),
        );
    }

    /// Adds the changed file to the last fact, if that is the good end of a call to one of `writers`.
    pub fn changed(&mut self, writers: &[&str], tool: &str, input: &Value) {
        if let Some((_, Fact::ToolEnd(end))) = self.items.last_mut()
            && writers.contains(&tool)
            && !end.failed
        {
            end.changed = Some(summary(input));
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

    pub fn tokens(&mut self, agent: Option<&str>, tokens: Tokens, cost_usd: Option<f64>) {
        self.push(agent, Fact::Usage(Usage { tokens: Some(tokens), cost_usd, ..Usage::default() }));
    }

    pub fn request(&mut self, agent: Option<&str>, id: &str, charge: Charge) {
        self.push(
            agent,
            Fact::Request(Box::new(ModelRequest { id: text::label(id), billed_to: None, charge })),
        );
    }

    /// Counts an event, unless it is among the space-separated ones that tell us nothing.
    pub fn ignore(&mut self, event: &str, known: &str) {
        if !known.split_whitespace().any(|known| known == event) {
            self.unknown.push(format!("event {event}"));
        }
    }

    /// The facts of one hook payload, whose fields are expected among the space-separated `known`.
    pub fn into_report(
        mut self,
        root: &str,
        locate: bool,
        payload: &Value,
        known: &str,
    ) -> HookReport {
        let fields = payload.as_object().into_iter().flat_map(|fields| fields.keys());
        self.unknown.extend(unknown_fields(fields, known));
        HookReport {
            root: root.to_owned(),
            facts: self.items,
            file_calls: self.file_calls,
            locate,
            unknown: self.unknown,
            ..HookReport::default()
        }
    }
}

pub fn tool_start(id: &str, name: &str, input: &Value) -> ToolStart {
    let arguments = (!input.is_null()).then(|| input.to_string());
    ToolStart {
        id: text::label(id),
        name: text::label(name),
        summary: summary(input),
        description: label(&input["description"]),
        input: arguments.as_deref().map(|json| text::excerpt(json, TOOL_TEXT_BYTES)),
        digest: arguments.as_deref().and_then(payload::digest),
    }
}

pub fn plan(steps: &Value) -> Option<Fact> {
    let kept = steps.as_array()?.iter().filter(|step| step["status"] != "cancelled");
    let done = kept.clone().filter(|step| step["status"] == "completed").count();
    Some(Fact::Plan(Plan { done: done.try_into().ok()?, total: kept.count().try_into().ok()? }))
}

/// The type `general-purpose` says nothing, so such a child goes by its label.
pub fn naming(kind: &Value, description: &Value) -> About {
    match label(kind).filter(|kind| kind != "general-purpose") {
        Some(kind) => About { name: Some(kind), activity: label(description), ..About::default() },
        None => About { name: label(description), task: label(description), ..About::default() },
    }
}

/// A request for permission to make a call.
pub fn permission(key: &str, tool: &str, input: &Value) -> Question {
    let (tool, summary) = (text::label(tool), summary(input));
    let text = text::label(format!("Allow {tool}: {summary}").trim_end_matches(": "));
    Question { key: text::label(key), text, tool: Some((tool, summary)), ..Question::default() }
}

/// A few of the fields that are not among the space-separated `known`.
pub fn unknown_fields<'a>(fields: impl Iterator<Item = &'a String>, known: &str) -> Vec<String> {
    let new = fields.filter(|field| !known.split_whitespace().any(|known| known == *field));
    new.take(8).map(|field| format!("field {field}")).collect()
}

fn message(value: &Value) -> Option<String> {
    Some(plain(value))
        .filter(|text| !text.trim().is_empty())
        .map(|text| text::excerpt(&text, MESSAGE_BYTES))
}
