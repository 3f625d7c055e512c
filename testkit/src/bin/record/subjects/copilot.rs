use serde_json::{Map, json};
use testkit::harness::Harness;
use testkit::harness::copilot::Copilot;
use testkit::{Model, Sandbox};

use super::Subject;
use crate::tap::RECORDS;

pub const SUBJECTS: &[Subject] =
    &[Subject { name: "copilot", prepare, keeps: |path| path.ends_with("/events.jsonl") }];

const EVENTS: &[&str] = &[
    "sessionStart",
    "sessionEnd",
    "userPromptSubmitted",
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "permissionRequest",
    "notification",
    "subagentStart",
    "subagentStop",
    "agentStop",
];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    Copilot.prepare(sandbox, model);
    sandbox.set(RECORDS, ".copilot/session-state");
    let entry = json!([{"type": "command", "bash": tap}]);
    let hooks: Map<_, _> = EVENTS.iter().map(|&event| (event.to_owned(), entry.clone())).collect();
    sandbox.write(
        "home/.copilot/hooks/record.json",
        json!({"version": 1, "hooks": hooks}).to_string(),
    );
}
