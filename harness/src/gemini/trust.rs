//! Gemini CLI runs no hooks in a folder that its user does not trust.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::Environment;
use crate::settings::Obstacle;
use crate::settings::{self, json};

const VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";

/// For the current folder. One that has no rule yet is no obstacle: Gemini asks as it starts.
pub fn obstacle(env: &Environment, home: &Path, settings: &Value) -> Result<Option<Obstacle>> {
    let Ok(here) = std::env::current_dir() else { return Ok(None) };
    let fix = match (env.variable)(VARIABLE).as_ref().and_then(|value| value.to_str()) {
        Some("true") => None,
        Some("false") => Some(format!("Unset {VARIABLE}.")),
        _ if settings["security"]["folderTrust"]["enabled"] == false => None,
        _ => {
            let file = env.path("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
            let rules =
                settings::inspect(&file.unwrap_or(home.join("trustedFolders.json")), json::value)?;
            is_refused(&here, &rules).then(|| "Trust it with `/permissions` in Gemini CLI.".into())
        }
    };
    let what = format!("it runs no hooks in the untrusted folder {}", here.display());
    Ok(fix.map(|fix| Obstacle { what, fix }))
}

/// Of the rules that cover a folder, the one with the longest path decides.
fn is_refused(folder: &Path, rules: &Value) -> bool {
    let covers = |(path, level): &(&String, &Value)| {
        let path = Path::new(path);
        let top = path.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(path);
        top.canonicalize().is_ok_and(|top| folder.starts_with(top))
    };
    let rules = rules.as_object().into_iter().flatten().filter(covers);
    rules.max_by_key(|(path, _)| path.len()).is_some_and(|(_, level)| level == "DO_NOT_TRUST")
}
