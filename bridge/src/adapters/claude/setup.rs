//! Our hooks in Claude Code's settings.

use std::path::Path;

use anyhow::Result;

use crate::paths;
use crate::setup::edits::hooks::Hooks;
use crate::setup::edits::{self, json};
use crate::setup::{Integration, Obstacle, Part};

pub const INTEGRATION: Integration = Integration {
    home: || paths::from_env("CLAUDE_CONFIG_DIR").unwrap_or_else(|| paths::home().join(".claude")),
    parts,
    obstacle,
};

fn parts(home: &Path, bridge: &Path) -> Vec<Part> {
    // That one hook decides for itself whether it may wait for a person.
    let seconds = |event: &str| if event == "PermissionRequest" { 86_400 } else { 5 };
    vec![Part::entry(
        home.join("settings.json"),
        Hooks::new(bridge, "claude", super::EVENTS, seconds),
    )]
}

fn obstacle(home: &Path) -> Result<Option<Obstacle>> {
    let file = home.join("settings.json");
    let off = edits::inspect(&file, json::value)?["disableAllHooks"] == true;
    Ok(off.then(|| Obstacle::hooks_off("disableAllHooks", &file)))
}
