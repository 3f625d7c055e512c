//! Gemini CLI runs no hooks in a folder that its user does not trust.

use std::env;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::paths;
use crate::setup::Obstacle;
use crate::setup::edits::{self, json};

const VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";

/// For the current folder. One that has no rule yet is no obstacle: Gemini asks as it starts.
pub fn obstacle(home: &Path, settings: &Value) -> Result<Option<Obstacle>> {
    let Ok(here) = env::current_dir() else { return Ok(None) };
    let fix = match env::var(VARIABLE).as_deref() {
        Ok("true") => None,
        Ok("false") => Some(format!("Unset {VARIABLE}.")),
        _ if settings["security"]["folderTrust"]["enabled"] == false => None,
        _ => {
            let file = paths::from_env("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
            let rules =
                edits::inspect(&file.unwrap_or(home.join("trustedFolders.json")), json::value)?;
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
