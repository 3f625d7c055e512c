use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::opencode::OpenCode;
use testkit::{Model, Sandbox};

use super::{Subject, extension};

pub const SUBJECTS: &[Subject] = &[
    Subject { name: "opencode", prepare: v1, keeps: |_| false },
    Subject { name: "opencode2", prepare: v2, keeps: |_| false },
];

fn v1(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    OpenCode::V1.prepare(sandbox, model);
    extension(sandbox, "opencode", "home/.config/opencode", tap);
    let plugins = json!({"plugin": ["./zellij-subagents/index.tsx"]});
    sandbox.write("home/.config/opencode/tui.json", plugins.to_string());
}

fn v2(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    OpenCode::V2.prepare(sandbox, model);
    extension(sandbox, "opencode", "home/.config/opencode/plugins", tap);
    // Version 2 would take version 1's `index.tsx` for a plugin of its server.
    let other = sandbox.path("home/.config/opencode/plugins/zellij-subagents/index.tsx");
    std::fs::remove_file(other).expect("the plugin for version 1");
}
