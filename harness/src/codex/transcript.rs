//! One line of a rollout, as what was said and done.

use serde_json::{Value, json};
use subagents_core::transcript::Body;

use super::patch;
use crate::values::{self, items, str_of, to_text};

/// Begins the id of a call that the model made from inside a script.
const SCRIPTED: &str = "exec-";
const ENCRYPTED: &str = "(Codex keeps this message encrypted)";

pub fn bodies(line: &Value) -> Vec<Body> {
    let event = &line["payload"];
    if is_inherited(line) {
        return Vec::new();
    }
    let body = match str_of(&event["type"]) {
        // Messages are also there as `response_item`s, mixed with Codex's own instructions.
        "item_completed" => return item(&event["item"]),
        "user_message" => Body::Prompt { text: to_text(&event["message"]) },
        "agent_message" if event["author"].is_string() => between_agents(event),
        "agent_message" => Body::Reply { text: to_text(&event["message"]) },
        "reasoning" => Body::Thinking { text: to_text(&event["summary"]) },
        "function_call" => {
            let input =
                super::arguments(str_of(&event["name"]), &values::unpacked(&event["arguments"]));
            values::call(&event["call_id"], &event["name"], &input, Vec::new())
        }
        // The calls that the script makes follow as items.
        "custom_tool_call" if event["name"] == "exec" => return Vec::new(),
        "custom_tool_call" => {
            values::call(&event["call_id"], &event["name"], &event["input"], Vec::new())
        }
        "function_call_output" | "custom_tool_call_output" => return Vec::from_iter(result(event)),
        "web_search_call" => return web_search(line),
        "local_shell_call" => {
            let command = json!({"cmd": items(&event["action"]["command"]).last()});
            values::call(&event["call_id"], &"local_shell".into(), &command, Vec::new())
        }
        // Before scripts' calls had items, only their patches had an event.
        "patch_apply_end" if str_of(&event["call_id"]).starts_with(SCRIPTED) => {
            let mut item = event.clone();
            item["type"] = "FileChange".into();
            item["id"] = event["call_id"].clone();
            return scripted_call(&item);
        }
        "turn_aborted" => Body::Notice { text: "The turn was interrupted.".into() },
        "task_complete" if event["error"].is_object() => {
            Body::Notice { text: to_text(&error(event)) }
        }
        _ => return Vec::new(),
    };
    vec![body]
}

/// Whether a line of a child's rollout is a copy of its parent's. Copied endings carry no mark,
/// but they are dated after they happened, and the one that closes the copy never happened.
fn is_inherited(line: &Value) -> bool {
    let event = &line["payload"];
    let written = crate::parse_rfc3339(str_of(&line["timestamp"])).map(|at| at.0 / 1_000_000);
    let is_copied_end = match event["completed_at"].as_i64() {
        Some(ended) => written.is_some_and(|written| written > ended.saturating_add(1)),
        None => event["started_at"].is_number(),
    };
    is_copied_end || line["metadata"]["inherited_user_message"] == true
}

fn item(item: &Value) -> Vec<Body> {
    match str_of(&item["type"]) {
        "UserMessage" => vec![Body::Prompt { text: to_text(&item["content"]) }],
        "AgentMessage" => vec![Body::Reply { text: to_text(&item["content"]) }],
        "Plan" => vec![Body::Reply { text: to_text(&item["text"]) }],
        _ if str_of(&item["id"]).starts_with(SCRIPTED) => scripted_call(item),
        // A direct call has lines of its own.
        _ => Vec::new(),
    }
}

/// A call that the model made from inside a script, and its result.
fn scripted_call(item: &Value) -> Vec<Body> {
    let id = str_of(&item["id"]);
    let failed = item["status"] != "completed";
    let (call, output) = match str_of(&item["type"]) {
        "CommandExecution" => {
            let command = json!({"cmd": items(&item["command"]).last()});
            (call_of(item, "exec_command", &command), &item["aggregated_output"])
        }
        "FileChange" => {
            let paths = item["changes"].as_object().into_iter().flat_map(|files| files.keys());
            let call = Body::ToolCall {
                id: id.to_owned(),
                name: "apply_patch".into(),
                summary: paths.map(String::as_str).collect::<Vec<_>>().join(", "),
                input: String::new(),
                edits: patch::edits(&item["changes"]),
            };
            (call, &item[if failed { "stderr" } else { "stdout" }])
        }
        "McpToolCall" => {
            (call_of(item, str_of(&item["tool"]), &item["arguments"]), &item["result"]["content"])
        }
        other => return vec![call_of(item, other, &json!({"path": item["path"]}))],
    };
    vec![call, Body::ToolResult { id: id.to_owned(), text: to_text(output), failed }]
}

/// The provider runs a search itself, so one line has the whole call, and may have no id.
fn web_search(line: &Value) -> Vec<Body> {
    let event = &line["payload"];
    let id = values::id_of(&[str_of(&line["timestamp"]), &event.to_string()]);
    let call =
        values::call(&id.as_str().into(), &"web_search".into(), &event["action"], Vec::new());
    vec![call, Body::ToolResult { id, text: String::new(), failed: event["status"] == "failed" }]
}

fn call_of(item: &Value, tool: &str, input: &Value) -> Body {
    values::call(&item["id"], &tool.into(), input, Vec::new())
}

/// A message's kind, and its text unless the provider has encrypted that.
fn parts(message: &Value) -> (String, Option<String>) {
    let whole = to_text(&message["content"]);
    let (header, open) = whole.split_once("Payload:\n").unwrap_or(("", &whole));
    let kind = header.lines().find_map(|line| line.strip_prefix("Message Type: "));
    let mut parts = items(&message["content"]).iter();
    let text = match parts.find_map(|part| part["encrypted_content"].as_str()) {
        Some(sealed) if is_ciphertext(sealed) => None,
        Some(sealed) => Some(sealed),
        None => Some(open),
    };
    (kind.unwrap_or_default().to_owned(), text.map(str::to_owned))
}

/// Providers that do not encrypt leave plain words in the same field.
pub fn is_ciphertext(text: &str) -> bool {
    text.len() > 60
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte))
}

/// The work that a message gives to its reader.
pub fn task(message: &Value) -> Option<String> {
    let (kind, text) = parts(message);
    if kind == "NEW_TASK" { text } else { None }
}

fn between_agents(message: &Value) -> Body {
    let (kind, text) = parts(message);
    let text = text.unwrap_or_else(|| ENCRYPTED.to_owned());
    match kind.as_str() {
        "NEW_TASK" => Body::Prompt { text },
        _ => Body::Notice { text: format!("From {}: {text}", str_of(&message["author"])) },
    }
}

/// The provider's own words, if the message is its JSON.
pub fn error(event: &Value) -> Value {
    let message = &event["error"]["message"];
    values::unpacked(message).pointer("/error/message").unwrap_or(message).clone()
}

/// A command's output comes after a header that has its exit status.
fn result(event: &Value) -> Option<Body> {
    let whole = to_text(&event["output"]);
    let (header, text) = whole.split_once("\nOutput:\n").unwrap_or(("", &whole));
    if let Some(outcome) = header.strip_prefix("Script ") {
        if !outcome.starts_with("failed") {
            return None;
        }
        return Some(Body::Notice { text: text.trim().to_owned() });
    }
    let status = header.lines().find_map(|line| line.strip_prefix("Process exited with code "));
    Some(Body::ToolResult {
        id: str_of(&event["call_id"]).to_owned(),
        text: text.to_owned(),
        failed: status.is_some_and(|status| status != "0"),
    })
}
