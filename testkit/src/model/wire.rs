//! What every provider's format has in common.

use regex_lite::Regex;
use serde_json::{Value, json};

use super::{Billed, Step};

/// One provider's API: its path, how to read a request, and how to write a reply.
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
        let mut calls = Vec::new();
        for (index, (name, mut input)) in step.calls.into_iter().enumerate() {
            fill(&mut input, &request.to_string());
            calls.push(Call { id: format!("toolu_{serial}_{index}"), name, input });
        }
        Self {
            id: format!("msg_{serial}"),
            model: request["model"].as_str().unwrap_or("mock").to_owned(),
            streamed: request["stream"] == true || path.contains(":stream"),
            text: step.text,
            calls,
            billed,
        }
    }
}

/// Where a request stands in the script.
#[derive(Default)]
pub struct Place {
    /// Empty for a request that the harness makes for itself, such as for a title.
    pub conversation: String,
    /// How many replies the conversation has had.
    pub turn: usize,
}

/// The last `[[name]]` in the prompts names the conversation. Its turns count from the prompt
/// that changed to that name.
pub fn place(wire: &Wire, request: &Value) -> Place {
    let mut messages = (wire.messages)(request);
    if super::side::is_side(request, &messages) {
        return Place::default();
    }
    // Some formats list the parts of one reply as several messages.
    messages.dedup_by(|a, b| *a == Message::Reply && *b == Message::Reply);

    let marker = Regex::new(r"\[\[([A-Za-z0-9-]+)\]\]").expect("a valid pattern");
    let mut place = Place::default();
    for message in &messages {
        match message {
            Message::Prompt(text) => {
                if let Some(found) = marker.captures_iter(text).last()
                    && found[1] != place.conversation
                {
                    place = Place { conversation: found[1].to_owned(), turn: 0 };
                }
            }
            Message::Reply => place.turn += 1,
            Message::ToolResult => {}
        }
    }
    place
}

/// The messages of a format in which each has a `role` and a `content`.
pub fn by_role(messages: &Value) -> Vec<Message> {
    items(messages)
        .iter()
        .map(|message| match message["role"].as_str() {
            Some("assistant") => Message::Reply,
            Some("user") => Message::Prompt(text_of(&message["content"])),
            _ => Message::ToolResult,
        })
        .collect()
}

/// Replaces each string `$found:PATTERN` with the pattern's first group, at its last match in the
/// request. `$found:PATTERN$+TEXT` also appends the text.
fn fill(input: &mut Value, request: &str) {
    match input {
        Value::Array(items) => {
            for item in items {
                fill(item, request);
            }
        }
        Value::Object(fields) => {
            for value in fields.values_mut() {
                fill(value, request);
            }
        }
        Value::String(text) => {
            let Some(placeholder) = text.strip_prefix("$found:") else { return };
            let (pattern, suffix) = placeholder.split_once("$+").unwrap_or((placeholder, ""));
            let pattern = Regex::new(pattern).expect("a valid pattern in the script");
            *text = match pattern.captures_iter(request).last() {
                Some(found) => found[1].to_owned() + suffix,
                None => String::new(),
            };
        }
        _ => {}
    }
}

/// The items of a JSON list. Any other value has none.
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
    let mut text = String::new();
    for event in events {
        if let Some(name) = event["type"].as_str() {
            text += &format!("event: {name}\n");
        }
        text += &format!("data: {event}\n\n");
    }
    text
}
