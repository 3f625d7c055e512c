//! Gemini CLI's hook payloads, as facts.

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Question, Status};

use super::chats::{self, Call};
use super::{calls, children, dialog};
use crate::edits::Stage;
use crate::facts::Facts;
use crate::values::{self, label, str_of};
use crate::{Environment, HookReport, OrderPoint};

const FIELDS: &[&str] = &[
    "hook_event_name",
    "session_id",
    "transcript_path",
    "cwd",
    "timestamp",
    "source",
    "reason",
    "prompt",
    "prompt_response",
    "stop_hook_active",
    "tool_name",
    "tool_input",
    "tool_response",
    "mcp_context",
    "original_request_name",
    "notification_type",
    "message",
    "details",
];

pub fn translate(env: &Environment, json: &str) -> Result<HookReport> {
    let hook: Value = serde_json::from_str(json)?;
    let event = hook["hook_event_name"].as_str().context("`hook_event_name` is missing")?;
    let root = hook["session_id"].as_str().context("`session_id` is missing")?;
    let about = About {
        cwd: hook["cwd"].as_str().map(str::to_owned),
        transcript: hook["transcript_path"].as_str().map(str::to_owned),
        ..About::default()
    };

    let mut facts = Facts::default();
    let mut order_point = None;
    match event {
        "SessionStart" => {
            env.notes.remove_old();
            // A resumed session names a new transcript here, and then goes on in its old one.
            let transcript = if hook["source"] == "resume" { None } else { about.transcript };
            facts.push(None, Fact::Start(About { transcript, ..about }));
            facts.push(None, Fact::Status(Status::Idle));
        }
        "BeforeAgent" => {
            facts.describe(None, about);
            facts.push(None, Fact::Status(Status::Running));
            facts.prompt(None, &hook["prompt"]);
            order_point = Some((None, OrderPoint::Steer));
        }
        "AfterAgent" => {
            if hook["prompt_response"] != "[no response text]" {
                facts.reply(None, &hook["prompt_response"]);
            }
            facts.push(None, Fact::Status(Status::Idle));
            // No child outlives the turn.
            facts.push(None, Fact::Roster { alive: Vec::new() });
        }
        "BeforeTool" => order_point = calls::translate(env, &hook, Stage::Before, &mut facts),
        "AfterTool" => {
            let stage = Stage::after(!hook["tool_response"]["error"].is_null());
            order_point = calls::translate(env, &hook, stage, &mut facts);
        }
        // These questions were reported with their calls.
        "Notification"
            if matches!(str_of(&hook["details"]["type"]), "ask_user" | "exit_plan_mode") => {}
        "Notification" if hook["notification_type"] == "ToolPermission" => {
            permission(&hook, &mut facts);
        }
        "SessionEnd" => facts.end(None, Ending::Done, &Value::Null),
        other => facts.ignore(other, &["Notification"]),
    }
    let locate = matches!(event, "SessionStart" | "BeforeAgent");
    facts.check_fields(&hook, FIELDS);
    Ok(HookReport { locate, order_point, ..HookReport::new(root, facts) })
}

/// The asker is the one child with such a call pending. If none or several fit, the question
/// goes on the main agent, whose pane has the dialog.
fn permission(hook: &Value, facts: &mut Facts) {
    let details = &hook["details"];
    let subject = values::summary(details);
    let key = match details["command"].as_str() {
        Some(line) => dialog::key_of(line),
        None => values::id_of(&[&details.to_string()]),
    };

    let children = children::latest(hook);
    let mut childrens_calls = Vec::new();
    for child in &children {
        for call in child.pending.iter().filter(|call| fits(call, details, &subject)) {
            childrens_calls.push((child, call));
        }
    }
    let pending_for_main = chats::pending(str_of(&hook["transcript_path"]).as_ref());
    let mains_call = pending_for_main.iter().find(|call| fits(call, details, &subject));

    match (&childrens_calls[..], mains_call) {
        ([(child, call)], None) => facts.permission(Some(&child.id), &key, &call.name, &call.input),
        ([], Some(call)) => facts.permission(None, &key, &call.name, &call.input),
        _ => {
            let text = label(&hook["message"]).unwrap_or_default();
            // Naming a tool, even none in particular, lets the agent's next call settle the question.
            let tool = Some(Default::default());
            facts.push(None, Fact::Question(Question { key, text, tool, ..Question::default() }));
        }
    }
}

/// Whether a request with these details, whose main argument is `subject`, may be for this call.
fn fits(call: &Call, details: &Value, subject: &str) -> bool {
    let summary = values::summary(&call.input);
    if summary.is_empty() || subject.is_empty() {
        return details["toolName"].as_str().is_some_and(|tool| call.name.ends_with(tool));
    }
    subject.ends_with(&summary)
}
