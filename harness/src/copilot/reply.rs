//! A person's orders, as a hook's reply.

use serde_json::{Value, json};
use subagents_core::wire::Order;

use crate::hooks::reply;

pub fn to(payload: &str, orders: &[Order]) -> String {
    let hook: Value = serde_json::from_str(payload).unwrap_or_default();
    let reply = match reply::refusal(orders) {
        _ if reply::allows(orders) => json!({"behavior": "allow"}),
        Some(why) if super::permission::is_request(&hook) => {
            // An interrupt ends the turn of this agent alone.
            json!({"behavior": "deny", "message": why, "interrupt": orders.contains(&Order::Cancel)})
        }
        Some(_) if !hook["stopReason"].is_null() => {
            json!({"modifiedResponse": reply::notice(orders)})
        }
        Some(why) => json!({"permissionDecision": "deny", "permissionDecisionReason": why}),
        None => json!({"additionalContext": reply::message(orders)}),
    };
    reply.to_string()
}
