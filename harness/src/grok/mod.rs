//! Grok CLI. A child is a session of its own, whose hooks do not name its parent. The sessions'
//! files have the tokens, and say whose request for permission is open.

mod dialogs;
mod hook;
mod past;
mod sessions;
mod updates;
mod usage;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value, json};
use subagents_files::{NAME, Part};

use crate::Support::{NextCall, No, Yes};
use crate::edits::Claim;
use crate::settings::{self, Installed, Integration, Obstacle};
use crate::{Abilities, Adapter, Environment, Observer, transcripts};

pub const ADAPTER: Adapter = Adapter {
    name: "grok",
    title: "Grok CLI",
    tested: &["1.0.41"],
    programs: &["grok"],
    variables: &["GROK_SESSION_ID"],
    hook_variable: Some("GROK_HOOK_EVENT"),
    abilities: Abilities { nesting: No, answer: No, cancel: NextCall, ..Abilities::all(Yes) },
    unverified: &["workflows, its leader process, and children under a raised `max_depth`"],
    write_nothing: &[
        "read_file",
        "list_dir",
        "grep",
        "web_search",
        "web_fetch",
        "x_search",
        "search_tool",
        "spawn_subagent",
        "get_command_or_subagent_output",
        "wait_commands_or_subagents",
        "kill_command_or_subagent",
        "todo_write",
        "ask_user_question",
        "enter_plan_mode",
        "exit_plan_mode",
        "scheduler_list",
    ],
    own_controls: "Grok's own dialog, or the child's ✗ in its pane",
    resume: &["grok", "--resume", "ID"],
    hook: Some(hook::translate),
    reply: Some(crate::hooks::reply::to_lifecycle_event),
    // Grok cuts what a hook adds at 10,000 characters.
    steer_bytes: 8 << 10,
    transcript: Some(|line| transcripts::entries_dated(line, updates::time, updates::bodies)),
    observer: Some(Observer { read: updates::observe, files: sessions::files }),
    integration: Some(Integration {
        adds: "a file of hooks, to show and control its subagents",
        home,
        parts,
        obstacle,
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
    "PermissionDenied",
    "Notification",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "StopCancelled",
];

fn home(env: &Environment) -> PathBuf {
    env.path("GROK_HOME").unwrap_or_else(|| env.home.join(".grok"))
}

/// The tools that write files. Undo, the viewer and the preview of a request all read this.
fn claims(tool: &str, input: &Value) -> Vec<Claim> {
    let path = &input["file_path"];
    Vec::from_iter(match tool {
        "write" => Claim::write(path, &input["content"]),
        "search_replace" => {
            Claim::replace(path, &input["old_string"], &input["new_string"], &input["replace_all"])
        }
        _ => None,
    })
}

fn parts(home: &Path, bridge: &Path, _: Installed) -> Vec<Part> {
    let command = settings::hook_command(bridge, "grok");
    let hook = json!([{"hooks": [{"type": "command", "command": command, "timeout": 5}]}]);
    let hooks: Map<_, _> = EVENTS.iter().map(|event| (event.to_string(), hook.clone())).collect();
    let file = home.join("hooks/zellij-subagents.json");
    vec![Part::whole(file, format!("{:#}\n", json!({"hooks": hooks})))]
}

/// Grok lists in `disabled-hooks` the hooks that were turned off under `/hooks`.
fn obstacle(_: &Environment, home: &Path, _: settings::WrittenAt) -> Result<Option<Obstacle>> {
    let file = home.join("disabled-hooks");
    let is_off = subagents_files::text::read(&file, |text| Ok(text.contains(NAME)))?;
    Ok(is_off.then(|| Obstacle::hooks_off(NAME, &file)))
}
