use testkit::harness::Harness;
use testkit::harness::hermes::Hermes;
use testkit::{Model, Sandbox};

use super::{Subject, extension};

pub const SUBJECTS: &[Subject] = &[Subject { name: "hermes", prepare, keeps: |_| false }];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    Hermes.prepare(sandbox, model);
    extension(sandbox, "hermes", "home/.hermes/plugins", tap);
    let file = "home/.hermes/config.yaml";
    sandbox.write(file, sandbox.read(file) + "plugins:\n  enabled: [zellij-subagents]\n");
}
