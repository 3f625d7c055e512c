//! Qwen Code's hook payloads, as facts. A request for permission comes before its call's start.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Status, View};

use super::{SPAWN_TOOL, chats, children};
use crate::edits::{Claim, FileCall, Stage, preview};
use crate::facts::{self, Facts};
use crate::values::{self, label, word};
use crate::{Environment, Hold, HookReport, OrderPoint, transcripts};

const FIELDS: &str = "hook_event_name session_id transcript_path cwd timestamp permission_mode prompt_id \
    agent_id agent_type agent_transcript_path source source_type source_id model reason prompt \
    submitted_prompt tool_name tool_input tool_response tool_use_id tool_call_id tool_calls duration_ms \
    error error_details is_interrupt permission_suggestions notification_type message title \
    stop_hook_active last_assistant_message background_tasks crons context_usage context_limit input_tokens";

pub fn translate(env: &Environment, json: &str) -> Result<HookReport> {
    let hook: Value = serde_json::from_str(json)?;
    let event = hook["hook_event_name"].as_str().context("`hook_event_name` is missing")?;
    let root = hook["session_id"].as_str().context("`session_id` is missing")?;
    let Some(child) = author(&hook, event) else { return Ok(HookReport::default()) };
    let [cwd, record] = ["cwd", "transcript_path"].map(|it| hook[it].as_str().map(str::to_owned));
    let main = About { cwd, record, model: label(&hook["model"]), ..About::default() };
    let (mut facts, mut point) = (Facts::default(), None);
    match (event, child) {
        // Compaction restarts the session in the middle of a turn.
        ("SessionStart", None) if hook["source"] == "compact" => facts.describe(None, main),
        ("SessionStart", None) => {
            facts.push(None, Fact::Start(main));
            facts.push(None, Fact::Status(Status::Idle));
        }
        ("SessionEnd", None) => facts.end(None, Ending::Done, &Value::Null),
        // It also fires, with no prompt, after each batch of calls.
        ("UserPromptSubmit", None) => {
            facts.describe(None, main);
            facts.push(None, Fact::Status(Status::Running));
            facts.prompt(None, &hook["submitted_prompt"]);
            point = Some(OrderPoint::Steer);
        }
        ("SubagentStart", Some(id)) => {
            facts.describe(None, main);
            facts.push(child, Fact::Start(about_child(&hook, id)));
        }
        ("SubagentStop", Some(_)) => {
            facts.reply(child, &hook["last_assistant_message"]);
            facts.end(child, Ending::Done, &Value::Null);
            point = Some(OrderPoint::End { replaces_result: false });
        }
        ("PreToolUse", _) => {
            tool(&hook, child, Stage::Before, &mut facts);
            point = child.map(|_| OrderPoint::Deny);
        }
        ("PostToolUse" | "PostToolUseFailure", _) => {
            tool(&hook, child, Stage::after(event != "PostToolUse"), &mut facts);
            facts.items.extend(foreground_end(env, &hook, root));
            point = (event == "PostToolUse").then_some(OrderPoint::Steer);
        }
        // It is the only hook that follows a denial.
        ("PostToolBatch", _) => facts.push(child, Fact::Settled { key: String::new() }),
        ("PermissionRequest", _) => point = Some(request(env, &hook, child)),
        ("Stop", None) => {
            facts.reply(None, &hook["last_assistant_message"]);
            facts.push(None, Fact::Status(Status::Idle));
            point = Some(OrderPoint::Continue);
        }
        ("StopFailure", None) => {
            facts.turn_failed(hook.get("error_details").unwrap_or(&hook["error"]));
        }
        // It is the only hook that follows Esc.
        ("Notification", _) if hook["notification_type"] == "idle_prompt" => {
            facts.push(None, Fact::Status(Status::Idle));
        }
        (other, _) => facts.ignore(other, &super::EVENTS.join(" ")),
    }
    let locate = event == "SessionStart" || !hook["submitted_prompt"].is_null();
    let at = transcripts::time(&hook).filter(|_| matches!(event, "Notification" | "StopFailure"));
    let order_point = point.map(|point| (child.map(str::to_owned), point));
    Ok(HookReport { at, order_point, ..facts.into_report(root, locate, &hook, FIELDS) })
}

