//! A person's orders, as a hook's reply.

use serde_json::json;
use subagents_core::wire::Order;

use crate::{orders, payload};

pub fn reply(payload: &str, orders: &[Order]) -> String {
    let hook = payload::value(payload).unwrap_or_default();
    let reply = match orders::refusal(orders) {
        _ if orders::allows(orders) => json!({"behavior": "allow"}),
        Some(why) if super::permission::is_request(&hook) => {
            // An interrupt ends the turn of this agent alone.
            json!({"behavior": "deny", "message": why, "interrupt": orders.contains(&Order::Cancel)})
        }
        Some(_) if !hook["stopReason"].is_null() => {
            json!({"modifiedResponse": orders::notice(orders)})
        }
        Some(why) => json!({"permissionDecision": "deny", "permissionDecisionReason": why}),
        None => json!({"additionalContext": orders::message(orders)}),
    };
    reply.to_string()
}
