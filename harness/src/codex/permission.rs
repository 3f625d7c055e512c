//! A request for permission, and whether our hook may hold it for a person.

use std::path::Path;

use serde_json::Value;

use super::{patch, setup};
use crate::settings::hooks::Hooks;
use crate::settings::json;
use crate::values::{self, items, str_of};
use crate::{Environment, Hold, OrderPoint, facts, transcripts};

/// None for a request that needs no person.
pub fn request(env: &Environment, hook: &Value, tool: &str, input: &Value) -> Option<OrderPoint> {
    if !is_for_a_person(Path::new(str_of(&hook["transcript_path"]))) {
        return None;
    }
    let body = match input["patch"].as_str() {
        Some(patch) if tool == "apply_patch" => patch::as_diff(patch),
        _ => values::arguments(input),
    };
    Some(OrderPoint::Request {
        question: facts::permission(&env.unique_key(), tool, input),
        in_full: format!("Allow {tool}?\n{body}"),
        choices: Default::default(),
        hold: if has_time(env) { Hold::WhileUnfocused } else { Hold::No },
    })
}

/// A hook with a shorter time-out would be killed, and could not take its question back.
fn has_time(env: &Environment) -> bool {
    let file = subagents_files::text::read(&super::home(env).join("hooks.json"), json::value);
    let file = file.unwrap_or_default();
    let groups = items(&file["hooks"]["PermissionRequest"]);
    groups.iter().flat_map(|group| items(&group["hooks"])).any(|hook| {
        Hooks::is_ours(hook, "codex") && hook["timeout"].as_u64() >= Some(setup::HOLD_SECONDS)
    })
}

/// The hook also runs for a request that Codex's automatic review is about to decide.
fn is_for_a_person(rollout: &Path) -> bool {
    let lines = transcripts::lines_with(rollout, &["approvals_reviewer"]);
    let latest = lines.filter(|line| line["payload"]["approvals_reviewer"].is_string()).last();
    latest.is_none_or(|line| line["payload"]["approvals_reviewer"] == "user")
}
