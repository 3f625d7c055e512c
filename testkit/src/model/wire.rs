//! What every provider's format has in common.

use regex_lite::Regex;
use serde_json::{Value, json};

use super::{Billed, Step};

pub struct Wire {
    pub serves: fn(path: &str) -> bool,
    pub messages: fn(request: &Value) -> Vec<Message>,
    pub render: fn(&Reply) -> String,
}

#[derive(PartialEq)]
pub enum Message {
    Prompt(String),
    Reply,
    ToolResult,
}

pub struct Reply {
    pub id: String,
    pub model: String,
    pub streamed: bool,
    pub text: Option<String>,
    pub calls: Vec<Call>,
    pub billed: Billed,
}

pub struct Call {
    pub id: String,
    pub name: String,
    pub input: Value,
}

impl Reply {
    pub fn new(serial: usize, step: Step, billed: Billed, path: &str, request: &Value) -> Self {
        let calls = step.calls.into_iter().enumerate();
        let call = |(n, (name, input))| Call {
            id: format!("toolu_{serial}_{n}"),
            name,
            input: fill(input, &request.to_string()),
        };
        Self {
            id: format!("msg_{serial}"),
            model: request["model"].as_str().unwrap_or("mock").to_owned(),
            streamed: request["stream"] == true || path.contains(":stream"),
            text: step.text,
            calls: calls.map(call).collect(),
            billed,
        }
    }
}

/// The conversation that a request belongs to, and how many replies it has had.
pub fn place(wire: &Wire, request: &Value) -> (String, usize) {
    let mut messages = (wire.messages)(request);
    if super::side::is_side(request, &messages) {
        return (String::new(), 0);
    }
    let marker = Regex::new(r"\[\[([A-Za-z0-9-]+)\]\]").expect("a valid pattern");
    messages.dedup_by(|a, b| *a == Message::Reply && *b == Message::Reply);
    messages.iter().fold((String::new(), 0), |(name, turn), message| match message {
        Message::Prompt(text) => match marker.captures_iter(text).last() {
            Some(found) if found[1] != name => (found[1].to_owned(), 0),
            _ => (name, turn),
        },
        Message::Reply => (name, turn + 1),
        Message::ToolResult => (name, turn),
    })
}

/// The messages of a format in which each has a `role` and a `content`.
pub fn by_role(messages: &Value) -> Vec<Message> {
    let read = |message: &Value| match message["role"].as_str() {
        Some("assistant") => Message::Reply,
        Some("user") => Message::Prompt(text_of(&message["content"])),
        _ => Message::ToolResult,
    };
    items(messages).iter().map(read).collect()
}

/// Replaces each string `$found:PATTERN` with the pattern's group where it last matches. A `$+TEXT`
/// after the pattern is added to that.
fn fill(mut input: Value, request: &str) -> Value {
    match &mut input {
        Value::Array(items) => items.iter_mut().for_each(|v| *v = fill(v.take(), request)),
        Value::Object(fields) => fields.values_mut().for_each(|v| *v = fill(v.take(), request)),
        Value::String(text) => {
            if let Some(pattern) = text.strip_prefix("$found:") {
                let (pattern, rest) = pattern.split_once("$+").unwrap_or((pattern, ""));
                let pattern = Regex::new(pattern).expect("a valid pattern in the script");
                *text = pattern
                    .captures_iter(request)
                    .last()
                    .map_or_else(String::new, |m| m[1].to_owned() + rest);
            }
        }
        _ => {}
    }
    input
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a message's content, be it a string or a list of parts.
pub fn text_of(content: &Value) -> String {
    let parts = items(content).iter().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect()
}

pub fn error(message: &str) -> String {
    let error = json!({"type": "invalid_request_error", "code": 400, "message": message});
    json!({"type": "error", "error": error}).to_string()
}

/// Server-sent events, each named by its `type` if it has one.
pub fn stream(events: impl IntoIterator<Item = Value>) -> String {
    let frame = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.into_iter().map(frame).collect()
}
