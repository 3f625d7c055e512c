//! Grok CLI.

use serde_json::json;

use super::settings::{Purpose, Setting};
use super::{DUMMY_KEY, Dialog, Harness, Task};
use crate::{Model, Pty, Sandbox, Step, sandbox, wait};

pub struct Grok;

impl Harness for Grok {
    fn name(&self) -> &'static str {
        "grok"
    }

    fn prepare(&self, sandbox: &mut Sandbox, model: &Model) {
        sandbox::require("grok");
        sandbox.set("GROK_XAI_API_BASE_URL", model.url() + "/v1").set("XAI_API_KEY", DUMMY_KEY);
        sandbox.set("GROK_DISABLE_AUTOUPDATER", "1").set("GROK_TELEMETRY_ENABLED", "0");
    }

    fn settings(&self) -> &'static [Setting] {
        &[
            ("GROK_XAI_API_BASE_URL", Purpose::Endpoint),
            ("XAI_API_KEY", Purpose::Key),
            ("GROK_DISABLE_AUTOUPDATER", Purpose::Updates),
            ("GROK_TELEMETRY_ENABLED", Purpose::Telemetry),
        ]
    }

    fn wait_ready(&self, screen: &Pty, first: bool) {
        screen.wait_for("(high)");
        if first {
            // Grok asks before it starts a child.
            screen.attend(|screen| screen.contains("Yes, send once").then_some("2"));
        }
    }

    fn delegate(&self, tasks: &[Task]) -> Vec<Step> {
        let inputs =
            tasks.iter().map(|task| json!({"description": task.title, "prompt": task.prompt()}));
        vec![Step::calls("spawn_subagent", inputs)]
    }

    fn delegate_in_background(&self, task: Task) -> Vec<Step> {
        self.delegate(&[task])
    }

    fn work(&self) -> Step {
        Step::call("list_dir", json!({"target_directory": "."}))
    }

    fn dialog(&self) -> Dialog {
        let input = json!({"command": "env > made.txt", "description": "Make a file"});
        Dialog {
            step: Step::call("run_terminal_command", input),
            from_child: true,
            question: "Allow run_terminal_command: env > made.txt",
            shown: "Yes, proceed",
            keys: "2",
        }
    }

    /// Grok does this with no hook of ours installed too.
    fn turn_end_that_closes_dialogs(&self) -> Option<&'static str> {
        Some("Worked for")
    }

    fn interrupt(&self, screen: &Pty) {
        screen.send("\x03");
        screen.answer("Stop them?", "\r");
    }

    fn clear(&self, screen: &Pty) {
        screen.submit("/clear");
        wait::that("an empty conversation", || !screen.text().contains("Worked for"));
    }

    fn keeps_cleared(&self) -> bool {
        true
    }

    fn quit(&self, screen: &Pty) {
        screen.submit("/quit");
    }
}
