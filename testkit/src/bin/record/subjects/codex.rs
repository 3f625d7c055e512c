use serde_json::json;
use testkit::harness::Harness;
use testkit::{Model, Sandbox, harness};

use super::{Subject, hooks};
use crate::tap::RECORDS;

pub const SUBJECTS: &[Subject] =
    &[Subject { name: "codex", prepare, keeps: |path| path.contains("/.codex/sessions/") }];

const EVENTS: &[&str] = &[
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "Interrupt",
];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    harness::codex::Codex.prepare(sandbox, model);
    sandbox.set(RECORDS, ".codex/sessions");
    sandbox.write("home/.codex/hooks.json", json!({"hooks": hooks(EVENTS, tap)}).to_string());
}
