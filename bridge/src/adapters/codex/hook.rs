//! Codex's hook payloads, as facts.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use subagents_core::event::{About, Ending, Fact, Parent, Status, View};
use subagents_core::names;

use crate::adapters::facts::Facts;
use crate::adapters::values::{self, label, word};
use crate::adapters::{Hooked, records};
use crate::clock;

const FIELDS: &str = "hook_event_name session_id turn_id transcript_path cwd model permission_mode \
    source reason prompt agent_id agent_type agent_transcript_path tool_name tool_input tool_use_id \
    tool_response stop_hook_active last_assistant_message";

pub fn translate(json: &str) -> Result<Hooked> {
    let hook: Value = serde_json::from_str(json)?;
    let event = hook["hook_event_name"].as_str().context("`hook_event_name` is missing")?;
    let root = hook["session_id"].as_str().context("`session_id` is missing")?;
    let agent = hook["agent_id"].as_str().filter(|id| !id.is_empty());
    let (call, tool, input) =
        (word(&hook["tool_use_id"]), word(&hook["tool_name"]), &hook["tool_input"]);
    let mut facts = Facts::default();
    match (event, agent) {
        ("SessionStart", None) if hook["source"] == "compact" => facts.describe(None, about(&hook)),
        ("SessionStart", None) => {
            facts.tell(None, Fact::Start(about(&hook)));
            facts.tell(None, Fact::Status(Status::Idle));
        }
        ("SubagentStart", Some(_)) => facts.tell(agent, Fact::Start(about_child(&hook, root))),
        // A child that has ended can be given more to do.
        ("UserPromptSubmit", _) => {
            let activity = agent.and(values::headline(&hook["prompt"]));
            facts.tell(agent, Fact::Start(About { activity, ..about(&hook) }));
            facts.tell(agent, Fact::Status(Status::Running));
            facts.prompt(agent, &hook["prompt"]);
        }
        ("PreToolUse", _) => facts.tool_start(agent, call, short(tool), input),
        ("PostToolUse", _) => {
            facts.tool_end(agent, call, false, &hook["tool_response"]);
            spawned(&hook, agent, &mut facts);
        }
        ("PermissionRequest", _) => {
            facts.permission(agent, &clock::now().0.to_string(), short(tool), input);
        }
        ("Stop", None) => {
            facts.reply(None, &hook["last_assistant_message"]);
            facts.tell(None, Fact::Status(Status::Idle));
        }
        ("SubagentStop", Some(_)) => {
            facts.reply(agent, &hook["last_assistant_message"]);
            facts.end(agent, Ending::Done, &Value::Null);
        }
        ("Interrupt", None) => facts.tell(None, Fact::Interrupted),
        ("Interrupt", Some(_)) => facts.end(agent, Ending::Cancelled, &Value::Null),
        ("SessionEnd", None) => facts.end(None, Ending::Done, &Value::Null),
        _ => facts.ignore(event, &super::EVENTS.join(" ")),
    }
    let locate = matches!(event, "SessionStart" | "UserPromptSubmit");
    Ok(facts.hooked(root, locate, &hook, FIELDS))
}

/// Hooks run a tool's namespace and its name together.
fn short(tool: &str) -> &str {
    tool.trim_start_matches("multi_agent_v1")
}

fn about(hook: &Value) -> About {
    let [cwd, record] =
        ["cwd", "transcript_path"].map(|field| hook[field].as_str().map(str::to_owned));
    About { model: label(&hook["model"]), cwd, record, ..About::default() }
}

/// The first line of a child's rollout has its parent, and the nickname that Codex shows.
fn about_child(hook: &Value, root: &str) -> About {
    let first = records::lines(Path::new(word(&hook["transcript_path"])), 0).next();
    let meta = first
        .map(|(_, mut line)| line["payload"].take())
        .filter(|meta| meta["id"] == hook["agent_id"])
        .unwrap_or_default();
    let parent = |id: &str| if id == root { Parent::Main } else { Parent::Child(id.to_owned()) };
    About {
        name: label(&hook["agent_type"])
            .filter(|kind| !names::is_generic(kind))
            .or(label(&meta["agent_nickname"])),
        parent: meta["parent_thread_id"].as_str().map(parent),
        // Children run on after their parent's turn, even an interrupted one.
        background: Some(true),
        view: Some(View::Viewer),
        ..about(hook)
    }
}

/// The spawn call's result ties a child to its parent even where the rollout cannot be read.
fn spawned(hook: &Value, parent: Option<&str>, facts: &mut Facts) {
    if short(word(&hook["tool_name"])) != "spawn_agent" {
        return;
    }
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
