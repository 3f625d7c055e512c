//! What the lines of a transcript mean. The live observer and the importer both read through this.

use std::path::Path;

use serde::{Deserialize, Serialize};
use subagents_core::event::{CostTotal, ModelRequest};
use subagents_core::text;

use super::billing;
use super::transcript::Line;

/// What must be remembered from one line to the next. It is stored in an agent's bookmark.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reader {
    /// Where this session was forked from another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    forked: Option<billing::Source>,
    /// A person has titled the session, and a model's title does not replace that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    titled: bool,
}

pub enum Meaning {
    Title(String),
    /// The session's own total of what it spent.
    CostTotal(CostTotal),
    Message(Box<Message>),
    Nothing,
}

/// A line from the model, or to it.
pub struct Message {
    /// It is a fork's first prompt. Every line before it is a copy of the parent's.
    pub begins_fork: bool,
    pub request: Option<ModelRequest>,
    /// How the agent's work ended, if no more lines follow. A child's file has no line for its end.
    pub stop: Option<Stop>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    ApiError,
    Interrupted,
    Finished,
}

impl Reader {
    /// `json` is the line's text, and `transcript` is the file that it is in.
    pub fn read(&mut self, line: &Line, json: &str, transcript: &Path) -> Meaning {
        if let Some(title) = &line.custom_title {
            self.titled = true;
            return Meaning::Title(text::label(title));
        }
        if let Some(title) = &line.ai_title
            && !self.titled
        {
            return Meaning::Title(text::label(title));
        }
        if line.kind == "cost-state" {
            let cost_total = billing::cost_total(json, transcript, self.forked.as_ref());
            return cost_total.map_or(Meaning::Nothing, Meaning::CostTotal);
        }
        if !line.is_message() {
            return Meaning::Nothing;
        }

        if let Some(source) = line.copied_from() {
            self.forked = Some(source);
        }
        Meaning::Message(Box::new(Message {
            begins_fork: line.begins_fork(),
            request: line.request(),
            stop: stop(line),
        }))
    }
}

fn stop(line: &Line) -> Option<Stop> {
    let is_last_reply =
        line.kind == "assistant" && line.message.stop_reason.as_deref() != Some("tool_use");
    if line.is_api_error_message {
        Some(Stop::ApiError)
    } else if line.is_interrupt() {
        Some(Stop::Interrupted)
    } else if is_last_reply || line.tool_ends_turn {
        Some(Stop::Finished)
    } else {
        None
    }
}
