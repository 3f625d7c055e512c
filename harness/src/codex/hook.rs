//! Codex's hook payloads, as facts.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent, Question};
use subagents_core::{names, text};

use super::{permission, rollout};
use crate::edits::{Claim, FileCall, Stage, patches};
use crate::hooks::lifecycle::{Cancel, Dialect, Lifecycle};
use crate::values::{self, label, message, str_of};
use crate::{AgentFact, Environment, Follows, HookReport, transcripts};

const DIALECT: Dialect = Dialect {
    events: super::setup::EVENTS,
    steers_at_prompt: true,
    steers_at_turn_end: false,
    cancel: Cancel::DeniesCall,
};
const FIELDS: &[&str] = &[
    "hook_event_name",
    "session_id",
    "turn_id",
    "transcript_path",
    "cwd",
    "model",
    "permission_mode",
    "source",
    "reason",
    "prompt",
    "agent_id",
    "agent_type",
    "agent_transcript_path",
    "tool_name",
    "tool_input",
    "tool_use_id",
    "tool_response",
    "stop_hook_active",
    "last_assistant_message",
    "tool_target_is_remote",
];
/// For this long after a child's end its rollout is still followed, and tells of a new turn.
const STILL_FOLLOWED: Duration = Duration::from_secs(5);
/// Begins the key of a question that does not block its agent, and has no dialog.
pub const STANDING_QUESTION: &str = "after-";

pub fn translate(env: &Environment, json: &str) -> Result<HookReport> {
    let hook: Value = serde_json::from_str(json)?;
    let event = hook["hook_event_name"].as_str().context("`hook_event_name` is missing")?;
    let root = hook["session_id"].as_str().context("`session_id` is missing")?;
    let reviewer = reviewer(&hook, root);
    let child = hook["agent_id"].as_str().filter(|id| !id.is_empty()).or(reviewer.as_deref());

    let mut lifecycle = Lifecycle::new(&DIALECT, child);
    match (event, child) {
        ("SessionStart", None) => lifecycle.session_started(str_of(&hook["source"]), about(&hook)),
        ("SessionEnd", None) => lifecycle.session_ended(),
        ("SubagentStart", Some(id)) => lifecycle.push(Fact::Start(about_child(&hook, id, root))),
        ("UserPromptSubmit", _) => {
            if let Some(id) = &reviewer {
                lifecycle.push(Fact::Start(about_child(&hook, id, root)));
            }
            // A child that has ended can be given more to do, so this starts it again.
            let activity = child.and(values::headline(&hook["prompt"]));
            lifecycle.push(Fact::Start(About { activity, ..about(&hook) }));
            lifecycle.turn_started(message(&hook["prompt"]));
        }
        ("PreToolUse", _) => call_starting(&hook, &mut lifecycle),
        ("PostToolUse", _) => call_returned(env, &hook, root, &mut lifecycle),
        ("PermissionRequest", _) => {
            let Call { tool, input, .. } = Call::of(&hook);
            if let Some(request) = permission::request(env, &hook, tool, &input) {
                lifecycle.permission_requested(request);
            }
        }
        ("Stop", None) => lifecycle.turn_ended(message(&hook["last_assistant_message"])),
        ("SubagentStop", Some(_)) => {
            lifecycle.child_finished(message(&hook["last_assistant_message"]));
        }
        ("Interrupt", None) => lifecycle.push(Fact::Interrupted),
        ("Interrupt", Some(_)) => {
            lifecycle.push(Fact::End { status: Ending::Cancelled, reason: None });
        }
        _ => lifecycle.ignore(event),
    }
    lifecycle.facts.check_fields(&hook, FIELDS);

    Ok(HookReport {
        locate: matches!(event, "SessionStart" | "UserPromptSubmit"),
        follows: (event == "SessionStart" && hook["source"] == "clear").then_some(Follows::Unended),
        ..lifecycle.into_report(root)
    })
}

/// `/review` runs in a child whose hooks read like the main agent's, but for their rollout.
fn reviewer(hook: &Value, root: &str) -> Option<String> {
    let rollout = hook["transcript_path"].as_str()?;
    if !str_of(&hook["agent_id"]).is_empty() || rollout.contains(root) {
        return None;
    }
    let (_, first) = transcripts::lines(Path::new(rollout), 0).next()?;
    let meta = &first["payload"];
    if meta["source"]["subagent"] == "review" { label(&meta["id"]) } else { None }
}

struct Call<'a> {
    id: &'a str,
    tool: &'a str,
    input: Value,
}

impl<'a> Call<'a> {
    fn of(hook: &'a Value) -> Self {
        // Hooks run a tool's namespace and its name together.
        let tool = str_of(&hook["tool_name"])
            .trim_start_matches("multi_agent_v1")
            .trim_start_matches("collaboration");
        let input = super::arguments(tool, &hook["tool_input"]);
        Self { id: str_of(&hook["tool_use_id"]), tool, input }
    }

