//! How each harness is made to report to the recorder, and which of its files are kept.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use testkit::{Model, Sandbox, harness};

pub struct Subject {
    name: &'static str,
    /// `tap` is a shell command that keeps the JSON on its stdin.
    pub prepare: fn(&mut Sandbox, &Model, tap: &str),
    /// Given a path below the sandbox's root.
    pub keeps: fn(&str) -> bool,
}

const SUBJECTS: [Subject; 1] = [Subject {
    name: "claude",
    prepare: claude,
    keeps: |path| path.starts_with("home/.claude/projects/"),
}];

pub fn named(name: &str) -> Result<&'static Subject> {
    let known = SUBJECTS.map(|subject| subject.name).join(", ");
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
