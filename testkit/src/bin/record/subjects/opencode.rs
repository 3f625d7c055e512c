use serde_json::json;
use testkit::{Model, Sandbox, harness};

use super::{Subject, extension};

pub const SUBJECTS: &[Subject] = &[Subject { name: "opencode", prepare, keeps: |_| false }];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    harness::opencode::prepare(sandbox, model);
    extension(sandbox, "opencode", "home/.config/opencode", tap);
    let plugins = json!({"plugin": ["./zellij-subagents/index.tsx"]});
    sandbox.write("home/.config/opencode/tui.json", plugins.to_string());
}
