//! Gemini CLI's records. A reply is written again each time that one of its calls moves on.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use subagents_core::event::{About, Fact, Tokens};
use subagents_core::time::Time;
use subagents_core::transcript::Body;
use subagents_core::tree::Agent;

use crate::adapters::records;
use crate::adapters::values::{self, items, plain, word};

/// A hook reads the start and the end of this many records, the most recently written.
const MOST_CHILDREN: usize = 16;
const TAIL_BYTES: u64 = 128 << 10;
const OVER: [&str; 3] = ["success", "error", "cancelled"];

pub struct Child {
    pub id: String,
    record: PathBuf,
    pub pending: Vec<Call>,
}

pub struct Call {
    pub name: String,
    pub input: Value,
}

impl Child {
    pub fn about(&self) -> About {
        About { record: Some(self.record.to_string_lossy().into_owned()), ..About::default() }
    }
}

/// The prompt is all that both a hook and a child's record have.
pub fn child_id(prompt: &str) -> String {
    values::id_of(&[prompt.trim()])
}

/// The children of the hook's session that have a record, the latest first.
pub fn children(hook: &Value) -> Vec<Child> {
    let folder =
        Path::new(word(&hook["transcript_path"])).with_file_name(word(&hook["session_id"]));
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
    files.sort_by_cached_key(|file| {
        std::cmp::Reverse(file.metadata().and_then(|file| file.modified()).ok())
    });
    let read = |file: &fs::DirEntry| {
        let (_, first) =
            records::lines(&file.path(), 0).take(4).find(|(_, line)| line["type"] == "user")?;
        Some(Child {
            id: child_id(&plain(&first["content"])),
            pending: pending(&file.path()),
            record: file.path(),
        })
    };
    files.iter().take(MOST_CHILDREN).filter_map(read).collect()
}

/// The calls of a record's latest reply that are not over.
pub fn pending(record: &Path) -> Vec<Call> {
    let length = record.metadata().map_or(0, |file| file.len());
    let replies = records::lines(record, length.saturating_sub(TAIL_BYTES))
        .filter(|(_, line)| line["type"] == "gemini");
    let (_, latest) = replies.last().unwrap_or_default();
    let open =
        items(&latest["toolCalls"]).iter().filter(|call| !OVER.contains(&word(&call["status"])));
    open.map(|call| Call { name: word(&call["name"]).to_owned(), input: call["args"].clone() })
        .collect()
}

pub fn observe(agent: &Agent, _: &[Agent]) -> Vec<(Time, Fact)> {
    records::follow(agent, |line, count, _| {
        let used = &line["tokens"];
        if used.is_object() && count.note != word(&line["id"]) {
            count.note = word(&line["id"]).to_owned();
            let thoughts = Tokens { output: used["thoughts"].as_u64(), ..Tokens::default() };
            let reply =
                values::inclusive(&used["input"], &used["output"], &used["cached"], &Value::Null)
                    + thoughts;
            count.usage.tokens = Some(count.usage.tokens.unwrap_or_default() + reply);
            count.usage.context = used["total"].as_u64();
        }
    })
}

/// Each part is taken from the one writing of its reply in which it is new.
pub fn bodies(line: &Value) -> Vec<Body> {
    let (text, calls) = (plain(&line["content"]), items(&line["toolCalls"]));
    match word(&line["type"]) {
        "user" if !text.starts_with("<session_context>") => {
            let results =
                items(&line["content"]).iter().filter_map(|part| part.get("functionResponse"));
            results.map(result).chain([Body::Prompt { text }]).collect()
        }
        "gemini" if calls.is_empty() => vec![Body::Reply { text }],
        "gemini" if calls.iter().all(|call| call["status"] == "scheduled") => {
            calls.iter().map(call).collect()
        }
        "error" | "warning" => vec![Body::Notice { text }],
        _ => Vec::new(),
    }
}

fn call(call: &Value) -> Body {
    let input = &call["args"];
    let changes = match word(&call["name"]) {
        "replace" => vec![(&input["old_string"], &input["new_string"])],
        "write_file" => vec![(&Value::Null, &input["content"])],
        _ => Vec::new(),
    };
    values::call(&call["id"], &call["name"], input, &changes)
}

fn result(result: &Value) -> Body {
    let (response, id) = (&result["response"], word(&result["id"]).to_owned());
    let failed = !response["error"].is_null();
    let text = plain(&response[if failed { "error" } else { "output" }]);
    let text =
        text.trim_start_matches("<untrusted_context>\n").trim_end_matches("\n</untrusted_context>");
    Body::ToolResult { id, text: text.to_owned(), failed }
}
