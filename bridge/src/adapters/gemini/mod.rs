//! Gemini CLI. Its hooks never name a child, so the children's records say whose call is whose.

mod chats;
mod hook;
mod stream;
mod trust;

use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use subagents_core::event::About;

use super::Support::No;
use super::{Abilities, Adapter, Observer, facts, records, values};
use crate::paths;
use crate::setup::edits::hooks::Hooks;
use crate::setup::edits::{self, json};
use crate::setup::{Integration, Obstacle, Part};

pub const ADAPTER: Adapter = Adapter {
    name: "gemini",
    title: "Gemini CLI",
    tested: &["0.72.0"],
    programs: &["gemini"],
    abilities: Abilities { nesting: No, ..Abilities::WATCH_ONLY },
    own_controls: "Gemini CLI's own dialog, or Esc in its pane",
    hook: Some(hook::translate),
    stream: Some(facts::boxed::<stream::Stream>),
    transcript: Some(|line| records::entries(line, chats::bodies)),
    observer: Some(Observer { read: chats::observe, files: records::own_record }),
    integration: Some(Integration { home, parts, obstacle }),
    ..Adapter::PLAIN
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

fn home() -> std::path::PathBuf {
    paths::from_env("GEMINI_CLI_HOME").unwrap_or_else(paths::home).join(".gemini")
}

fn parts(home: &Path, bridge: &Path) -> Vec<Part> {
    let milliseconds = |_: &str| 5000;
    vec![Part::entry(
        home.join("settings.json"),
        Hooks::new(bridge, "gemini", EVENTS, milliseconds),
    )]
}

fn obstacle(home: &Path) -> Result<Option<Obstacle>> {
    let file = home.join("settings.json");
    let settings = edits::inspect(&file, json::value)?;
    if settings["hooksConfig"]["enabled"] == false {
        return Ok(Some(Obstacle::hooks_off("hooksConfig.enabled", &file)));
    }
    trust::obstacle(home, &settings)
}
