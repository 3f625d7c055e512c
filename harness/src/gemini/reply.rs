//! A person's orders, as a hook's reply.

use serde_json::{Value, json};
use subagents_core::wire::Order;

use crate::hooks::reply;

pub fn to(payload: &str, orders: &[Order]) -> String {
    let hook: Value = serde_json::from_str(payload).unwrap_or_default();
    let reply = match reply::refusal(orders) {
        Some(why) if hook["hook_event_name"] == "BeforeTool" => {
            json!({"decision": "deny", "reason": why})
        }
        // After a call, a denial turns its result into an error.
        Some(_) => json!({"decision": "deny", "reason": reply::notice(orders)}),
        None => reply::add_message(hook["hook_event_name"].as_str().unwrap_or_default(), orders),
    };
    reply.to_string()
}
