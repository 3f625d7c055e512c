//! Qwen Code's hook payloads, as facts. A request for permission comes before its call's start.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, View};
use subagents_core::wire::Choices;

use super::{SPAWN_TOOL, chats, children, claims};
use crate::edits::{FileCall, Stage, preview};
use crate::hooks::lifecycle::{Cancel, Dialect, Lifecycle};
use crate::values::{self, label, message, str_of};
use crate::{AgentFact, Environment, Hold, HookReport, OrderPoint, facts, transcripts};

const DIALECT: Dialect = Dialect {
    events: super::EVENTS,
    steers_at_prompt: true,
    steers_at_turn_end: true,
    cancel: Cancel::DeniesCall,
};
const FIELDS: &[&str] = &[
    "hook_event_name",
    "session_id",
    "transcript_path",
    "cwd",
    "timestamp",
    "permission_mode",
    "prompt_id",
    "agent_id",
    "agent_type",
    "agent_transcript_path",
    "source",
    "source_type",
    "source_id",
    "model",
    "reason",
    "prompt",
    "submitted_prompt",
    "tool_name",
    "tool_input",
    "tool_response",
    "tool_use_id",
    "tool_call_id",
    "tool_calls",
    "duration_ms",
    "error",
    "error_details",
    "is_interrupt",
    "permission_suggestions",
    "notification_type",
    "message",
    "title",
    "stop_hook_active",
    "last_assistant_message",
    "background_tasks",
    "crons",
    "context_usage",
    "context_limit",
    "input_tokens",
];

pub fn translate(env: &Environment, json: &str) -> Result<HookReport> {
    let hook: Value = serde_json::from_str(json)?;
    let event = hook["hook_event_name"].as_str().context("`hook_event_name` is missing")?;
    let root = hook["session_id"].as_str().context("`session_id` is missing")?;
    let child = match author(&hook, event) {
        Author::Main => None,
        Author::Child(id) => Some(id),
        Author::Helper => return Ok(HookReport::default()),
    };

    let mut lifecycle = Lifecycle::new(&DIALECT, child);
    match (event, child) {
        ("SessionStart", None) => {
            lifecycle.session_started(str_of(&hook["source"]), about_main(&hook));
        }
        ("SessionEnd", None) => lifecycle.session_ended(),
        // This also fires, with no prompt, after each batch of calls.
        ("UserPromptSubmit", None) => {
            lifecycle.push(Fact::Describe(about_main(&hook)));
            lifecycle.turn_started(message(&hook["submitted_prompt"]));
        }
        ("SubagentStart", Some(id)) => {
            lifecycle.facts.describe(None, about_main(&hook));
            lifecycle.push(Fact::Start(about_child(&hook, id)));
        }
        ("SubagentStop", Some(_)) => {
            lifecycle.child_finished(message(&hook["last_assistant_message"]));
        }
        ("PreToolUse", _) => {
            read_call(&hook, Stage::Before, &mut lifecycle);
            lifecycle.call_starting();
        }
        ("PostToolUse", _) => {
            read_call(&hook, Stage::Succeeded, &mut lifecycle);
            lifecycle.facts.items.extend(end_of_foreground_child(env, &hook, root));
            lifecycle.call_returned();
        }
        ("PostToolUseFailure", _) => {
            read_call(&hook, Stage::Failed, &mut lifecycle);
            lifecycle.facts.items.extend(end_of_foreground_child(env, &hook, root));
        }
        // This is the only hook that follows a denial.
        ("PostToolBatch", _) => lifecycle.push(Fact::Settled { key: String::new() }),
        ("PermissionRequest", _) => lifecycle.permission_requested(request(env, &hook, child)),
        ("Stop", None) => lifecycle.turn_ended(message(&hook["last_assistant_message"])),
        ("StopFailure", None) => {
            lifecycle.failed(label(hook.get("error_details").unwrap_or(&hook["error"])));
        }
        // This is the only hook that follows Esc.
        ("Notification", _) if hook["notification_type"] == "idle_prompt" => lifecycle.went_idle(),
        _ => lifecycle.ignore(event),
    }
    lifecycle.facts.check_fields(&hook, FIELDS);

    let mut report = lifecycle.into_report(root);
    report.locate = event == "SessionStart" || !hook["submitted_prompt"].is_null();
    // Qwen does not wait for these hooks, so they can run after later ones.
    if matches!(event, "Notification" | "StopFailure") {
        report.at = transcripts::time(&hook);
    }
    Ok(report)
}

enum Author<'a> {
    Main,
    Child(&'a str),
    /// One of Qwen's own helpers. It has no transcript, and no hook tells of its start or end.
    Helper,
}

