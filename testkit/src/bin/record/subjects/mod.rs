//! How each harness is made to report to the recorder, and which of its files are kept.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod grok;
mod hermes;
mod opencode;
mod pi;
mod qwen;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use testkit::sandbox::files_below;
use testkit::{Model, Sandbox};

pub struct Subject {
    name: &'static str,
    /// `tap` is a shell command that keeps the JSON on its stdin.
    pub prepare: fn(&mut Sandbox, &Model, tap: &str),
    /// Whether a file belongs in the capture, by its path below the sandbox's root.
    pub keeps: fn(&str) -> bool,
}

const SUBJECTS: &[&[Subject]] = &[
    claude::SUBJECTS,
    codex::SUBJECTS,
    copilot::SUBJECTS,
    gemini::SUBJECTS,
    grok::SUBJECTS,
    hermes::SUBJECTS,
    opencode::SUBJECTS,
    pi::SUBJECTS,
    qwen::SUBJECTS,
];

pub fn named(name: &str) -> Result<&'static Subject> {
    let mut subjects = SUBJECTS.iter().copied().flatten();
    let known = subjects.clone().map(|subject| subject.name).collect::<Vec<_>>().join(", ");
    subjects
        .find(|subject| subject.name == name)
        .with_context(|| format!("{name:?} cannot be recorded; these can: {known}"))
}

/// Settings in Claude Code's format that run the tap at each event.
fn hooks(events: &[&str], tap: &str) -> Map<String, Value> {
    let entry = json!([{"hooks": [{"type": "command", "command": tap}]}]);
    events.iter().map(|&event| (event.to_owned(), entry.clone())).collect()
}

/// Installs one of our own extensions, with the tap standing in for the bridge.
fn extension(sandbox: &mut Sandbox, harness: &str, parent: &str, tap: &str) {
    let bridge = sandbox.script("bridge", &format!("[ \"$1\" = hook ] || exec {tap}"));
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("../harness/src");
    for file in files_below(&sources.join(harness).join("extension")) {
        let source = fs::read_to_string(&file).expect("the extension's source");
        let name = file.file_name().unwrap_or_default().display();
        let installed = source.replace("@BRIDGE@", &bridge.display().to_string());
        sandbox.write(format!("{parent}/zellij-subagents/{name}"), installed);
    }
}
