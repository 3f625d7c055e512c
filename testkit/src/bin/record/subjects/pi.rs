use testkit::harness::Harness;
use testkit::harness::pi::Pi;
use testkit::{Model, Sandbox};

use super::{Subject, extension};

pub const SUBJECTS: &[Subject] =
    &[Subject { name: "pi", prepare, keeps: |path| path.contains("/sessions/") }];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    Pi.prepare(sandbox, model);
    extension(sandbox, "pi", "home/.pi/agent/extensions", tap);
    let example = include_str!("../../../../../examples/pi/countdown.ts");
    sandbox.write("home/.pi/agent/extensions/countdown.ts", example);
}
