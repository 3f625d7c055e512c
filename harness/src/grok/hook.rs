//! Grok's hook payloads, as facts. They repeat several fields in camel case and in snake case.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent, Question, View};

use super::{claims, dialogs, sessions, updates};
use crate::edits::{FileCall, Stage};
use crate::hooks::lifecycle::{Cancel, Dialect, Lifecycle};
use crate::values::{self, label, message, str_of};
use crate::{Environment, HookReport, facts};

const DIALECT: Dialect = Dialect {
    events: super::EVENTS,
    steers_at_prompt: false,
    steers_at_turn_end: true,
    cancel: Cancel::DeniesCall,
};
const FIELDS: &[&str] = &[
    "hookEventName",
    "hook_event_name",
    "sessionId",
    "session_id",
    "transcriptPath",
    "transcript_path",
    "cwd",
    "workspaceRoot",
    "timestamp",
    "permissionMode",
    "permission_mode",
    "promptId",
    "prompt",
    "source",
    "reason",
    "phase",
    "toolName",
    "tool_name",
    "toolUseId",
    "tool_use_id",
    "toolInput",
    "tool_input",
    "toolResult",
    "tool_response",
    "toolInputTruncated",
    "toolResultTruncated",
    "durationMs",
    "duration_ms",
    "isBackgrounded",
    "subagentId",
    "subagentType",
    "description",
    "notificationType",
    "message",
    "level",
    "stopHookActive",
    "lastAssistantMessage",
    "backgroundTasks",
    "sessionCrons",
    "error",
    "errorDetails",
    "isInterrupt",
    "is_interrupt",
    "cancelledBy",
    "cancelTrigger",
    "reasonDetails",
];
/// Begins the id of the prompt with which a child's end wakes its parent.
const WAKING_PROMPT: &str = "subagent-completed-";

pub fn translate(env: &Environment, json: &str) -> Result<HookReport> {
    let hook: Value = serde_json::from_str(json)?;
    let event = hook["hook_event_name"].as_str().context("`hook_event_name` is missing")?;
    let session = hook["sessionId"].as_str().context("`sessionId` is missing")?;

    // At a child's start, the type is that child's, but the session is its parent's.
    let is_surely_child = !hook["subagentType"].is_null() && event != "SubagentStart";
    let main_session = sessions::root_of(env, session, is_surely_child);
    ensure!(main_session.is_some() || !is_surely_child, "no session has this child");
    let (root, child) = match &main_session {
        Some(main_session) => (main_session.as_str(), Some(session)),
        None => (session, None),
    };

    let mut lifecycle = Lifecycle::new(&DIALECT, child);
    match (event, child) {
        ("SessionStart", None) => {
            env.notes.remove_old();
            lifecycle.session_started(str_of(&hook["source"]), about(env, &hook, child));
        }
        ("SessionEnd", None) => lifecycle.session_ended(),
        ("UserPromptSubmit", _) => {
            lifecycle.push(Fact::Start(about(env, &hook, child)));
            let is_waking = str_of(&hook["promptId"]).starts_with(WAKING_PROMPT);
            lifecycle.turn_started(if is_waking { None } else { message(&hook["prompt"]) });
        }
        ("SubagentStart", _) => child_spawned(env, &hook, root, &mut lifecycle)?,
        ("PreToolUse", _) => {
            read_call(&hook, Stage::Before, &mut lifecycle);
            lifecycle.call_starting();
        }
        ("PostToolUse", _) => {
            let stage = Stage::after(updates::is_failure(&hook["toolResult"]));
            read_call(&hook, stage, &mut lifecycle);
            lifecycle.call_returned();
        }
        ("PostToolUseFailure" | "PermissionDenied", _) => {
            read_call(&hook, Stage::Failed, &mut lifecycle);
        }
        ("Notification", _) if hook["notificationType"] == "permission_prompt" => {
            lifecycle.facts.items.extend(dialogs::questions((env.known_agents)(root)));
        }
        ("Notification", None) if hook["notificationType"] == "idle_prompt" => {
            lifecycle.went_idle();
        }
        ("Stop", None) if hook["reason"] == "end_turn" => {
            lifecycle.turn_ended(message(&hook["lastAssistantMessage"]));
        }
        ("SubagentStop", Some(_)) => {
            lifecycle.child_finished(message(&hook["lastAssistantMessage"]));
        }
        ("StopFailure", _) => {
            lifecycle.failed(label(hook.get("errorDetails").unwrap_or(&hook["error"])));
        }
        ("StopCancelled", None) => lifecycle.went_idle(),
        ("StopCancelled", Some(_)) => {
            let by_person = hook["cancelledBy"] == "user";
            let status = if by_person { Ending::Cancelled } else { Ending::Failed };
            lifecycle.push(Fact::End { status, reason: label(&hook["reason"]) });
        }
        // If a child ends without a stop hook, its transcript tells.
        _ => lifecycle.ignore(event),
    }
    lifecycle.facts.check_fields(&hook, FIELDS);

    let locate = child.is_none() && matches!(event, "SessionStart" | "UserPromptSubmit");
    Ok(HookReport { locate, ..lifecycle.into_report(root) })
}

