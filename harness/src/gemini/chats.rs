//! Gemini CLI's transcripts. A reply is written again each time that one of its calls moves on.

use std::path::Path;

use serde_json::Value;
use subagents_core::event::{About, Charge, Ending, Fact, Tokens};
use subagents_core::transcript::Body;
use subagents_core::{Agent, Time, text};

use crate::values::{self, items, label, str_of, to_text};
use crate::{Environment, transcripts};

const TAIL_BYTES: u64 = 128 << 10;
const OVER: [&str; 3] = ["success", "error", "cancelled"];
const CONTEXT: [&str; 2] = ["<session_context>", "<loaded_context>"];

pub struct Call {
    pub id: String,
    pub name: String,
    pub input: Value,
    pub at: Option<Time>,
}

impl Call {
    pub fn of(call: &Value) -> Self {
        Self {
            id: text::label(str_of(&call["id"])),
            name: str_of(&call["name"]).to_owned(),
            input: call["args"].clone(),
            at: transcripts::time(call),
        }
    }
}

/// A message's text, without the context that Gemini puts before it, such as a `GEMINI.md`.
pub fn said(content: &Value) -> String {
    let Some(parts) = content.as_array() else { return to_text(content) };
    let texts = parts.iter().filter_map(|part| part["text"].as_str());
    texts.filter(|text| !is_context(text)).collect::<Vec<_>>().join("\n")
}

fn is_context(text: &str) -> bool {
    CONTEXT.iter().any(|tag| text.trim_start().starts_with(tag))
}

pub fn latest_reply(transcript: &Path) -> Value {
    let length = transcript.metadata().map_or(0, |file| file.len());
    let lines = transcripts::lines(transcript, length.saturating_sub(TAIL_BYTES));
    lines.map(|(_, line)| line).filter(|line| line["type"] == "gemini").last().unwrap_or_default()
}

/// The calls of a transcript's latest reply that are not over.
pub fn pending(transcript: &Path) -> Vec<Call> {
    let latest = latest_reply(transcript);
    let open =
        items(&latest["toolCalls"]).iter().filter(|call| !OVER.contains(&str_of(&call["status"])));
    open.map(Call::of).collect()
}

pub fn observe(env: &Environment, agent: &Agent, _: &[Agent]) -> Vec<(Time, Fact)> {
    let mut seen = transcripts::follow(env, agent, |line, count, facts| {
        let id = str_of(&line["id"]);
        if let Some(charge) = charge(line)
            && count.reader_state != id
        {
            count.reader_state = id.to_owned();
            count.add_request(None, id, charge, facts);
        }
        if let Some(model) = label(&line["model"]) {
            facts.describe(None, About { model: Some(model), ..About::default() });
        }
        facts.items.extend(unhooked(line, agent).map(|fact| (None, fact)));
    });
    // Every reply names its model, and only a change is news.
    let mut model = agent.model.clone();
    seen.retain(|(at, fact)| match fact {
        Fact::Describe(about) => std::mem::replace(&mut model, about.model.clone()) != about.model,
        // A resumed transcript has the failures of its earlier runs.
        Fact::TurnFailed { .. } => *at >= agent.started_at,
        _ => true,
    });
    seen
}

/// Thoughts are billed as output. What the server's own tools read is billed as input.
pub fn charge(reply: &Value) -> Option<Charge> {
    let used = &reply["tokens"];
    if !used.is_object() {
        return None;
    }
    let more = Tokens {
        input: used["tool"].as_u64(),
        output: used["thoughts"].as_u64(),
        ..Tokens::default()
    };
    let tokens = values::tokens_including_cache(
        &used["input"],
        &used["output"],
        &used["cached"],
        &Value::Null,
    );
    Some(Charge::of(label(&reply["model"]), tokens + more))
}

/// No hook fires for Esc, a denial or a failed request.
fn unhooked(line: &Value, agent: &Agent) -> Option<Fact> {
    let text = str_of(&line["content"]);
    let is_main = agent.is_harness_main();
    match str_of(&line["type"]) {
        "info" if text == "Request cancelled." && is_main => Some(Fact::Interrupted),
        "info" if text == "Request cancelled." => {
            Some(Fact::End { status: Ending::Cancelled, reason: None })
        }
        "error" if is_main && text.starts_with("[API Error") => {
            Some(Fact::TurnFailed { reason: Some(api_error(text)) })
        }
        // The results of a reply's calls are sent once all of them are over.
        "user" if items(&line["content"]).iter().any(is_refusal) => {
            Some(Fact::Settled { key: String::new() })
        }
        _ => None,
    }
}

fn is_refusal(part: &Value) -> bool {
    !part["functionResponse"]["response"]["error"].is_null()
}

/// The server's own words, from `[API Error: TEXT]` or `[API Error: JSON]`.
fn api_error(shown: &str) -> String {
    let error = shown.trim_start_matches("[API Error: ").trim_end_matches(']');
    label(&values::unpacked(&error.into())["error"]["message"]).unwrap_or(text::label(error))
}

/// A reply is on several lines as its calls progress. Each line gives only its new parts.
pub fn bodies(line: &Value) -> Vec<Body> {
    let text = said(&line["content"]);
    let calls = items(&line["toolCalls"]);
    match str_of(&line["type"]) {
        "user" => {
            let results =
                items(&line["content"]).iter().filter_map(|part| part.get("functionResponse"));
            results.map(result).chain([Body::Prompt { text }]).collect()
        }
        "gemini" if calls.is_empty() => items(&line["thoughts"])
            .iter()
            .map(|thought| Body::Thinking { text: to_text(&thought["description"]) })
            .chain([Body::Reply { text }])
            .collect(),
        "gemini" if calls.iter().all(|call| call["status"] == "scheduled") => {
            calls.iter().map(call).collect()
        }
        "error" | "warning" | "info" => vec![Body::Notice { text }],
        _ => Vec::new(),
    }
}

pub fn call(call: &Value) -> Body {
    let input = &call["args"];
    let claim = super::calls::claim(str_of(&call["name"]), input, &Value::Null);
    values::call(&call["id"], &call["name"], input, Vec::from_iter(claim))
}

pub fn result(result: &Value) -> Body {
    let id = str_of(&result["id"]).to_owned();
    let response = &result["response"];
    let failed = !response["error"].is_null();
    let text = to_text(&response[if failed { "error" } else { "output" }]);
    let text =
        text.trim_start_matches("<untrusted_context>\n").trim_end_matches("\n</untrusted_context>");
    Body::ToolResult { id, text: text.to_owned(), failed }
}
