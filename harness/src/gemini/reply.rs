//! A person's orders, as a hook's reply.

use serde_json::json;
use subagents_core::wire::Order;

use crate::{orders, payload};

pub fn reply(payload: &str, orders: &[Order]) -> String {
    let hook = payload::value(payload).unwrap_or_default();
    let reply = match orders::refusal(orders) {
        Some(why) if hook["hook_event_name"] == "BeforeTool" => {
            json!({"decision": "deny", "reason": why})
        }
        // After a call, a denial turns its result into an error.
        Some(_) => json!({"decision": "deny", "reason": orders::notice(orders)}),
        None => {
            let context = orders::message(orders);
            json!({"hookSpecificOutput": {"hookEventName": hook["hook_event_name"], "additionalContext": context}})
        }
    };
    reply.to_string()
}
