//! A request for permission, and whether our hook may hold it for a person.

use std::path::Path;

use serde_json::Value;

use super::patch;
use crate::settings::hooks::Hooks;
use crate::settings::{self, json};
use crate::values::{self, items, str_of};
use crate::{Environment, Hold, OrderPoint, facts, transcripts};

pub fn request(env: &Environment, hook: &Value, tool: &str, input: &Value) -> OrderPoint {
    let body = match input["patch"].as_str().filter(|_| tool == "apply_patch") {
        Some(patch) => patch::as_diff(patch),
        None => values::arguments(input),
    };
    let may_wait = has_time(env) && is_for_a_person(Path::new(str_of(&hook["transcript_path"])));
    OrderPoint::Request {
        question: facts::permission(&env.unique_key(), tool, input),
        in_full: format!("Allow {tool}?\n{body}"),
        choices: Default::default(),
        hold: if may_wait { Hold::WhileUnfocused } else { Hold::No },
    }
}

/// A hook with a shorter time-out would be killed, and could not take its question back.
fn has_time(env: &Environment) -> bool {
    let file = settings::inspect(&super::home(env).join("hooks.json"), json::value);
    let file = file.unwrap_or_default();
    let mut hooks =
        items(&file["hooks"]["PermissionRequest"]).iter().flat_map(|it| items(&it["hooks"]));
    hooks.any(|it| {
        Hooks::is_ours(it, "codex") && it["timeout"].as_u64() >= Some(super::HOLD_SECONDS)
    })
}

/// The hook also runs for a request that Codex's automatic review is about to decide.
fn is_for_a_person(rollout: &Path) -> bool {
    let settings = transcripts::lines_with(rollout, &["approvals_reviewer"]);
    let reviewers =
        settings.filter_map(|it| Some(it["payload"]["approvals_reviewer"].as_str()? == "user"));
    reviewers.last().unwrap_or(true)
}