/// The main agent's events can carry the id of a child that has ended. So a call is a child's only
/// if the child's transcript has it.
fn author<'a>(hook: &'a Value, event: &str) -> Author<'a> {
    let Some(id) = hook["agent_id"].as_str().filter(|id| !id.is_empty()) else {
        return Author::Main;
    };
    match event {
        "SubagentStart" | "SubagentStop" => return Author::Child(id),
        "PermissionRequest" | "PreToolUse" | "PostToolUse" | "PostToolUseFailure"
        | "PostToolBatch" => {}
        _ => return Author::Main,
    }
    let Some(transcript) = child_transcript(hook, id).filter(|path| path.exists()) else {
        return Author::Helper;
    };
    let has_call = match event {
        "PermissionRequest" => chats::is_calling(&transcript, str_of(&hook["tool_name"])),
        "PostToolBatch" => chats::has_call(&transcript, call_id(&hook["tool_calls"][0])),
        _ => chats::has_call(&transcript, call_id(hook)),
    };
    if has_call { Author::Child(id) } else { Author::Main }
}

fn child_transcript(hook: &Value, id: &str) -> Option<PathBuf> {
    children::transcript(Path::new(str_of(&hook["transcript_path"])), id)
}

fn about_main(hook: &Value) -> About {
    About {
        cwd: hook["cwd"].as_str().map(str::to_owned),
        transcript: hook["transcript_path"].as_str().map(str::to_owned),
        model: label(&hook["model"]),
        ..About::default()
    }
}

fn about_child(hook: &Value, id: &str) -> About {
    let transcript = child_transcript(hook, id);
    let named = match transcript.as_deref().map(children::meta) {
        Some(meta) if meta.is_object() => children::about(&meta),
        _ => facts::naming(&hook["agent_type"], &Value::Null),
    };
    About {
        transcript: transcript.map(|path| path.to_string_lossy().into_owned()),
        cwd: hook["cwd"].as_str().map(str::to_owned),
        view: Some(View::Viewer),
        ..named
    }
}

fn call_id(hook: &Value) -> &str {
    str_of(hook.get("tool_call_id").unwrap_or(&hook["tool_use_id"]))
}

fn read_call(hook: &Value, stage: Stage, lifecycle: &mut Lifecycle) {
    let agent = lifecycle.child;
    let facts = &mut lifecycle.facts;
    let id = call_id(hook);
    let tool = str_of(&hook["tool_name"]);
    let input = &hook["tool_input"];
    match stage {
        Stage::Before => facts.tool_start(agent, id, tool, input),
        Stage::Succeeded => facts.tool_end(agent, id, false, &hook["tool_response"]["llmContent"]),
        Stage::Failed => facts.tool_end(agent, id, true, &hook["error"]),
    }
    if let Some(call) = FileCall::at_stage(stage, agent, id, tool, input, claims) {
        if stage != Stage::Before {
            facts.changed_file(input);
        }
        facts.file_calls.push(call.within(&hook["cwd"]));
    }
}

/// A child that fails or is interrupted has no stop hook, so the end of its parent's call tells.
fn end_of_foreground_child(env: &Environment, hook: &Value, root: &str) -> Option<AgentFact> {
    if hook["tool_name"] != SPAWN_TOOL {
        return None;
    }
    let shown = &hook["tool_response"]["returnDisplay"];
    let end = match children::ending_by_call(shown, hook["is_interrupt"] == true) {
        Some(end) => end,
        None => Fact::End { status: Ending::Failed, reason: Some(label(&hook["error"])?) },
    };
    let child = (env.known_agents)(root)
        .into_iter()
        .filter(|agent| agent.is_live() && agent.background != Some(true))
        .filter_map(|agent| agent.source_id)
        .find(|id| children::is_started_by(id, call_id(hook)))?;
    Some((Some(child), end))
}

fn request(env: &Environment, hook: &Value, child: Option<&str>) -> OrderPoint {
    let tool = str_of(&hook["tool_name"]);
    let input = &hook["tool_input"];
    let mut question = facts::permission(&env.unique_key(), tool, input);
    // A hook cannot allow these two tools.
    let in_own_dialog = match tool {
        "ask_user_question" => label(&input["questions"][0]["question"]),
        "exit_plan_mode" => Some("Approve the plan".to_owned()),
        _ => None,
    };

    let hold = if let Some(text) = in_own_dialog {
        question.text = text;
        Hold::No
    } else if child.is_some_and(|id| about_child(hook, id).background == Some(true)) {
        // Qwen has no dialog for a background child, and denies the call.
        Hold::Configured
    } else {
        Hold::WhileUnfocused
    };

    let body = preview::before_call(&claims(tool, input));
    let in_full = format!("Allow {tool}?\n{}", body.unwrap_or_else(|| values::arguments(input)));
    OrderPoint::Request { question, in_full, choices: Choices::default(), hold }
}
