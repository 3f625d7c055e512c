//! Gemini CLI. Its hooks never name a child, so the children's transcripts say whose call is whose.

mod calls;
mod chats;
mod children;
mod dialog;
mod hook;
mod past;
mod reply;
mod stream;
mod trust;

use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use subagents_core::event::About;
use subagents_files::Part;

use crate::Support::{NextCall, No, Yes};
use crate::settings::hooks::Hooks;
use crate::settings::{self, Installed, Integration, Obstacle, json};
use crate::{Abilities, Adapter, Environment, Observer, transcripts, values};

pub const ADAPTER: Adapter = Adapter {
    name: "gemini",
    title: "Gemini CLI",
    tested: &["0.72.0"],
    programs: &["gemini"],
    variables: &["GEMINI_CLI"],
    abilities: Abilities { nesting: No, answer: No, cancel: NextCall, ..Abilities::all(Yes) },
    write_nothing: &[
        "read_file",
        "read_many_files",
        "glob",
        "grep_search",
        "list_directory",
        "google_web_search",
        "web_fetch",
        "invoke_agent",
        "complete_task",
        "activate_skill",
        "ask_user",
        "enter_plan_mode",
        "exit_plan_mode",
        "update_topic",
        "write_todos",
        "list_background_processes",
        "read_background_output",
    ],
    own_controls: "Gemini CLI's own dialog, or Esc in its pane",
    resume: &["gemini", "--resume", "ID"],
    hook: Some(hook::translate),
    reply: Some(reply::to),
    stream: Some(|env| Box::new(stream::Stream::new(home(env)))),
    transcript: Some(|line| transcripts::entries(line, chats::bodies)),
    observer: Some(Observer { read: chats::observe, files: transcripts::own_file }),
    dialog: Some(dialog::look),
    integration: Some(Integration {
        adds: "hooks in its settings, to show and control its subagents",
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
    "BeforeAgent",
    "AfterAgent",
    "BeforeTool",
    "AfterTool",
    "Notification",
];
const HOOK_TIMEOUT_MILLIS: u64 = 5000;
const SPAWN_TOOL: &str = "invoke_agent";
/// A child cannot end but by this call.
const END_TOOL: &str = "complete_task";
const WRITERS: &[&str] = &["replace", "write_file"];

/// Describes a child by the call to `SPAWN_TOOL` that starts it.
fn about_child(call: String, input: &Value) -> About {
    About {
        name: values::label(&input["agent_name"]),
        activity: values::headline(&input["prompt"]),
        spawned_by: Some(call),
        ..About::default()
    }
}

fn home(env: &Environment) -> std::path::PathBuf {
    env.path("GEMINI_CLI_HOME").unwrap_or(env.home.into()).join(".gemini")
}

fn parts(home: &Path, bridge: &Path, _: Installed) -> Vec<Part> {
    let hooks = Hooks::new(bridge, "gemini", EVENTS, |_| HOOK_TIMEOUT_MILLIS);
    vec![Part::entry(home.join("settings.json"), hooks)]
}

fn obstacle(env: &Environment, home: &Path, _: settings::WrittenAt) -> Result<Option<Obstacle>> {
    let file = home.join("settings.json");
    let settings = subagents_files::text::read(&file, json::value)?;
    if settings["hooksConfig"]["enabled"] == false {
        return Ok(Some(Obstacle::hooks_off("hooksConfig.enabled", &file)));
    }
    trust::obstacle(env, home, &settings)
}
