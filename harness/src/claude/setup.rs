//! Our hooks in Claude Code's settings, and our mod.

use std::path::Path;

use subagents_files::Part;

use crate::settings::hooks::Hooks;
use crate::settings::{Installed, Integration, Version};

pub const INTEGRATION: Integration = Integration {
    adds: "hooks and, if supported, a mod, to show and control subagents",
    home: super::home,
    parts,
    obstacle: super::policy::obstacle,
};

/// The events that some versions lack, each with the oldest version that was seen to have it. An
/// event that Claude Code does not know makes it open a dialog at every start.
const NEWER_EVENTS: &[(&str, Version)] = &[
    ("PermissionRequest", Version::new(2, 0, 45)),
    ("SubagentStart", Version::new(2, 0, 45)),
    ("PostToolUseFailure", Version::new(2, 1, 77)),
    ("TeammateIdle", Version::new(2, 1, 77)),
    ("Elicitation", Version::new(2, 1, 77)),
    ("ElicitationResult", Version::new(2, 1, 77)),
    ("StopFailure", Version::new(2, 1, 78)),
    ("Interrupt", Version::new(2, 1, 341)),
];
/// The oldest version that was seen to have every event of the mod's.
const LOADS_MOD: Version = Version::new(2, 1, 334);
/// What a version that cannot be read is taken for: an old one, which has all but the latest events.
const ASSUMED: Version = Version::new(2, 1, 78);

fn parts(home: &Path, bridge: &Path, installed: Installed) -> Vec<Part> {
    let version = installed().unwrap_or(ASSUMED);
    let mut events = super::EVENTS.to_vec();
    for (event, first) in NEWER_EVENTS {
        if version < *first {
            events.retain(|known| known != event);
        }
    }
    let hooks = Hooks::new(bridge, "claude", &events, timeout_seconds);

    let files = [
        (".claude-plugin/plugin.json", include_str!("extension/plugin.json")),
        ("hooks/hooks.json", include_str!("extension/hooks.json")),
        ("hooks/register.ts", include_str!("extension/register.ts")),
        ("hooks/types.ts", include_str!("extension/types.ts")),
    ];
    let mut parts = vec![Part::entry(home.join("settings.json"), hooks)];
    for file in Part::extension(&home.join("skills"), bridge, &files) {
        parts.push(if version >= LOADS_MOD { file } else { file.absent() });
    }
    parts
}

fn timeout_seconds(event: &str) -> u64 {
    // That hook decides for itself whether it may wait for a person.
    if event == "PermissionRequest" { 86_400 } else { 5 }
}
