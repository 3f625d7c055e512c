//! The requests that a harness makes for itself, such as for a title. They may quote a whole
//! conversation, and are no part of it.

use serde_json::{Value, json};

use super::Step;
use super::wire::{Message, items};

/// The only tool of Qwen Code's check of a call, and of Grok's request for a title.
const TOOLS: [&str; 2] = ["respond_in_schema", "session_title"];
/// Parts of the last prompt, in those that come with tools for the work itself.
const PROMPTS: [&str; 5] = [
    "[SUGGESTION MODE",
    "Managed memory has",
    "summarizes a conversation",
    "ultra-short dashboard line",
    "concise summary of the conversation",
];

pub fn is_side(request: &Value, messages: &[Message]) -> bool {
    let lists = [request].into_iter().chain(items(&request["input"]));
    let mut tools = lists.flat_map(|it| items(&it["tools"]));
    let is_own = |tool: &Value| {
        TOOLS.iter().any(|name| tool.get("function").unwrap_or(tool)["name"] == *name)
    };
    let asks_aside = matches!(messages.last(), Some(Message::Prompt(text)) if PROMPTS.iter().any(|it| text.contains(it)));
    tools.all(is_own) || request["text"]["format"].is_object() || asks_aside
}

/// Qwen Code's default mode has the model judge each call. This one lets delegation pass, and gives
/// no verdict on the rest, so that a person is asked.
pub fn verdict(request: &Value) -> Option<Step> {
    let asked = items(&request["messages"]).last()?.to_string();
    let is_about = |tool| asked.contains(&format!("to classify\\n\\nTool: {tool}\\n"));
    (is_about("agent") || is_about("send_message"))
        .then(|| Step::call(TOOLS[0], json!({"shouldBlock": false})))
}
