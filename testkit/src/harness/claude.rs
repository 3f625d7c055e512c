//! Claude Code.

use serde_json::{Value, json};

use super::settings::{Purpose, Setting};
use super::{DUMMY_KEY, Dialog, Harness, Task};
use crate::{Model, Pty, Sandbox, Step, sandbox, wait};

/// On the screen once Claude Code takes a prompt.
pub const READY: &str = "mode on";

pub struct Claude;

impl Harness for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn prepare(&self, sandbox: &mut Sandbox, model: &Model) {
        prepare(sandbox, model);
    }

    fn settings(&self) -> &'static [Setting] {
        &[
            ("ANTHROPIC_BASE_URL", Purpose::Endpoint),
            ("ANTHROPIC_API_KEY", Purpose::Key),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", Purpose::Telemetry),
            ("DISABLE_AUTOUPDATER", Purpose::Updates),
            ("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", Purpose::Updates),
            (".claude.json:hasCompletedOnboarding", Purpose::FirstRun),
            (".claude.json:theme", Purpose::FirstRun),
            (".claude.json:customApiKeyResponses.*", Purpose::Key),
            (".claude.json:projects.*.hasTrustDialogAccepted", Purpose::Trust),
        ]
    }

    fn wait_ready(&self, screen: &Pty, first: bool) {
        screen.wait_for(READY);
        if first {
            screen.attend(approve_delegation);
        }
    }

    fn delegate(&self, tasks: &[Task]) -> Vec<Step> {
        let inputs =
            tasks.iter().map(|task| json!({"description": task.title, "prompt": task.prompt()}));
        vec![Step::calls("Agent", inputs)]
    }

    fn delegate_in_background(&self, task: Task) -> Vec<Step> {
        self.delegate(&[task])
    }

    fn follow_up(&self, _ended: Task, more: Task) -> Vec<Step> {
        let to = "$found:agentId: (a[0-9a-f]+)";
        let input = json!({"to": to, "summary": "More", "message": more.prompt()});
        vec![Step::call("SendMessage", input)]
    }

    fn work(&self) -> Step {
        Step::call("Bash", json!({"command": "echo hello"}))
    }

    fn finish(&self, text: &str) -> Step {
        Step::call("SubagentHandback", json!({"message": text}))
    }

    fn dialog(&self) -> Dialog {
        Dialog {
            step: Step::call("Bash", json!({"command": "touch ../made.txt"})),
            from_child: true,
            question: "Allow Bash: touch ../made.txt",
            shown: "Do you want to proceed?",
            keys: "\x1b[B\r",
        }
    }

    fn children_outlive_interrupt(&self) -> bool {
        true
    }

    fn clear(&self, screen: &Pty) {
        screen.submit("/clear");
        wait::that("an empty conversation", || !screen.text().contains("[[main]]"));
    }

    fn quit(&self, screen: &Pty) {
        screen.submit("/exit");
    }
}

/// The keys that say yes when Claude Code asks whether to start a child or send it a message.
///
/// The check of the default permission mode runs on the vendor's server. Without that server,
/// Claude Code asks the person instead.
pub fn approve_delegation(screen: &str) -> Option<&'static str> {
    if screen.to_lowercase().contains("enter to stay in auto mode") {
        return Some("\r");
    }
    let (above, choices) = screen.split_once("so this one needs your")?;
    let is_delegation = above.contains(" Tool use");
    if !is_delegation {
        return None;
    }
    Some(if choices.contains("❯ Yes") { "\r" } else { "\x1b[B" })
}

/// After this, `claude` in the sandbox starts at its prompt. No `settings.json` is written.
pub fn prepare(sandbox: &mut Sandbox, model: &Model) {
    sandbox::require("claude");
    sandbox.set("ANTHROPIC_BASE_URL", model.url()).set("ANTHROPIC_API_KEY", DUMMY_KEY);
    sandbox.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1").set("DISABLE_AUTOUPDATER", "1");
    sandbox.set("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
    let project = sandbox.project().display().to_string();
    let state = json!({
        "hasCompletedOnboarding": true,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [&DUMMY_KEY[DUMMY_KEY.len() - 20..]], "rejected": []},
        "projects": {project: {"hasTrustDialogAccepted": true}},
    });
    sandbox.write("home/.claude.json", state.to_string());
}

/// Not a default: in the terminal, a child otherwise always runs in the background.
pub fn prepare_with_foreground_children(sandbox: &mut Sandbox, model: &Model) {
    prepare(sandbox, model);
    sandbox.set("CLAUDE_CODE_FORK_SUBAGENT", "0");
}

/// Whether a parent waits for its child, or goes on working beside it.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Foreground,
    Background,
}

/// The input of an `Agent` call whose child follows the script's `conversation`.
pub fn child(description: &str, conversation: &str, mode: Mode) -> Value {
    json!({
        "description": description, "prompt": format!("[[{conversation}]] {description}"),
        "subagent_type": "general-purpose", "run_in_background": mode == Mode::Background,
    })
}