/// The child that an event is of, or none for the main agent. The main agent's events can carry the
/// id of a child that ended before, so a call is a child's only if its transcript has it. An agent
/// without a transcript is one of Qwen's own helpers, whose start and end are never told.
fn author<'a>(hook: &'a Value, event: &str) -> Option<Option<&'a str>> {
    let Some(id) = hook["agent_id"].as_str().filter(|id| !id.is_empty()) else { return Some(None) };
    let record = children::transcript(Path::new(word(&hook["transcript_path"])), id);
    let record = record.filter(|record| record.exists());
    let is_its_own = match event {
        "SubagentStart" | "SubagentStop" => true,
        "PermissionRequest" => chats::is_calling(&record?, word(&hook["tool_name"])),
        "PostToolBatch" => chats::has_call(&record?, call_id(&hook["tool_calls"][0])),
        "PreToolUse" | "PostToolUse" | "PostToolUseFailure" => {
            chats::has_call(&record?, call_id(hook))
        }
        _ => false,
    };
    Some(is_its_own.then_some(id))
}

fn about_child(hook: &Value, id: &str) -> About {
    let record = children::transcript(Path::new(word(&hook["transcript_path"])), id);
    let known = match record.as_deref().map(children::meta) {
        Some(meta) if meta.is_object() => children::about(&meta),
        _ => facts::naming(&hook["agent_type"], &Value::Null),
    };
    let record = record.map(|path| path.to_string_lossy().into_owned());
    About {
        record,
        cwd: hook["cwd"].as_str().map(str::to_owned),
        view: Some(View::Viewer),
        ..known
    }
}

fn call_id(hook: &Value) -> &str {
    word(hook.get("tool_call_id").unwrap_or(&hook["tool_use_id"]))
}

fn tool(hook: &Value, agent: Option<&str>, stage: Stage, facts: &mut Facts) {
    let (id, name, input) = (call_id(hook), word(&hook["tool_name"]), &hook["tool_input"]);
    let call = FileCall::new(agent, id, stage, claims(name, input));
    let scope = format!("{} {}", word(&hook["session_id"]), agent.unwrap_or_default());
    facts.file_calls.extend(call.map(|call| FileCall { scope, ..call.within(&hook["cwd"]) }));
    match stage {
        Stage::Before => facts.tool_start(agent, id, name, input),
        Stage::Failed => facts.tool_end(agent, id, true, &hook["error"]),
        Stage::Succeeded => {
            facts.tool_end(agent, id, false, &hook["tool_response"]["llmContent"]);
            facts.changed(&["edit", "write_file"], name, input);
        }
    }
}

pub fn claims(tool: &str, input: &Value) -> Vec<Claim> {
    let path = &input["file_path"];
    Vec::from_iter(match tool {
        "write_file" => Claim::write(path, &input["content"]),
        "edit" => {
            Claim::replace(path, &input["old_string"], &input["new_string"], &input["replace_all"])
        }
        _ => None,
    })
}

/// A child that fails or is interrupted has no stop hook.
fn foreground_end(env: &Environment, hook: &Value, root: &str) -> Option<(Option<String>, Fact)> {
    let shown = Some(&hook["tool_response"]["returnDisplay"])
        .filter(|_| hook["tool_name"] == SPAWN_TOOL)?;
    let end = children::ending_by_call(shown, hook["is_interrupt"] == true).or_else(|| {
        Some(Fact::End { status: Ending::Failed, reason: Some(label(&hook["error"])?) })
    })?;
    let waited_for = (env.known_agents)(root).into_iter().filter(|it| it.background != Some(true));
    let mut ids = waited_for.filter(|it| it.is_live()).filter_map(|it| it.source_id);
    Some((Some(ids.find(|id| children::is_started_by(id, call_id(hook)))?), end))
}

fn request(env: &Environment, hook: &Value, child: Option<&str>) -> OrderPoint {
    let (tool, input) = (word(&hook["tool_name"]), &hook["tool_input"]);
    let mut question = facts::permission(&env.unique_key(), tool, input);
    // A hook cannot allow these two.
    let own_dialog = match tool {
        "ask_user_question" => label(&input["questions"][0]["question"]),
        "exit_plan_mode" => Some("Approve the plan".to_owned()),
        _ => None,
    };
    let hold = match child.and_then(|id| about_child(hook, id).background) {
        _ if own_dialog.is_some() => Hold::No,
        // It has no dialog for a background child, and denies the call.
        Some(true) => Hold::Configured,
        _ => Hold::WhileUnfocused,
    };
    question.text = own_dialog.unwrap_or(question.text);
    let change = match tool {
        "write_file" => preview::write(input),
        "edit" => preview::replace(input),
        _ => None,
    };
    let in_full = format!("Allow {tool}?\n{}", change.unwrap_or_else(|| values::arguments(input)));
    OrderPoint::Request { question, in_full, choices: Default::default(), hold }
}
