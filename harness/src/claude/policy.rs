//! The settings that keep Claude Code from running our hooks: the user's own, or an organisation's.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::Environment;
use crate::past::{list_folder, name_without};
use crate::settings::{self, Obstacle, WrittenAt, json};

const MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};
const BLOCKING_SETTINGS: [&str; 2] = ["allowManagedHooksOnly", "disableAllHooks"];

pub fn obstacle(env: &Environment, home: &Path, written_at: WrittenAt) -> Result<Option<Obstacle>> {
    for setting in BLOCKING_SETTINGS {
        if let Some(file) = file_that_sets(setting, home) {
            return Ok(Some(Obstacle {
                what: format!("your organisation's `{setting}` keeps our hooks from running"),
                fix: format!("Ask your administrator about that setting, in {}.", file.display()),
            }));
        }
    }
    settings::all_hooks_disabled(env, home, written_at)
}

/// The managed file that has the last word on a setting, if that turns it on.
fn file_that_sets(setting: &str, home: &Path) -> Option<PathBuf> {
    for file in managed_files(home).into_iter().rev() {
        // An ordinary user may not be allowed to read it.
        let settings = subagents_files::text::read(&file, json::value).unwrap_or_default();
        if let Some(is_on) = settings[setting].as_bool() {
            return is_on.then_some(file);
        }
    }
    None
}

/// A later file overrides an earlier one. The last is Claude Code's copy of the server's settings.
fn managed_files(home: &Path) -> Vec<PathBuf> {
    let folder = Path::new(MANAGED_FOLDER);
    let mut files = vec![folder.join("managed-settings.json")];
    let additions = list_folder(folder.join("managed-settings.d")).into_iter();
    files.extend(additions.filter(|file| name_without(file, ".json").is_some()));
    files.push(home.join("remote-settings.json"));
    files
}
