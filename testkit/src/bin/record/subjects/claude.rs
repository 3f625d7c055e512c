use serde_json::json;
use testkit::{Model, Sandbox, harness};

use super::{Subject, hooks};

pub const SUBJECTS: &[Subject] =
    &[Subject { name: "claude", prepare, keeps: |path| path.contains("/.claude/projects/") }];

/// Every event but the two `Worktree` ones, whose hooks replace what Claude Code would do, and
/// `PostToolBatch`, whose hook would slow every call.
const EVENTS: &[&str] = &[
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "Notification",
    "UserPromptSubmit",
    "UserPromptExpansion",
    "SessionStart",
    "SessionEnd",
    "Stop",
    "StopFailure",
    "Interrupt",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "PreModelSwitch",
    "PostModelSwitch",
    "PermissionRequest",
    "PermissionDenied",
    "Setup",
    "TeammateIdle",
    "TaskCreated",
    "TaskCompleted",
    "Elicitation",
    "ElicitationResult",
    "ConfigChange",
    "InstructionsLoaded",
    "CwdChanged",
    "FileChanged",
    "DirectoryAdded",
    "MessageDisplay",
    "PreSkillShellCommand",
];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    harness::claude::prepare(sandbox, model);
    sandbox.write("home/.claude/settings.json", json!({"hooks": hooks(EVENTS, tap)}).to_string());
}
