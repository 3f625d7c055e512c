//! The requests that a harness makes for itself, such as for a title. They may quote a whole
//! conversation, and are no part of it.

use serde_json::{Value, json};

use super::Step;
use super::wire::{Message, items};

/// The only tool in the request by which Qwen Code checks a call.
const VERDICT_TOOL: &str = "respond_in_schema";
/// The only tool in Grok's request for a title.
const TITLE_TOOL: &str = "session_title";
/// Some side requests carry the usual tools. Their last prompt contains one of these texts.
const PROMPTS: [&str; 5] = [
    "[SUGGESTION MODE",
    "Managed memory has",
    "summarizes a conversation",
    "ultra-short dashboard line",
    "concise summary of the conversation",
];

pub fn is_side(request: &Value, messages: &[Message]) -> bool {
    let wants_structured_reply = request["text"]["format"].is_object();
    !offers_working_tools(request) || wants_structured_reply || ends_in_side_prompt(messages)
}

fn offers_working_tools(request: &Value) -> bool {
    let mut tools = Vec::from_iter(items(&request["tools"]));
    for item in items(&request["input"]) {
        tools.extend(items(&item["tools"]));
    }
    tools.into_iter().any(|tool| {
        let name = &tool.get("function").unwrap_or(tool)["name"];
        name != VERDICT_TOOL && name != TITLE_TOOL
    })
}

fn ends_in_side_prompt(messages: &[Message]) -> bool {
    let Some(Message::Prompt(text)) = messages.last() else { return false };
    PROMPTS.iter().any(|part| text.contains(part))
}

/// Qwen Code's default mode has the model judge each call. The mock lets delegation pass, and gives
/// no verdict on other calls, so that a person is asked.
pub fn verdict(request: &Value) -> Option<Step> {
    let asked = items(&request["messages"]).last()?.to_string();
    for tool in ["agent", "send_message"] {
        if asked.contains(&format!("to classify\\n\\nTool: {tool}\\n")) {
            return Some(Step::call(VERDICT_TOOL, json!({"shouldBlock": false})));
        }
    }
    None
}