fn about(env: &Environment, hook: &Value, child: Option<&str>) -> About {
    let transcript = match hook["transcriptPath"].as_str() {
        Some(path) => Some(PathBuf::from(path)),
        None => {
            sessions::transcript(&super::home(env).join("sessions"), str_of(&hook["sessionId"]))
        }
    };
    About {
        cwd: hook["cwd"].as_str().map(str::to_owned),
        transcript: transcript.map(|path| path.to_string_lossy().into_owned()),
        // A conversation that a person has left stays open in Grok's dashboard.
        concurrent: if child.is_none() { Some(true) } else { None },
        ..About::default()
    }
}

/// This is the parent's hook, and can come after the child's end. So it only describes the child,
/// and the child's own hooks start it.
fn child_spawned(
    env: &Environment,
    hook: &Value,
    root: &str,
    lifecycle: &mut Lifecycle,
) -> Result<()> {
    let id = hook["subagentId"].as_str().context("`subagentId` is missing")?;
    env.notes.leave(&[id], root);
    let about = About {
        parent: Some(lifecycle.child.map_or(Parent::Main, |id| Parent::Child(id.to_owned()))),
        view: Some(View::Viewer),
        ..facts::naming(&hook["subagentType"], &hook["description"])
    };
    lifecycle.facts.describe(Some(id), about);
    Ok(())
}

fn read_call(hook: &Value, stage: Stage, lifecycle: &mut Lifecycle) {
    let agent = lifecycle.child;
    let facts = &mut lifecycle.facts;
    let id = str_of(&hook["toolUseId"]);
    let tool = str_of(&hook["toolName"]);
    let input = &hook["toolInput"];
    let file_call = FileCall::at_stage(stage, agent, id, tool, input, claims);

    if stage == Stage::Before {
        facts.tool_start(agent, id, tool, input);
        if let Some(question) = question_of_call(id, tool, input) {
            facts.push(agent, Fact::Question(question));
        }
    } else {
        let result = &hook["toolResult"];
        let output = updates::output(result).or(hook["error"].as_str());
        facts.tool_end(agent, id, stage == Stage::Failed, &output.into());
        if file_call.is_some() {
            facts.changed_file(input);
        }
        facts.plan(agent, &result["TodosUpdated"]["todos"]);
    }

    facts.file_calls.extend(file_call.map(|call| call.within(&hook["cwd"])));
}

/// These tools open a dialog, whose notification does not say what it asks.
fn question_of_call(id: &str, tool: &str, input: &Value) -> Option<Question> {
    let text = match tool {
        "ask_user_question" => label(&input["questions"][0]["question"])?,
        "exit_plan_mode" => "Approve the plan".to_owned(),
        _ => return None,
    };
    let tool = Some((tool.to_owned(), values::summary(input)));
    Some(Question { key: id.to_owned(), text, tool, ..Question::default() })
}
