//! Gemini CLI runs no hooks in a folder that its user does not trust.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::Environment;
use crate::settings::{Obstacle, json};

const VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";

/// An obstacle if Gemini distrusts the current folder. A folder that has no rule yet is no
/// obstacle: Gemini asks as it starts.
pub fn obstacle(env: &Environment, home: &Path, settings: &Value) -> Result<Option<Obstacle>> {
    let Ok(here) = std::env::current_dir() else { return Ok(None) };
    let fix = match (env.variable)(VARIABLE).as_ref().and_then(|value| value.to_str()) {
        Some("true") => return Ok(None),
        Some("false") => format!("Unset {VARIABLE}."),
        _ if settings["security"]["folderTrust"]["enabled"] == false => return Ok(None),
        _ => {
            let file = env.path("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
            let rules = subagents_files::text::read(
                &file.unwrap_or(home.join("trustedFolders.json")),
                json::value,
            )?;
            if !is_refused(&here, &rules) {
                return Ok(None);
            }
            "Trust it with `/permissions` in Gemini CLI.".to_owned()
        }
    };
    let what = format!("it runs no hooks in the untrusted folder {}", here.display());
    Ok(Some(Obstacle { what, fix }))
}

/// Of the rules that cover a folder, the one with the longest path decides.
fn is_refused(folder: &Path, rules: &Value) -> bool {
    let Some(rules) = rules.as_object() else { return false };
    let covering = rules.iter().filter(|(path, level)| covers(Path::new(path), level, folder));
    covering.max_by_key(|(path, _)| path.len()).is_some_and(|(_, level)| level == "DO_NOT_TRUST")
}

fn covers(rule: &Path, level: &Value, folder: &Path) -> bool {
    let top = if level == "TRUST_PARENT" { rule.parent().unwrap_or(rule) } else { rule };
    top.canonicalize().is_ok_and(|top| folder.starts_with(top))
}
