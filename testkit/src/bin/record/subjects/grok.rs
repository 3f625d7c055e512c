use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::grok::Grok;
use testkit::{Model, Sandbox};

use super::{Subject, hooks};
use crate::tap::RECORDS;

pub const SUBJECTS: &[Subject] = &[Subject { name: "grok", prepare, keeps }];

fn keeps(path: &str) -> bool {
    let files = ["/updates.jsonl", "/events.jsonl", "/summary.json", "/meta.json"];
    path.contains("/sessions/") && files.iter().any(|file| path.ends_with(file))
}

const EVENTS: &[&str] = &[
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionDenied",
    "Notification",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "StopCancelled",
];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    Grok.prepare(sandbox, model);
    sandbox.set(RECORDS, ".grok/sessions");
    sandbox.write("home/.grok/hooks/tap.json", json!({"hooks": hooks(EVENTS, tap)}).to_string());
}
