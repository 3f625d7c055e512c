//! Our hooks in Claude Code's settings, and our mod.

use std::path::Path;

use anyhow::Result;

use crate::Environment;
use crate::settings::hooks::Hooks;
use crate::settings::{self, json};
use crate::settings::{Integration, Obstacle, Part};

pub const INTEGRATION: Integration = Integration {
    home: |env| env.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| env.home.join(".claude")),
    parts,
    obstacle,
};

fn parts(home: &Path, bridge: &Path) -> Vec<Part> {
    // That one hook decides for itself whether it may wait for a person.
    let seconds = |event: &str| if event == "PermissionRequest" { 86_400 } else { 5 };
    let hooks = Hooks::new(bridge, "claude", super::EVENTS, seconds);
    let files = [
        (".claude-plugin/plugin.json", include_str!("extension/plugin.json")),
        ("hooks/hooks.json", include_str!("extension/hooks.json")),
        ("hooks/register.ts", include_str!("extension/register.ts")),
        ("hooks/types.ts", include_str!("extension/types.ts")),
    ];
    let mut parts = vec![Part::entry(home.join("settings.json"), hooks)];
    parts.extend(Part::extension(&home.join("skills"), bridge, &files));
    parts
}

fn obstacle(_: &Environment, home: &Path, _: settings::WrittenAt) -> Result<Option<Obstacle>> {
    let file = home.join("settings.json");
    let off = settings::inspect(&file, json::value)?["disableAllHooks"] == true;
    Ok(off.then(|| Obstacle::hooks_off("disableAllHooks", &file)))
}
