//! What `setup` must write for a harness, as data.

pub mod hooks;
pub mod json;
pub mod yaml;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use semver::Version;
use subagents_core::Time;
use subagents_files::Part;

use crate::Environment;

/// How a harness is connected.
pub struct Integration {
    /// What `setup` adds and why, in at most 63 columns.
    pub adds: &'static str,
    /// The folder of the harness's settings.
    pub home: fn(&Environment) -> PathBuf,
    pub parts: fn(home: &Path, bridge: &Path, Installed) -> Vec<Part>,
    /// What in the harness's own settings keeps the parts from working, with its fix.
    pub obstacle: fn(&Environment, home: &Path, WrittenAt) -> Result<Option<Obstacle>>,
}

/// Returns the harness's version, if that can be found out. This may have to start the harness.
pub type Installed<'a> = &'a dyn Fn() -> Option<Version>;

/// When `setup` last wrote a file.
pub type WrittenAt<'a> = &'a dyn Fn(&Path) -> Option<Time>;

pub struct Obstacle {
    pub what: String,
    pub fix: String,
}

impl Obstacle {
    pub fn hooks_off(setting: &str, file: &Path) -> Self {
        Self {
            what: "its hooks are turned off".into(),
            fix: format!("Remove `{setting}` from {}.", file.display()),
        }
    }
}

/// An obstacle if the harness's `settings.json` turns off every hook with `disableAllHooks`.
pub(crate) fn all_hooks_disabled(
    _: &Environment,
    home: &Path,
    _: WrittenAt,
) -> Result<Option<Obstacle>> {
    let file = home.join("settings.json");
    let settings = subagents_files::text::read(&file, json::value)?;
    if settings["disableAllHooks"] == true {
        return Ok(Some(Obstacle::hooks_off("disableAllHooks", &file)));
    }
    Ok(None)
}

/// The shell command of a hook. Some harnesses block a tool when its hook fails, so a bridge
/// that is missing or has crashed must look like one with nothing to say.
pub fn hook_command(bridge: &Path, harness: &str) -> String {
    bridge_command(bridge, "hook", harness) + hooks::HARMLESS
}

pub fn bridge_command(bridge: &Path, command: &str, harness: &str) -> String {
    let bridge = bridge.to_string_lossy();
    let quoted = shlex::try_quote(&bridge).unwrap_or_default();
    format!("{quoted} {command} {harness}")
}
