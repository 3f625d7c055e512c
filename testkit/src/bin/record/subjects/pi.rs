use testkit::harness::Harness;
use testkit::harness::pi::Pi;
use testkit::harness::pi_packages::PiWith;
use testkit::{Model, Sandbox};

use super::{Subject, extension};

pub const SUBJECTS: &[Subject] = &[Subject { name: "pi", prepare, keeps }];

fn keeps(path: &str) -> bool {
    path.contains("/sessions/") && !path.contains("/subagent-artifacts/")
}

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    Pi.prepare(sandbox, model);
    PiWith::link_packages(sandbox);
    extension(sandbox, "pi", "home/.pi/agent/extensions", tap);
    let example = include_str!("../../../../../examples/pi/countdown.ts");
    sandbox.write("home/.pi/agent/extensions/countdown.ts", example);
}
