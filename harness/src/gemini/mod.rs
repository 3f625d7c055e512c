//! Gemini CLI. Its hooks never name a child, so the children's transcripts say whose call is whose.

mod chats;
mod hook;
mod stream;
mod trust;

use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use subagents_core::event::About;

use crate::Support::No;
use crate::settings::hooks::Hooks;
use crate::settings::{self, json};
use crate::settings::{Integration, Obstacle, Part};
use crate::{Abilities, Adapter, Environment, Observer, facts, transcripts, values};

pub const ADAPTER: Adapter = Adapter {
    name: "gemini",
    title: "Gemini CLI",
    tested: &["0.72.0"],
    programs: &["gemini"],
    variables: &["GEMINI_CLI"],
    abilities: Abilities { nesting: No, ..Abilities::WATCH_ONLY },
    own_controls: "Gemini CLI's own dialog, or Esc in its pane",
    hook: Some(hook::translate),
    stream: Some(facts::boxed::<stream::Stream>),
    transcript: Some(|line| transcripts::entries(line, chats::bodies)),
    observer: Some(Observer { read: chats::observe, files: transcripts::own_file }),
    integration: Some(Integration { home, parts, obstacle }),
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
const SPAWN_TOOL: &str = "invoke_agent";
const WRITERS: &[&str] = &["replace", "write_file"];

/// From the call to `SPAWN_TOOL` that starts it.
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

fn parts(home: &Path, bridge: &Path) -> Vec<Part> {
    let milliseconds = |_: &str| 5000;
    vec![Part::entry(
        home.join("settings.json"),
        Hooks::new(bridge, "gemini", EVENTS, milliseconds),
    )]
}

fn obstacle(env: &Environment, home: &Path, _: settings::WrittenAt) -> Result<Option<Obstacle>> {
    let file = home.join("settings.json");
    let settings = settings::inspect(&file, json::value)?;
    if settings["hooksConfig"]["enabled"] == false {
        return Ok(Some(Obstacle::hooks_off("hooksConfig.enabled", &file)));
    }
    trust::obstacle(env, home, &settings)
}
