//! Qwen Code. Hooks say what happens. Its files have the tokens, each child's label and parent, and
//! the endings for which no hook fires.

mod chats;
mod children;
mod hook;
mod past;

use std::path::{Path, PathBuf};

use serde_json::Value;
use subagents_files::Part;

use crate::Support::{NextCall, Yes};
use crate::edits::Claim;
use crate::settings::hooks::Hooks;
use crate::settings::{self, Installed, Integration};
use crate::{Abilities, Adapter, Environment, Observer, transcripts};

pub const ADAPTER: Adapter = Adapter {
    name: "qwen",
    title: "Qwen Code",
    tested: &["0.24.4"],
    programs: &["qwen", "qwen-code/cli"],
    variables: &["QWEN_CODE"],
    has_settings: true,
    abilities: Abilities { cancel: NextCall, ..Abilities::all(Yes) },
    unverified: &["forks, teams, workflows and children that another program runs"],
    write_nothing: &[
        "read_file",
        "glob",
        "grep_search",
        "list_directory",
        "web_fetch",
        "web_search",
        "agent",
        "list_agents",
        "send_message",
        "task_stop",
        "skill",
        "tool_search",
        "ask_user_question",
        "enter_plan_mode",
        "exit_plan_mode",
        "todo_write",
        "display_image",
        "zoom_image",
        "read_mcp_resource",
        "report_findings",
    ],
    own_controls: "Qwen Code's own dialog, or /tasks in its pane",
    resume: &["qwen", "--resume", "ID"],
    hook: Some(hook::translate),
    reply: Some(crate::hooks::reply::to_lifecycle_event),
    transcript: Some(|line| transcripts::entries(line, chats::bodies)),
    observer: Some(Observer { read: chats::observe, files: children::files }),
    integration: Some(Integration {
        adds: "hooks in its settings, to show and control its subagents",
        home,
        parts,
        obstacle: settings::all_hooks_disabled,
    }),
    importer: Some(past::IMPORTER),
    ..Adapter::DEFAULT
};

const EVENTS: &[&str] = &[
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
];
const SPAWN_TOOL: &str = "agent";

fn home(env: &Environment) -> PathBuf {
    folder(env, "QWEN_HOME").unwrap_or_else(|| env.home.join(".qwen"))
}

/// Qwen expands a leading `~` itself.
fn folder(env: &Environment, variable: &str) -> Option<PathBuf> {
    let path = env.path(variable)?;
    Some(path.strip_prefix("~").map_or(path.clone(), |rest| env.home.join(rest)))
}

/// The tools that write files. Undo, the viewer and the preview of a request all read this.
fn claims(tool: &str, input: &Value) -> Vec<Claim> {
    let path = &input["file_path"];
    Vec::from_iter(match tool {
        "write_file" => Claim::write(path, &input["content"]),
        "edit" => {
            Claim::replace(path, &input["old_string"], &input["new_string"], &input["replace_all"])
        }
        _ => None,
    })
}

fn parts(home: &Path, bridge: &Path, _: Installed) -> Vec<Part> {
    vec![Part::entry(home.join("settings.json"), Hooks::new(bridge, "qwen", EVENTS, timeout))]
}

/// Qwen takes 1000 or more for milliseconds, and less for seconds.
fn timeout(event: &str) -> u64 {
    // That hook decides for itself whether it may wait for a person.
    if event == "PermissionRequest" { 86_400_000 } else { 5 }
}
