//! How each harness is made to report to the recorder, and which of its files are kept.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use testkit::sandbox::files_below;
use testkit::{Model, Sandbox, harness};

use crate::tap::RECORDS;

pub struct Subject {
    name: &'static str,
    /// `tap` is a shell command that keeps the JSON on its stdin.
    pub prepare: fn(&mut Sandbox, &Model, tap: &str),
    /// Given a path below the sandbox's root.
    pub keeps: fn(&str) -> bool,
}

const SUBJECTS: &[Subject] = &[
    Subject { name: "claude", prepare: claude, keeps: |path| path.contains("/.claude/projects/") },
    Subject { name: "codex", prepare: codex, keeps: |path| path.contains("/.codex/sessions/") },
    Subject { name: "copilot", prepare: copilot, keeps: |path| path.ends_with("/events.jsonl") },
    Subject { name: "gemini", prepare: gemini, keeps: |path| path.contains("/chats/") },
    Subject { name: "hermes", prepare: hermes, keeps: |_| false },
    Subject { name: "opencode", prepare: opencode, keeps: |_| false },
    Subject { name: "pi", prepare: pi, keeps: |path| path.contains("/subagents/") },
];

pub fn named(name: &str) -> Result<&'static Subject> {
    let known = SUBJECTS.iter().map(|subject| subject.name).collect::<Vec<_>>().join(", ");
    (SUBJECTS.iter().find(|subject| subject.name == name))
        .with_context(|| format!("{name:?} cannot be recorded; these can: {known}"))
}

fn hooks(events: &str, tap: &str) -> Map<String, Value> {
    let entry = json!([{"hooks": [{"type": "command", "command": tap}]}]);
    events.split_whitespace().map(|event| (event.to_owned(), entry.clone())).collect()
}

fn claude(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    // Every event but the two `Worktree` ones, whose hooks replace what Claude Code would do.
    let events = "PreToolUse PostToolUse PostToolUseFailure PostToolBatch Notification \
        UserPromptSubmit UserPromptExpansion SessionStart SessionEnd Stop StopFailure \
        Interrupt SubagentStart SubagentStop PreCompact PostCompact PreModelSwitch \
        PostModelSwitch PermissionRequest PermissionDenied Setup TeammateIdle \
        TaskCreated TaskCompleted Elicitation ElicitationResult ConfigChange \
        InstructionsLoaded CwdChanged FileChanged DirectoryAdded MessageDisplay \
        PreSkillShellCommand";
    harness::claude::prepare(sandbox, model);
    sandbox.write("home/.claude/settings.json", json!({"hooks": hooks(events, tap)}).to_string());
}

fn codex(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    let events = "SessionStart SessionEnd UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure \
        PermissionRequest SubagentStart SubagentStop Stop StopFailure Interrupt";
    harness::codex::prepare(sandbox, model);
    sandbox.set(RECORDS, ".codex/sessions");
    sandbox.write("home/.codex/hooks.json", json!({"hooks": hooks(events, tap)}).to_string());
}

fn copilot(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    let events = "sessionStart sessionEnd userPromptSubmitted preToolUse postToolUse \
        postToolUseFailure notification subagentStart subagentStop agentStop";
    harness::copilot::prepare(sandbox, model);
    sandbox.set(RECORDS, ".copilot/session-state");
    let entry = |event: &str| (event.to_owned(), json!([{"type": "command", "bash": tap}]));
    let hooks: Map<_, _> = events.split_whitespace().map(entry).collect();
    sandbox.write(
        "home/.copilot/hooks/record.json",
        json!({"version": 1, "hooks": hooks}).to_string(),
    );
}

fn gemini(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    let events = "SessionStart SessionEnd BeforeAgent AfterAgent BeforeTool AfterTool Notification";
    harness::gemini::prepare(sandbox, model);
    sandbox.set(RECORDS, ".gemini/tmp");
    let file = "home/.gemini/settings.json";
    let mut settings: Value = serde_json::from_str(&sandbox.read(file)).expect("its settings");
    settings["hooks"] = hooks(events, tap).into();
    sandbox.write(file, settings.to_string());
}

/// Installs one of our own extensions, with the tap standing in for the bridge.
fn extension(sandbox: &mut Sandbox, harness: &str, parent: &str, tap: &str) {
    let bridge = sandbox.script("bridge", &format!("exec {tap}"));
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("../bridge/extensions");
    for file in files_below(&sources.join(harness)) {
        let source = fs::read_to_string(&file).expect("the extension's source");
        let name = file.file_name().unwrap_or_default().display();
        let installed = source.replace("@BRIDGE@", &bridge.display().to_string());
        sandbox.write(format!("{parent}/zellij-subagents/{name}"), installed);
    }
}

fn hermes(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    harness::hermes::prepare(sandbox, model);
    extension(sandbox, "hermes", "home/.hermes/plugins", tap);
    let file = "home/.hermes/config.yaml";
    sandbox.write(file, sandbox.read(file) + "plugins:\n  enabled: [zellij-subagents]\n");
}

fn opencode(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    harness::opencode::prepare(sandbox, model);
    extension(sandbox, "opencode", "home/.config/opencode", tap);
    let plugins = json!({"plugin": ["./zellij-subagents/index.tsx"]});
    sandbox.write("home/.config/opencode/tui.json", plugins.to_string());
}

fn pi(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    harness::pi::prepare(sandbox, model);
    extension(sandbox, "pi", "home/.pi/agent/extensions", tap);
    let example = include_str!("../../../../examples/pi/countdown.ts");
    sandbox.write("home/.pi/agent/extensions/countdown.ts", example);
}