    fn question(&self) -> Option<Question> {
        let first = &self.input["questions"][0];
        let text = label(&first["question"]).or(label(&first["title"]));
        let text = text.unwrap_or_else(|| "It has a question".to_owned());
        match self.tool {
            // This call blocks its agent, so the call's end settles the question.
            "request_user_input" => {
                let tool = Some((self.tool.to_owned(), String::new()));
                Some(Question { key: text::label(self.id), text, tool, ..Question::default() })
            }
            // This call returns at once. Its question stands until a person writes or the turn ends.
            "request_user_input_async" => {
                let key = text::label(&format!("{STANDING_QUESTION}{}", self.id));
                Some(Question { key, text, ..Question::default() })
            }
            _ => None,
        }
    }
}

fn call_starting(hook: &Value, lifecycle: &mut Lifecycle) {
    let call = Call::of(hook);
    let agent = lifecycle.child;
    lifecycle.facts.tool_start(agent, call.id, call.tool, &call.input);
    if let Some(question) = call.question() {
        lifecycle.push(Fact::Question(question));
    }
    lifecycle.facts.file_calls.extend(file_call(hook, &call, agent, Stage::Before));
    lifecycle.call_starting();
}

fn call_returned(env: &Environment, hook: &Value, root: &str, lifecycle: &mut Lifecycle) {
    let call = Call::of(hook);
    let agent = lifecycle.child;
    let facts = &mut lifecycle.facts;
    facts.tool_end(agent, call.id, false, &hook["tool_response"]);
    match call.tool {
        "apply_patch" => {
            let failed = !str_of(&hook["tool_response"]).contains("Success.");
            if !failed {
                let claims = claims(call.tool, &hook["tool_input"]);
                facts.changed_files(claims.iter().map(|claim| claim.path.as_str()));
            }
            facts.file_calls.extend(file_call(hook, &call, agent, Stage::after(failed)));
        }
        "update_plan" => facts.plan(agent, &call.input["plan"]),
        "spawn_agent" => facts.items.extend(spawned_child(hook, agent)),
        "followup_task" => facts.items.extend(restarted_child(env, hook, root)),
        _ => {}
    }
    lifecycle.call_returned();
}

fn file_call(hook: &Value, call: &Call, agent: Option<&str>, stage: Stage) -> Option<FileCall> {
    if hook["tool_target_is_remote"] == true {
        return None;
    }
    let call = FileCall::at_stage(stage, agent, call.id, call.tool, &hook["tool_input"], claims)?;
    Some(call.within(&hook["cwd"]))
}

fn claims(tool: &str, input: &Value) -> Vec<Claim> {
    if tool == "apply_patch" { patches::enveloped(str_of(&input["command"])) } else { Vec::new() }
}

fn about(hook: &Value) -> About {
    About {
        model: label(&hook["model"]),
        cwd: hook["cwd"].as_str().map(str::to_owned),
        transcript: hook["transcript_path"].as_str().map(str::to_owned),
        ..About::default()
    }
}

fn about_child(hook: &Value, id: &str, root: &str) -> About {
    let from_rollout = rollout::about_child(Path::new(str_of(&hook["transcript_path"])), id, root);
    let role = label(&hook["agent_type"]).filter(|kind| !names::is_generic(kind));
    let About { model, cwd, .. } = about(hook);
    About { name: from_rollout.name.clone().or(role), model, cwd, ..from_rollout }
}

/// In Codex's first protocol for children, the spawn call's result names the child. So its parent
/// is known even without a rollout.
fn spawned_child(hook: &Value, parent: Option<&str>) -> Option<AgentFact> {
    let response = values::unpacked(&hook["tool_response"]);
    let child = response["agent_id"].as_str()?;
    let role = label(&hook["tool_input"]["agent_type"]).filter(|kind| !names::is_generic(kind));
    let about = About {
        name: role.or(label(&response["nickname"])),
        parent: Some(parent.map_or(Parent::Main, |id| Parent::Child(id.to_owned()))),
        spawned_by: label(&hook["tool_use_id"]),
        ..About::default()
    };
    Some((Some(child.to_owned()), Fact::Describe(about)))
}

/// No hook fires when a child that has ended takes up more work.
fn restarted_child(env: &Environment, hook: &Value, root: &str) -> Option<AgentFact> {
    let callers_rollout = Path::new(hook["transcript_path"].as_str()?);
    let target = str_of(&hook["tool_input"]["target"]);
    let ending = format!("/{target}");
    let (id, _) = rollout::contacts(callers_rollout)
        .filter(|(id, task_path)| {
            id == target || task_path == target || task_path.ends_with(&ending)
        })
        .last()?;
    if id == root {
        return None;
    }

    let sessions_folder = callers_rollout.ancestors().nth(4)?;
    let childs_rollout = rollout::find(sessions_folder, &id, None)?;
    if rollout::ended_within(env, &childs_rollout, STILL_FOLLOWED) {
        return None;
    }
    let about = rollout::about_child(&childs_rollout, &id, root);
    Some((Some(id), Fact::Start(about)))
}
