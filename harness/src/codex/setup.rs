//! Our hooks in Codex's settings, and whether the user has trusted them.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use subagents_core::Time;
use subagents_files::Part;

use crate::Environment;
use crate::settings::hooks::Hooks;
use crate::settings::{self, Installed, Integration, Obstacle, json};
use crate::values::items;

pub const INTEGRATION: Integration = Integration {
    adds: "hooks for you to trust, to show and control its subagents",
    home: super::home,
    parts,
    obstacle,
};

pub const EVENTS: &[&str] = &[
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PermissionRequest",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "Interrupt",
];

/// The time-out of the one hook that may wait for a person.
pub const HOLD_SECONDS: u64 = 86_400;

fn parts(home: &Path, bridge: &Path, _: Installed) -> Vec<Part> {
    let hooks = Hooks::new(bridge, "codex", EVENTS, timeout_seconds).keeping_places();
    vec![Part::entry(home.join("hooks.json"), hooks)]
}

fn timeout_seconds(event: &str) -> u64 {
    if event == "PermissionRequest" { HOLD_SECONDS } else { 3 }
}

/// Trust is the user's to give: we only read whether they have.
fn obstacle(
    _: &Environment,
    home: &Path,
    written_at: settings::WrittenAt,
) -> Result<Option<Obstacle>> {
    let config_file = home.join("config.toml");
    let hooks_file = home.join("hooks.json");
    let config: Value =
        subagents_files::text::read(&config_file, |text| Ok(toml::from_str(text)?))?;
    if config["features"]["hooks"] == false {
        return Ok(Some(Obstacle::hooks_off("features.hooks", &config_file)));
    }
    let hooks = subagents_files::text::read(&hooks_file, json::value)?;

    // Trust is in a hook's exact text, so a later change by `setup` has undone it.
    let written = written_at(&hooks_file);
    let trusted = config_file.metadata().and_then(|file| file.modified()).ok();
    let is_current = trusted.map(Time::from_system) >= written;
    if is_current && our_places(&hooks).iter().all(|place| is_trusted(&config, place)) {
        return Ok(None);
    }
    Ok(Some(Obstacle {
        what: "its hooks are not trusted yet, so they do not run".into(),
        fix: "Start Codex, open /hooks, and trust the zellij-subagents hooks.".into(),
    }))
}

/// Where each of our hooks is, as `hooks.json:pretooluse:GROUP:HOOK`.
fn our_places(hooks: &Value) -> Vec<String> {
    let mut places = Vec::new();
    for event in EVENTS {
        for (group, entries) in items(&hooks["hooks"][event]).iter().enumerate() {
            let mut listed = items(&entries["hooks"]).iter();
            if let Some(hook) = listed.position(|hook| Hooks::is_ours(hook, "codex")) {
                places.push(format!("hooks.json:{}:{group}:{hook}", event.to_lowercase()));
            }
        }
    }
    places
}

fn is_trusted(config: &Value, place: &str) -> bool {
    let Some(states) = config["hooks"]["state"].as_object() else { return false };
    // The keys are `PATH/hooks.json:pre_tool_use:GROUP:HOOK`.
    states.iter().any(|(key, state)| {
        key.replace('_', "").ends_with(place)
            && state["trusted_hash"].is_string()
            && state["enabled"] != false
    })
}
