//! What a model is told of the orders that a hook's reply carries.

use serde::Deserialize;
use serde_json::{Value, json};
use subagents_core::wire::Order;

const CANCELLED: &str = "The user cancelled this subagent. Every further call will be denied. \
    End now, and say that you were stopped.";

#[derive(Default, Deserialize)]
struct Named {
    hook_event_name: String,
}

pub fn allows(orders: &[Order]) -> bool {
    matches!(orders, [Order::Answer { allow: true, .. }])
}

/// Why a call is denied, if these orders deny it.
pub fn refusal(orders: &[Order]) -> Option<&str> {
    if orders.contains(&Order::Cancel) {
        return Some(CANCELLED);
    }
    match orders.first()? {
        Order::Answer { allow: false, text, .. } => {
            Some(text.as_deref().unwrap_or("The user denied this request."))
        }
        _ => None,
    }
}

/// The steering messages among these orders, as one text.
pub fn message(orders: &[Order]) -> String {
    let texts: Vec<_> = orders.iter().filter_map(Order::steering).collect();
    format!("A message from the user: {}", texts.join("\n\n"))
}

/// At `OrderPoint::End`, what the parent gets in place of its child's result.
pub fn notice(orders: &[Order]) -> &str {
    let notice = orders.iter().find_map(Order::steering);
    notice.unwrap_or("The user stopped this subagent before it finished.")
}

/// The reply to one of the events in `lifecycle`.
pub fn to_lifecycle_event(payload: &str, orders: &[Order]) -> String {
    let Named { hook_event_name } = serde_json::from_str(payload).unwrap_or_default();
    let event = hook_event_name.as_str();
    let reply = match (event, refusal(orders)) {
        ("PermissionRequest", None) if allows(orders) => decide(json!({"behavior": "allow"})),
        ("PermissionRequest", Some(why)) => decide(json!({"behavior": "deny", "message": why})),
        ("PreToolUse", Some(why)) => deny_call(why),
        ("PostToolUse" | "UserPromptSubmit", None) => add_message(event, orders),
        ("Stop", None) => json!({"decision": "block", "reason": message(orders)}),
        _ => json!({}),
    };
    reply.to_string()
}

/// Answers a request for permission.
pub fn decide(decision: Value) -> Value {
    specific_to("PermissionRequest", json!({"decision": decision}))
}

pub fn deny_call(why: &str) -> Value {
    let output = json!({"permissionDecision": "deny", "permissionDecisionReason": why});
    specific_to("PreToolUse", output)
}

pub fn add_message(event: &str, orders: &[Order]) -> Value {
    specific_to(event, json!({"additionalContext": message(orders)}))
}

fn specific_to(event: &str, mut output: Value) -> Value {
    output["hookEventName"] = event.into();
    json!({"hookSpecificOutput": output})
}
