use serde_json::Value;
use testkit::harness::Harness;
use testkit::harness::gemini::Gemini;
use testkit::{Model, Sandbox};

use super::{Subject, hooks};
use crate::tap::RECORDS;

pub const SUBJECTS: &[Subject] =
    &[Subject { name: "gemini", prepare, keeps: |path| path.contains("/chats/") }];

const EVENTS: &[&str] = &[
    "SessionStart",
    "SessionEnd",
    "BeforeAgent",
    "AfterAgent",
    "BeforeTool",
    "AfterTool",
    "Notification",
];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    Gemini.prepare(sandbox, model);
    sandbox.set(RECORDS, ".gemini/tmp");
    let file = "home/.gemini/settings.json";
    let mut settings: Value = serde_json::from_str(&sandbox.read(file)).expect("its settings");
    settings["hooks"] = hooks(EVENTS, tap).into();
    sandbox.write(file, settings.to_string());
}
