use testkit::{Model, Sandbox, harness};

use super::{Subject, extension};

pub const SUBJECTS: &[Subject] =
    &[Subject { name: "pi", prepare, keeps: |path| path.contains("/subagents/") }];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    harness::pi::prepare(sandbox, model);
    extension(sandbox, "pi", "home/.pi/agent/extensions", tap);
    let example = include_str!("../../../../../examples/pi/countdown.ts");
    sandbox.write("home/.pi/agent/extensions/countdown.ts", example);
}
