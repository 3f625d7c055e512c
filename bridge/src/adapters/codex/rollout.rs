//! A rollout: Codex's record of one agent.

use serde_json::Value;
use subagents_core::event::{Ending, Fact, Status};
use subagents_core::time::Time;
use subagents_core::transcript::Body;
use subagents_core::tree::Agent;

use crate::adapters::records;
use crate::adapters::values::{self, items, plain, word};

/// Tokens, and the two endings for which no hook fires: an API error and a denied request.
pub fn observe(agent: &Agent, _: &[Agent]) -> Vec<(Time, Fact)> {
    let child = agent.source_id.as_deref();
    records::follow(agent, |line, count, facts| {
        let event = &line["payload"];
        let ending = match word(&event["type"]) {
            "token_count" if event["info"].is_object() => {
                let info = &event["info"];
                count.usage.tokens = Some(super::tokens(&info["total_token_usage"]));
                count.usage.context = info["last_token_usage"]["total_tokens"].as_u64();
                return;
            }
            "turn_aborted" => (Ending::Cancelled, event["reason"].clone()),
            "task_complete" if event["error"].is_object() => (Ending::Failed, error(event)),
            _ => return,
        };
        match child {
            Some(_) => facts.end(child, ending.0, &ending.1),
            None => facts.tell(None, Fact::Status(Status::Idle)),
        }
    })
}

/// The provider's own words, if the message is its JSON.
fn error(event: &Value) -> Value {
    let message = &event["error"]["message"];
    values::unpacked(message).pointer("/error/message").unwrap_or(message).clone()
}

pub fn bodies(line: &Value) -> Vec<Body> {
    let (event, item) = (&line["payload"], &line["payload"]["item"]);
    let body = match (word(&event["type"]), word(&item["type"])) {
        // Messages are also there as `response_item`s, mixed with Codex's own instructions.
        ("item_completed", "UserMessage") => Body::Prompt { text: plain(&item["content"]) },
        ("item_completed", "AgentMessage") => Body::Reply { text: plain(&item["content"]) },
        ("user_message", _) => Body::Prompt { text: plain(&event["message"]) },
        ("agent_message", _) => Body::Reply { text: plain(&event["message"]) },
        ("reasoning", _) if !items(&event["summary"]).is_empty() => {
            Body::Thinking { text: plain(&event["summary"]) }
        }
        ("function_call", _) => values::call(
            &event["call_id"],
            &event["name"],
            &values::unpacked(&event["arguments"]),
            &[],
        ),
        ("custom_tool_call", _) => {
            values::call(&event["call_id"], &event["name"], &event["input"], &[])
        }
        ("function_call_output" | "custom_tool_call_output", _) => result(event),
        ("turn_aborted", _) => Body::Notice { text: "The turn was interrupted.".into() },
        ("task_complete", _) if event["error"].is_object() => {
            Body::Notice { text: plain(&error(event)) }
        }
        _ => return Vec::new(),
    };
    vec![body]
}

/// A command's output comes after a header that has its exit status.
fn result(event: &Value) -> Body {
    let whole = plain(&event["output"]);
    let (header, text) = whole.split_once("\nOutput:\n").unwrap_or(("", &whole));
    let status = header.lines().find_map(|line| line.strip_prefix("Process exited with code "));
    let id = word(&event["call_id"]).to_owned();
    Body::ToolResult {
        id,
        text: text.to_owned(),
        failed: status.is_some_and(|status| status != "0"),
    }
}
