//! Claude Code.

use serde_json::{Value, json};

use super::DUMMY_KEY;
use crate::{Model, Sandbox, sandbox};

/// On the screen once it takes a prompt.
pub const READY: &str = "mode on";

/// After this, `claude` in the sandbox starts at its prompt. It writes no `settings.json`.
pub fn prepare(sandbox: &mut Sandbox, model: &Model) {
    sandbox::require("claude");
    sandbox.set("ANTHROPIC_BASE_URL", model.url()).set("ANTHROPIC_API_KEY", DUMMY_KEY);
    sandbox.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").set("DISABLE_AUTOUPDATER", "1");
    sandbox.set("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
    sandbox.set("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false");
    // Otherwise the interactive UI ignores `run_in_background` and backgrounds every child.
    sandbox.set("CLAUDE_CODE_FORK_SUBAGENT", "0");
    let project = sandbox.project().display().to_string();
    let state = json!({
        "hasCompletedOnboarding": true,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [&DUMMY_KEY[DUMMY_KEY.len() - 20..]], "rejected": []},
        "projects": {project: {"hasTrustDialogAccepted": true}},
    });
    sandbox.write("home/.claude.json", state.to_string());
}

/// The input of an `Agent` call whose child follows the script's `conversation`.
pub fn child(description: &str, conversation: &str, background: bool) -> Value {
    json!({
        "description": description, "prompt": format!("[[{conversation}]] {description}"),
        "subagent_type": "general-purpose", "run_in_background": background,
    })
}
