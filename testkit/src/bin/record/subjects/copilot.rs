use serde_json::{Map, json};
use testkit::harness::Harness;
use testkit::harness::copilot::Copilot;
use testkit::{Model, Sandbox};

use super::Subject;
use crate::tap::RECORDS;

pub const SUBJECTS: &[Subject] =
    &[Subject { name: "copilot", prepare, keeps: |path| path.ends_with("/events.jsonl") }];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    let events = "sessionStart sessionEnd userPromptSubmitted preToolUse postToolUse \
        postToolUseFailure permissionRequest notification subagentStart subagentStop agentStop";
    Copilot.prepare(sandbox, model);
    sandbox.set(RECORDS, ".copilot/session-state");
    let entry = |event: &str| (event.to_owned(), json!([{"type": "command", "bash": tap}]));
    let hooks: Map<_, _> = events.split_whitespace().map(entry).collect();
    sandbox.write(
        "home/.copilot/hooks/record.json",
        json!({"version": 1, "hooks": hooks}).to_string(),
    );
}
