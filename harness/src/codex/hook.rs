//! Codex's hook payloads, as facts.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent, Question, Status};
use subagents_core::{names, text};

use super::{permission, rollout, server};
use crate::edits::{FileCall, Stage, patches};
use crate::facts::Facts;
use crate::values::{self, label, word};
use crate::{Environment, HookReport, OrderPoint};

const FIELDS: &str = "hook_event_name session_id turn_id transcript_path cwd model permission_mode \
    source reason prompt agent_id agent_type agent_transcript_path tool_name tool_input tool_use_id \
    tool_response stop_hook_active last_assistant_message tool_target_is_remote";
/// A child that ended this lately is still followed, so its rollout tells of its new turn.
const STILL_FOLLOWED: Duration = Duration::from_secs(5);

pub fn translate(env: &Environment, json: &str) -> Result<HookReport> {
    let hook: Value = serde_json::from_str(json)?;
    let event = hook["hook_event_name"].as_str().context("`hook_event_name` is missing")?;
    let root = hook["session_id"].as_str().context("`session_id` is missing")?;
    let agent = hook["agent_id"].as_str().filter(|id| !id.is_empty());
    let (call, tool) = (word(&hook["tool_use_id"]), short(word(&hook["tool_name"])));
    let input = &super::arguments(tool, &hook["tool_input"]);
    let mut facts = Facts::default();
    match (event, agent) {
        ("SessionStart", None) if hook["source"] == "compact" => facts.describe(None, about(&hook)),
        ("SessionStart", None) => {
            facts.push(None, Fact::Start(about(&hook)));
            facts.push(None, Fact::Status(Status::Idle));
        }
        ("SubagentStart", Some(id)) => facts.push(agent, Fact::Start(about_child(&hook, id, root))),
        // A child that has ended can be given more to do.
        ("UserPromptSubmit", _) => {
            let activity = agent.and(values::headline(&hook["prompt"]));
            facts.push(agent, Fact::Start(About { activity, ..about(&hook) }));
            facts.push(agent, Fact::Status(Status::Running));
            facts.prompt(agent, &hook["prompt"]);
        }
        ("PreToolUse", _) => {
            facts.tool_start(agent, call, tool, input);
            if let Some(question) = question(call, tool, input) {
                facts.push(agent, Fact::Question(question));
            }
        }
        ("PostToolUse", _) => {
            facts.tool_end(agent, call, false, &hook["tool_response"]);
            facts.changed(&["apply_patch"], tool, input);
            match tool {
                "update_plan" => facts.plan(agent, &input["plan"]),
                "spawn_agent" => spawned(&hook, agent, &mut facts),
                "followup_task" => _ = followed_up(env, &hook, root, &mut facts),
                _ => {}
            }
        }
        ("Stop", None) => {
            facts.reply(None, &hook["last_assistant_message"]);
            facts.push(None, Fact::Status(Status::Idle));
        }
        ("SubagentStop", Some(_)) => {
            facts.reply(agent, &hook["last_assistant_message"]);
            facts.end(agent, Ending::Done, &Value::Null);
        }
        ("Interrupt", None) => facts.push(None, Fact::Interrupted),
        ("Interrupt", Some(_)) => facts.end(agent, Ending::Cancelled, &Value::Null),
        ("SessionEnd", None) => facts.end(None, Ending::Done, &Value::Null),
        _ => facts.ignore(event, &super::EVENTS.join(" ")),
    }
    if tool == "apply_patch" {
        facts.file_calls.extend(file_call(&hook, event, agent));
    }
    let point = match (event, agent) {
        ("PermissionRequest", _) => Some(permission::request(env, &hook, tool, input)),
        ("PostToolUse" | "UserPromptSubmit", _) => Some(OrderPoint::Steer),
        ("PreToolUse", Some(_)) => Some(OrderPoint::Deny),
        ("SubagentStop", Some(_)) => Some(OrderPoint::End { replaces_result: false }),
        _ => None,
    };
    let order_point = point.map(|point| (agent.map(str::to_owned), point));
    let locate = matches!(event, "SessionStart" | "UserPromptSubmit");
    let follows_clear = event == "SessionStart" && hook["source"] == "clear";
    let report = facts.into_report(root, locate, &hook, FIELDS);
    Ok(HookReport { follows_clear, order_point, daemon_client: Some(server::client_of), ..report })
}

