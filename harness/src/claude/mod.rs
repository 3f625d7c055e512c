//! Claude Code: hooks say what happens, and its files on disk say what it cost.

mod background;
mod dialogs;
mod files;
mod frames;
mod hook;
mod observe;
mod permission;
mod setup;
mod stream;
mod tools;
pub mod transcript;
mod workflow;

use serde_json::json;
use subagents_core::wire::Order;

use crate::Support::Yes;
use crate::{Abilities, Adapter, Observer};

pub const ADAPTER: Adapter = Adapter {
    name: "claude",
    title: "Claude Code",
    tested: &["2.1.358"],
    programs: &["claude"],
    daemon_arguments: &["daemon"],
    variables: &["CLAUDECODE"],
    // Its descriptions do not match the summaries in its own task picker.
    has_settings: true,
    abilities: Abilities {
        children: Yes,
        nesting: Yes,
        tools: Yes,
        questions: Yes,
        tokens: Yes,
        view: Yes,
        answer: Yes,
        steer: Yes,
        cancel: Yes,
    },
    own_controls: "Claude Code's own dialog, Esc or /tasks in its pane",
    hook: Some(hook::translate),
    reply: Some(reply),
    transcript: Some(transcript::entries),
    observer: Some(Observer { read: observe::read, files: observe::files }),
    groups: Some(observe::groups),
    listener: None,
    stream: Some(crate::facts::boxed::<stream::Stream>),
    integration: Some(setup::INTEGRATION),
    ..Adapter::DEFAULT
};

/// The hook events that `setup` subscribes to.
pub const EVENTS: &[&str] = &[
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "PermissionRequest",
    "Notification",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "Interrupt",
    "TeammateIdle",
    "Elicitation",
    "ElicitationResult",
];

fn reply(orders: &[Order]) -> String {
    let specific = |event: &str, mut output: serde_json::Value| {
        output["hookEventName"] = event.into();
        json!({"hookSpecificOutput": output})
    };
    let reply = match orders {
        [Order::Answer { allow: true, .. }, ..] => {
            specific("PermissionRequest", json!({"decision": {"behavior": "allow"}}))
        }
        [Order::Answer { text, .. }, ..] => {
            let message = text.as_deref().unwrap_or("The user denied this request.");
            let decision = json!({"behavior": "deny", "message": message});
            specific("PermissionRequest", json!({"decision": decision}))
        }
        [Order::Cancel, ..] => {
            // `continue: false` alone would still let the tool run.
            let why = "The user cancelled this subagent.";
            let denial = json!({"permissionDecision": "deny", "permissionDecisionReason": why});
            let mut reply = specific("PreToolUse", denial);
            (reply["continue"], reply["stopReason"]) = (false.into(), why.into());
            reply
        }
        steering => {
            let texts: Vec<_> = steering.iter().filter_map(Order::steering).collect();
            let context = format!("A message from the user: {}", texts.join("\n\n"));
            specific("PostToolUse", json!({"additionalContext": context}))
        }
    };
    reply.to_string()
}
