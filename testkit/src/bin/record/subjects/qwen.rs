use serde_json::Value;
use testkit::harness::Harness;
use testkit::harness::qwen::Qwen;
use testkit::{Model, Sandbox};

use super::{Subject, hooks};
use crate::tap::RECORDS;

pub const SUBJECTS: &[Subject] = &[Subject { name: "qwen", prepare, keeps }];

fn keeps(path: &str) -> bool {
    path.contains("/projects/")
        && [".jsonl", ".meta.json"].iter().any(|ending| path.ends_with(ending))
}

const EVENTS: &[&str] = &[
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "PermissionRequest",
    "Notification",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    Qwen::Background.prepare(sandbox, model);
    sandbox.set(RECORDS, ".qwen/projects");
    let file = "home/.qwen/settings.json";
    let mut settings: Value = serde_json::from_str(&sandbox.read(file)).expect("its settings");
    settings["hooks"] = hooks(EVENTS, tap).into();
    sandbox.write(file, settings.to_string());
}
