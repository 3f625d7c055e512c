//! What a model is told of the orders that a hook's reply carries.

use serde_json::json;
use subagents_core::wire::Order;

use crate::payload;

const CANCELLED: &str = "The user cancelled this subagent. Every further call will be denied. \
    End now, and say that you were stopped.";

pub fn allows(orders: &[Order]) -> bool {
    matches!(orders, [Order::Answer { allow: true, .. }])
}

/// Why a call is denied, if these orders deny it.
pub fn refusal(orders: &[Order]) -> Option<&str> {
    match orders.iter().find(|it| **it == Order::Cancel).or(orders.first())? {
        Order::Cancel => Some(CANCELLED),
        Order::Answer { allow: false, text, .. } => {
            Some(text.as_deref().unwrap_or("The user denied this request."))
        }
        _ => None,
    }
}

pub fn message(orders: &[Order]) -> String {
    let texts: Vec<_> = orders.iter().filter_map(Order::steering).collect();
    format!("A message from the user: {}", texts.join("\n\n"))
}

/// At `OrderPoint::End`, what the parent gets in place of its child's result.
pub fn notice(orders: &[Order]) -> &str {
    orders
        .iter()
        .find_map(Order::steering)
        .unwrap_or("The user stopped this subagent before it finished.")
}

/// The reply in the `hookSpecificOutput` form, which several harnesses share.
pub fn reply(payload: &str, orders: &[Order]) -> String {
    let hook = payload::value(payload).unwrap_or_default();
    let event = &hook["hook_event_name"];
    let mut output = match (event.as_str(), refusal(orders)) {
        (Some("PermissionRequest"), None) if allows(orders) => {
            json!({"decision": {"behavior": "allow"}})
        }
        (Some("PermissionRequest"), Some(why)) => {
            json!({"decision": {"behavior": "deny", "message": why}})
        }
        (Some("PreToolUse"), Some(why)) => {
            json!({"permissionDecision": "deny", "permissionDecisionReason": why})
        }
        (Some("PostToolUse" | "UserPromptSubmit"), None) => {
            json!({"additionalContext": message(orders)})
        }
        (Some("Stop"), None) => {
            return json!({"decision": "block", "reason": message(orders)}).to_string();
        }
        _ => return "{}".to_owned(),
    };
    output["hookEventName"] = event.clone();
    json!({"hookSpecificOutput": output}).to_string()
}
