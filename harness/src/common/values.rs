//! Reading JSON whose shape may change with any release. What is not as expected reads as absent.

use serde_json::Value;
use subagents_core::event::Tokens;
use subagents_core::id::fingerprint;
use subagents_core::limits::MESSAGE_BYTES;
use subagents_core::text;
use subagents_core::transcript::Body;

use crate::edits::{Claim, preview};

/// The names that harnesses give a tool's main argument, the most telling first.
const MAIN_ARGUMENTS: [&str; 15] = [
    "command",
    "cmd",
    "pattern",
    "file_path",
    "filePath",
    "notebook_path",
    "path",
    "dir_path",
    "target_file",
    "target_directory",
    "url",
    "query",
    "skill",
    "task_name",
    "target",
];

/// A string's text; anything else reads as empty.
pub fn str_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn label(value: &Value) -> Option<String> {
    value.as_str().map(text::label).filter(|label| !label.is_empty())
}

/// Where a child has no label but its prompt, the start of that stands in, and no more.
pub fn headline(prompt: &Value) -> Option<String> {
    Some(text::headline(str_of(prompt))).filter(|line| !line.is_empty())
}

/// A string, the text of a list of parts, or else JSON.
pub fn to_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        other => other.to_string(),
    }
}

/// A prompt or a reply, cut to the length that we keep. None if it is blank.
pub fn message(value: &Value) -> Option<String> {
    let text = to_text(value);
    if text.trim().is_empty() { None } else { Some(text::excerpt(&text, MESSAGE_BYTES)) }
}

/// JSON that some harnesses put inside a string.
pub fn unpacked(value: &Value) -> Value {
    if let Some(json) = value.as_str()
        && let Ok(parsed) = serde_json::from_str(&crate::payload::well_formed(json.as_bytes()))
    {
        return parsed;
    }
    value.clone()
}

/// A tool's main argument, as a label.
pub fn summary(input: &Value) -> String {
    MAIN_ARGUMENTS.iter().find_map(|name| label(&input[name])).unwrap_or_default()
}

/// A tool's arguments, one a line.
pub fn arguments(input: &Value) -> String {
    let Some(fields) = input.as_object() else { return to_text(input) };
    let mut lines = Vec::new();
    for (name, value) in fields {
        lines.push(match value {
            Value::String(text) => format!("{name}: {text}"),
            other => format!("{name}: {other}"),
        });
    }
    lines.join("\n")
}

/// An id for something that its harness gives none.
pub fn id_of(parts: &[&str]) -> String {
    format!("{:016x}", fingerprint(&parts.iter().map(|part| part.as_bytes()).collect::<Vec<_>>()))
}

/// Reads token counts in which the count of input tokens includes the cached ones.
pub fn tokens_including_cache(
    input: &Value,
    output: &Value,
    cache_read: &Value,
    cache_write: &Value,
) -> Tokens {
    let cache_read = cache_read.as_u64();
    let cache_write = cache_write.as_u64();
    let cached = cache_read.unwrap_or(0).saturating_add(cache_write.unwrap_or(0));
    let input = input.as_u64().map(|all| all.saturating_sub(cached));
    Tokens { input, output: output.as_u64(), cache_read, cache_write }
}

/// Reads token counts in which the count of input tokens leaves the cached ones out.
pub fn tokens_excluding_cache(
    input: &Value,
    output: &Value,
    cache_read: &Value,
    cache_write: &Value,
) -> Tokens {
    Tokens {
        input: input.as_u64(),
        output: output.as_u64(),
        cache_read: cache_read.as_u64(),
        cache_write: cache_write.as_u64(),
    }
}

/// A tool call in a transcript. `claims` are what it does to files.
pub fn call(id: &Value, name: &Value, input: &Value, claims: Vec<Claim>) -> Body {
    Body::ToolCall {
        id: str_of(id).to_owned(),
        name: str_of(name).to_owned(),
        summary: summary(input),
        input: arguments(input),
        edits: preview::in_transcript(claims),
    }
}
