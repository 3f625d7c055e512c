//! Qwen Code.

use serde_json::json;

use super::settings::{Purpose, Setting};
use super::{DUMMY_KEY, Dialog, Harness, Task};
use crate::{Model, Pty, Sandbox, Step, sandbox, wait};

/// In Qwen Code, the model chooses where a child runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Qwen {
    /// The default. Qwen Code has no dialog for such a child.
    Background,
    Foreground,
}

impl Harness for Qwen {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn prepare(&self, sandbox: &mut Sandbox, model: &Model) {
        sandbox::require("qwen");
        sandbox.set("OPENAI_BASE_URL", model.url() + "/v1").set("OPENAI_API_KEY", DUMMY_KEY);
        let settings = json!({
            "general": {"enableAutoUpdate": false},
            "privacy": {"usageStatisticsEnabled": false},
            "security": {"auth": {"selectedType": "openai"}},
        });
        sandbox.write("home/.qwen/settings.json", settings.to_string());
    }

    fn settings(&self) -> &'static [Setting] {
        &[
            ("OPENAI_BASE_URL", Purpose::Endpoint),
            ("OPENAI_API_KEY", Purpose::Key),
            (".qwen/settings.json:security.auth.selectedType", Purpose::Key),
            (".qwen/settings.json:general.enableAutoUpdate", Purpose::Updates),
            (".qwen/settings.json:privacy.usageStatisticsEnabled", Purpose::Telemetry),
        ]
    }

    fn wait_ready(&self, screen: &Pty, _first: bool) {
        screen.wait_for("Type your message");
        wait::that("Qwen Code to have loaded", || !screen.text().contains("Initializing"));
    }

    fn delegate(&self, tasks: &[Task]) -> Vec<Step> {
        let inputs = tasks.iter().map(|task| {
            let mut input = json!({"description": task.title, "prompt": task.prompt()});
            if *self == Self::Foreground {
                input["run_in_background"] = false.into();
            }
            input
        });
        vec![Step::calls("agent", inputs)]
    }

    fn delegate_in_background(&self, task: Task) -> Vec<Step> {
        Self::Background.delegate(&[task])
    }

    fn follow_up(&self, _ended: Task, more: Task) -> Vec<Step> {
        let message =
            json!({"task_id": "$found:<task-id>([a-z][\\w-]+)<", "message": more.prompt()});
        vec![Step::call("tool_call", json!({"name": "send_message", "arguments": message}))]
    }

    fn work(&self) -> Step {
        Step::call("glob", json!({"pattern": "*.md"}))
    }

    fn dialog(&self) -> Dialog {
        Dialog {
            step: Step::call("run_shell_command", json!({"command": "touch ../made.txt"})),
            from_child: *self == Self::Foreground,
            question: "Allow run_shell_command: touch ../made.txt",
            shown: "Yes, allow once",
            keys: "\r",
        }
    }

    fn children_outlive_interrupt(&self) -> bool {
        *self == Self::Background
    }

    fn clear(&self, screen: &Pty) {
        screen.submit("/clear");
        wait::that("an empty conversation", || !screen.text().contains("[[main]] Go"));
        screen.wait_still();
    }

    fn quit(&self, screen: &Pty) {
        screen.submit("/quit");
    }
}

/// A path in the project. Qwen Code's file tools take only absolute paths, so the mock model
/// finds the project's folder in the prompt.
pub fn path(relative: &str) -> String {
    format!("$found:working in the directory: ([\\w/]+)$+/{relative}")
}
