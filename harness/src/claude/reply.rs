//! A person's orders, as a hook's reply.

use serde_json::{Map, Value, json};
use subagents_core::wire::Order;

use crate::hooks::reply;
use crate::values::{items, str_of};

const CANCELLED: &str = "The user cancelled this subagent.";

pub fn to(payload: &str, orders: &[Order]) -> String {
    match orders {
        [Order::Answer { allow: true, always, chosen, .. }, ..] => {
            let request = serde_json::from_str(payload).unwrap_or_default();
            reply::decide(allowance(&request, *always, chosen)).to_string()
        }
        // A cancel that follows the denial ends the child at its next call.
        [Order::Answer { .. }, ..] => reply::to_lifecycle_event(payload, &orders[..1]),
        [Order::Cancel, ..] => {
            // `continue: false` alone would still let the tool run.
            let mut reply = reply::deny_call(CANCELLED);
            reply["continue"] = false.into();
            reply["stopReason"] = CANCELLED.into();
            reply.to_string()
        }
        _ => reply::to_lifecycle_event(payload, orders),
    }
}

/// `chosen` has one option for each question of an `AskUserQuestion` call.
fn allowance(request: &Value, always: bool, chosen: &[String]) -> Value {
    let mut decision = json!({"behavior": "allow"});
    if always {
        decision["updatedPermissions"] = request["permission_suggestions"].clone();
    }
    if !chosen.is_empty() {
        let input = &request["tool_input"];
        let mut answers = Map::new();
        for (asked, option) in items(&input["questions"]).iter().zip(chosen) {
            answers.insert(str_of(&asked["question"]).to_owned(), option.as_str().into());
        }
        decision["updatedInput"] = input.clone();
        decision["updatedInput"]["answers"] = answers.into();
    }
    decision
}
