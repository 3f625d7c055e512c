//! A person's orders, as a hook's reply.

use serde_json::{Map, Value, json};
use subagents_core::wire::Order;

use crate::payload;
use crate::values::{items, word};

pub fn to(payload: &str, orders: &[Order]) -> String {
    let payload = payload::value(payload).unwrap_or_default();
    let specific = |mut output: Value| {
        output["hookEventName"] = payload["hook_event_name"].clone();
        json!({"hookSpecificOutput": output})
    };
    let reply = match orders {
        [Order::Answer { allow: true, always, chosen, .. }, ..] => {
            specific(json!({"decision": allowance(&payload, *always, chosen)}))
        }
        [Order::Answer { text, .. }, ..] => {
            let message = text.as_deref().unwrap_or("The user denied this request.");
            specific(json!({"decision": {"behavior": "deny", "message": message}}))
        }
        [Order::Cancel, ..] => {
            // `continue: false` alone would still let the tool run.
            let why = "The user cancelled this subagent.";
            let mut reply =
                specific(json!({"permissionDecision": "deny", "permissionDecisionReason": why}));
            (reply["continue"], reply["stopReason"]) = (false.into(), why.into());
            reply
        }
        steering => {
            let texts: Vec<_> = steering.iter().filter_map(Order::steering).collect();
            let context = format!("A message from the user: {}", texts.join("\n\n"));
            specific(json!({"additionalContext": context}))
        }
    };
    reply.to_string()
}

fn allowance(payload: &Value, always: bool, chosen: &[String]) -> Value {
    let mut decision = json!({"behavior": "allow"});
    if always {
        decision["updatedPermissions"] = payload["permission_suggestions"].clone();
    }
    if !chosen.is_empty() {
        let input = &payload["tool_input"];
        let asked = items(&input["questions"]).iter().map(|it| word(&it["question"]).to_owned());
        let answers: Map<_, _> = asked.zip(chosen.iter().map(|it| it.as_str().into())).collect();
        decision["updatedInput"] = input.clone();
        decision["updatedInput"]["answers"] = answers.into();
    }
    decision
}