fn file_call(hook: &Value, event: &str, agent: Option<&str>) -> Option<FileCall> {
    let stage = match event {
        _ if hook["tool_target_is_remote"] == true => return None,
        "PreToolUse" => Stage::Before,
        // One that fails may have been applied in part.
        "PostToolUse" if word(&hook["tool_response"]).contains("Success.") => Stage::Succeeded,
        _ => return None,
    };
    let claims = patches::enveloped(word(&hook["tool_input"]["command"]));
    Some(FileCall::new(agent, word(&hook["tool_use_id"]), stage, claims)?.within(&hook["cwd"]))
}

/// Hooks run a tool's namespace and its name together.
fn short(tool: &str) -> &str {
    tool.trim_start_matches("multi_agent_v1").trim_start_matches("collaboration")
}

/// The first kind blocks its agent. The second returns at once, and stands until a person writes
/// or the turn ends.
fn question(call: &str, tool: &str, input: &Value) -> Option<Question> {
    let first = &input["questions"][0];
    let (key, tool) = match tool {
        "request_user_input" => (call.to_owned(), Some((tool.to_owned(), String::new()))),
        "request_user_input_async" => (format!("after-{call}"), None),
        _ => return None,
    };
    let text = label(&first["question"]).or(label(&first["title"]));
    let text = text.unwrap_or_else(|| "It has a question".to_owned());
    Some(Question { key: text::label(&key), text, tool, ..Question::default() })
}

fn about_child(hook: &Value, id: &str, root: &str) -> About {
    let known = rollout::about_child(Path::new(word(&hook["transcript_path"])), id, root);
    let role = label(&hook["agent_type"]).filter(|kind| !names::is_generic(kind));
    let About { model, cwd, .. } = about(hook);
    About { name: known.name.clone().or(role), model, cwd, ..known }
}

/// No hook fires when a child that has ended takes up more work.
fn followed_up(env: &Environment, hook: &Value, root: &str, facts: &mut Facts) -> Option<()> {
    let (own, target) =
        (Path::new(hook["transcript_path"].as_str()?), word(&hook["tool_input"]["target"]));
    let is_target = |(id, path): &(String, String)| {
        id == target || path == target || path.ends_with(&format!("/{target}"))
    };
    let (id, _) = rollout::contacts(own).filter(is_target).last().filter(|(id, _)| id != root)?;
    let record = rollout::find(own.ancestors().nth(4)?, &id, None)?;
    if !rollout::ended_within(env, &record, STILL_FOLLOWED) {
        facts.push(Some(&id), Fact::Start(rollout::about_child(&record, &id, root)));
    }
    Some(())
}

fn about(hook: &Value) -> About {
    let [cwd, record] =
        ["cwd", "transcript_path"].map(|field| hook[field].as_str().map(str::to_owned));
    About { model: label(&hook["model"]), cwd, record, ..About::default() }
}

/// In the first protocol, the spawn call's result names a child's parent even without a rollout.
fn spawned(hook: &Value, parent: Option<&str>, facts: &mut Facts) {
    let response = values::unpacked(&hook["tool_response"]);
    let Some(child) = response["agent_id"].as_str() else { return };
    let role = label(&hook["tool_input"]["agent_type"]).filter(|kind| !names::is_generic(kind));
    let about = About {
        name: role.or(label(&response["nickname"])),
        parent: Some(parent.map_or(Parent::Main, |id| Parent::Child(id.to_owned()))),
        spawned_by: label(&hook["tool_use_id"]),
        ..About::default()
    };
    facts.describe(Some(child), about);
}
