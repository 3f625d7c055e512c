use serde_json::json;
use testkit::{Model, Sandbox, harness};

use super::{Subject, hooks};

pub const SUBJECTS: &[Subject] =
    &[Subject { name: "claude", prepare, keeps: |path| path.contains("/.claude/projects/") }];

fn prepare(sandbox: &mut Sandbox, model: &Model, tap: &str) {
    // Every event but the two `Worktree` ones, whose hooks replace what Claude Code would do, and
    // `PostToolBatch`, whose hook would slow every call.
    let events = "PreToolUse PostToolUse PostToolUseFailure Notification \
        UserPromptSubmit UserPromptExpansion SessionStart SessionEnd Stop StopFailure \
        Interrupt SubagentStart SubagentStop PreCompact PostCompact PreModelSwitch \
        PostModelSwitch PermissionRequest PermissionDenied Setup TeammateIdle \
        TaskCreated TaskCompleted Elicitation ElicitationResult ConfigChange \
        InstructionsLoaded CwdChanged FileChanged DirectoryAdded MessageDisplay \
        PreSkillShellCommand";
    harness::claude::prepare(sandbox, model);
    sandbox.write("home/.claude/settings.json", json!({"hooks": hooks(events, tap)}).to_string());
}
