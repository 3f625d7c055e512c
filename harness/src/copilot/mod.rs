//! Copilot CLI: hooks say what happens. Its event log, which it writes late, has the tokens.

mod events;
mod hook;

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, json};

use crate::settings::{self, json};
use crate::settings::{Integration, Obstacle, Part};
use crate::{Abilities, Adapter, Environment, Observer, facts, transcripts};

pub const ADAPTER: Adapter = Adapter {
    name: "copilot",
    title: "Copilot CLI",
    tested: &["1.0.102"],
    programs: &["copilot"],
    abilities: Abilities::WATCH_ONLY,
    own_controls: "Copilot's own dialog, or /tasks in its pane",
    hook: Some(hook::translate),
    stream: Some(facts::boxed::<events::Stream>),
    observer: Some(Observer { read: events::observe, files: transcripts::own_file }),
    integration: Some(Integration { home, parts, obstacle }),
    ..Adapter::DEFAULT
};

const EVENTS: [&str; 10] = [
    "sessionStart",
    "sessionEnd",
    "userPromptSubmitted",
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "notification",
    "subagentStart",
    "subagentStop",
    "agentStop",
];
/// The key of the one dialog that can be open.
const DIALOG: &str = "dialog";
const WRITERS: &[&str] = &["create", "edit"];

fn home(env: &Environment) -> std::path::PathBuf {
    env.path("COPILOT_HOME").unwrap_or_else(|| env.home.join(".copilot"))
}

fn parts(home: &Path, bridge: &Path) -> Vec<Part> {
    let hook = json!([{"type": "command", "bash": settings::hook_command(bridge, "copilot"), "timeoutSec": 5}]);
    let hooks: Map<_, _> = EVENTS.iter().map(|event| (event.to_string(), hook.clone())).collect();
    vec![Part::whole(
        home.join("hooks/zellij-subagents.json"),
        format!("{:#}\n", json!({"version": 1, "hooks": hooks})),
    )]
}

fn obstacle(_: &Environment, home: &Path, _: settings::WrittenAt) -> Result<Option<Obstacle>> {
    let file = home.join("settings.json");
    let off = settings::inspect(&file, json::value)?["disableAllHooks"] == true;
    Ok(off.then(|| Obstacle::hooks_off("disableAllHooks", &file)))
}
