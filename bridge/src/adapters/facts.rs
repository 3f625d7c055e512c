//! Gathering an adapter's facts, and recording them.

use serde::Deserialize;
use serde_json::Value;
use subagents_core::event::{
    About, Ending, Fact, Origin, Question, Status, Tokens, ToolEnd, ToolStart, Usage,
};
use subagents_core::limits::{MESSAGE_BYTES, TOOL_TEXT_BYTES};
use subagents_core::text;

use super::Hooked;
use super::values::{label, plain, summary};
use crate::door::request;
use crate::journal::Journal;
use crate::origin::{self, Told};
use crate::{clock, problems};

/// Turns a stream of JSON lines into facts. An agent of `None` is the one that the stream is of.
pub trait Translator: Send {
    fn line(&mut self, line: &Value, facts: &mut Facts);
}

pub fn boxed<T: Translator + Default + 'static>() -> Box<dyn Translator> {
    Box::<T>::default()
}

/// What a reporter says of a row in one word.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(untagged)]
pub(crate) enum Life {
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
    pub told: Vec<Told>,
    /// Events and fields that the adapter does not know.
    pub unknown: Vec<String>,
    /// Why the stream's own agent failed, if it said so.
    pub failure: Option<String>,
    /// Requests that a person can answer: the agent, the key, and the whole of it.
    pub requests: Vec<(Option<String>, String, String)>,
}

impl Facts {
    pub fn tell(&mut self, agent: Option<&str>, fact: Fact) {
        self.told.push((agent.map(str::to_owned), fact));
    }

    pub fn describe(&mut self, agent: Option<&str>, about: About) {
        self.tell(agent, Fact::Describe(about));
    }

    pub fn prompt(&mut self, agent: Option<&str>, prompt: &Value) {
        self.told
            .extend(message(prompt).map(|text| (agent.map(str::to_owned), Fact::Prompt { text })));
    }

    pub fn reply(&mut self, agent: Option<&str>, reply: &Value) {
        self.told
            .extend(message(reply).map(|text| (agent.map(str::to_owned), Fact::Reply { text })));
    }

    pub fn tool_start(&mut self, agent: Option<&str>, id: &str, name: &str, input: &Value) {
        let call = ToolStart {
            id: text::label(id),
            name: text::label(name),
            summary: summary(input),
            description: label(&input["description"]),
            input: (!input.is_null()).then(|| text::excerpt(&input.to_string(), TOOL_TEXT_BYTES)),
        };
        self.tell(agent, Fact::ToolStart(call));
    }

    pub fn tool_end(&mut self, agent: Option<&str>, id: &str, failed: bool, result: &Value) {
        let result = (!result.is_null()).then(|| text::excerpt(&plain(result), TOOL_TEXT_BYTES));
        self.tell(
            agent,
            Fact::ToolEnd(ToolEnd { id: text::label(id), failed, changed: None, result }),
        );
    }

    /// Notes on the call that has just ended well which file it changed, if its tool is one of
    /// `writers`.
    pub fn changed(&mut self, writers: &[&str], tool: &str, input: &Value) {
        if let Some((_, Fact::ToolEnd(end))) = self.told.last_mut()
            && writers.contains(&tool)
            && !end.failed
        {
            end.changed = Some(summary(input));
        }
    }

    /// A request for permission that only the harness's own dialog can answer.
    pub fn permission(&mut self, agent: Option<&str>, key: &str, tool: &str, input: &Value) {
        let (tool, summary) = (text::label(tool), summary(input));
        let text = text::label(format!("Allow {tool}: {summary}").trim_end_matches(": "));
        let question = Question {
            key: text::label(key),
            text,
            tool: Some((tool, summary)),
            ..Question::default()
        };
        self.tell(agent, Fact::Question(question));
    }

    pub fn end(&mut self, agent: Option<&str>, status: Ending, reason: &Value) {
        self.tell(agent, Fact::End { status, reason: label(reason) });
    }

    pub fn turn_failed(&mut self, reason: &Value) {
        self.tell(None, Fact::TurnFailed { reason: label(reason) });
    }

    pub fn tokens(&mut self, agent: Option<&str>, tokens: Tokens, cost_usd: Option<f64>) {
        self.tell(agent, Fact::Usage(Usage { tokens: Some(tokens), cost_usd, ..Usage::default() }));
    }

    /// Counts an event, unless it is among the space-separated ones that tell us nothing.
    pub fn ignore(&mut self, event: &str, known: &str) {
        if !known.split_whitespace().any(|known| known == event) {
            self.unknown.push(format!("event {event}"));
        }
    }

    /// Moves what has been gathered into the journal. What cannot be is counted for `doctor`.
    pub fn record(&mut self, from: &Origin) {
        let count = |problem: String| problems::count(&from.harness, &problem);
        self.unknown.drain(..).for_each(|unknown| problems::count_unknown(&from.harness, &unknown));
        for (agent, key, in_full) in self.requests.drain(..) {
            request::keep_in_full(from.id(agent.as_deref()), &key, &in_full);
        }
        let valid = self.told.drain(..).filter(|(agent, _)| {
            let checked = agent.as_deref().map_or(Ok(()), origin::check_id);
            checked.map_err(|error| count(format!("refused a child: {error}"))).is_ok()
        });
        if let Err(error) =
            Journal::default().append_and_tend(&origin::stamp(clock::now(), from, valid))
        {
            count(format!("cannot write the journal: {error}"));
        }
    }

    /// The facts of one hook payload, whose fields are expected among the space-separated `known`.
    pub fn hooked(mut self, root: &str, locate: bool, payload: &Value, known: &str) -> Hooked {
        let fields = payload.as_object().into_iter().flat_map(|fields| fields.keys());
        self.unknown.extend(unknown_fields(fields, known));
        Hooked {
            root: root.to_owned(),
            facts: self.told,
            locate,
            unknown: self.unknown,
            ..Hooked::default()
        }
    }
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
