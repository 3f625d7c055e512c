//! Copilot CLI.

use serde_json::{Value, json};

use super::settings::{Purpose, Setting};
use super::{DUMMY_KEY, Dialog, Harness, Task};
use crate::{Model, Pty, Sandbox, Step, sandbox, wait};

pub struct Copilot;

impl Harness for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn prepare(&self, sandbox: &mut Sandbox, model: &Model) {
        sandbox::require("copilot");
        sandbox.set("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", model.url()));
        sandbox.set("COPILOT_PROVIDER_API_KEY", DUMMY_KEY).set("COPILOT_MODEL", "claude-opus-5.5");
        sandbox.set("COPILOT_OFFLINE", "true").set("COPILOT_AUTO_UPDATE", "false");
        let config = json!({"trustedFolders": [sandbox.project()]});
        sandbox.write("home/.copilot/config.json", config.to_string());
    }

    fn settings(&self) -> &'static [Setting] {
        &[
            ("COPILOT_PROVIDER_BASE_URL", Purpose::Endpoint),
            // Copilot has no default model for an endpoint that is not GitHub's.
            ("COPILOT_MODEL", Purpose::Endpoint),
            ("COPILOT_PROVIDER_API_KEY", Purpose::Key),
            ("COPILOT_OFFLINE", Purpose::Telemetry),
            ("COPILOT_AUTO_UPDATE", Purpose::Updates),
            (".copilot/config.json:trustedFolders", Purpose::Trust),
        ]
    }

    fn wait_ready(&self, screen: &Pty, _first: bool) {
        screen.wait_for("commands");
    }

    fn delegate(&self, tasks: &[Task]) -> Vec<Step> {
        vec![Step::calls("task", tasks.iter().copied().map(input))]
    }

    fn delegate_in_background(&self, task: Task) -> Vec<Step> {
        let mut input = input(task);
        input["mode"] = "background".into();
        vec![Step::call("task", input)]
    }

    fn delegate_for_follow_up(&self, task: Task) -> Vec<Step> {
        self.delegate_in_background(task)
    }

    fn follow_up(&self, _ended: Task, more: Task) -> Vec<Step> {
        let child = "$found:agent_id: ([0-9a-f-]{36})";
        vec![Step::call("write_agent", json!({"agent_id": child, "message": more.prompt()}))]
    }

    fn work(&self) -> Step {
        Step::call("bash", json!({"command": "echo hello", "description": "Say hello"}))
    }

    fn dialog(&self) -> Dialog {
        let step =
            Step::call("bash", json!({"command": "touch made.txt", "description": "Make it"}));
        Dialog {
            step,
            from_child: true,
            question: "touch made.txt",
            shown: "Do you want to",
            keys: "1",
        }
    }

    fn interrupt(&self, screen: &Pty) {
        screen.send("\x1b");
        screen.wait_for("esc again");
        screen.send("\x1b");
    }

    fn children_outlive_interrupt(&self) -> bool {
        true
    }

    fn clear(&self, screen: &Pty) {
        screen.submit("/clear");
        wait::that("an empty conversation", || !screen.text().contains("[[main]] Go"));
    }

    fn quit(&self, screen: &Pty) {
        screen.submit("/exit");
    }
}

fn input(task: Task) -> Value {
    json!({
        "agent_type": "general-purpose", "name": task.conversation, "description": task.title,
        "prompt": task.prompt(),
    })
}
