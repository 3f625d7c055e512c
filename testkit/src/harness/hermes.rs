//! Hermes.

use serde_json::{Value, json};

use super::settings::{Purpose, Setting};
use super::{DUMMY_KEY, Dialog, Harness, Task};
use crate::{Model, Pty, Sandbox, Step, sandbox};

pub const CONFIG: &str = "home/.hermes/config.yaml";

pub struct Hermes;

impl Hermes {
    pub fn shell(command: &str) -> Step {
        Step::call("terminal", json!({"command": command}))
    }

    /// Not a default: children may have children.
    pub fn allow_nesting(sandbox: &mut Sandbox) {
        sandbox.write(CONFIG, sandbox.read(CONFIG) + "delegation:\n  max_spawn_depth: 3\n");
    }
}

impl Harness for Hermes {
    fn name(&self) -> &'static str {
        "hermes"
    }

    fn prepare(&self, sandbox: &mut Sandbox, model: &Model) {
        sandbox::require("hermes");
        sandbox.set("HERMES_DISABLE_LAZY_INSTALLS", "1");
        let url = model.url();
        let config = format!(
            "model:
  provider: custom
  default: mock
  base_url: {url}/v1
  api_key: {DUMMY_KEY}
  context_length: 200000
model_catalog:
  enabled: false
security:
  tirith_enabled: false
"
        );
        sandbox.write(CONFIG, config);
    }

    fn settings(&self) -> &'static [Setting] {
        &[
            (".hermes/config.yaml:model.*", Purpose::Endpoint),
            // Each of these would download something.
            ("HERMES_DISABLE_LAZY_INSTALLS", Purpose::Updates),
            (".hermes/config.yaml:model_catalog.enabled", Purpose::Updates),
            (".hermes/config.yaml:security.tirith_enabled", Purpose::Updates),
        ]
    }

    fn wait_ready(&self, screen: &Pty, _first: bool) {
        screen.wait_for("❯");
    }

    fn delegate(&self, tasks: &[Task]) -> Vec<Step> {
        // The role is honoured only where the settings allow nesting.
        let goals: Value = tasks
            .iter()
            .map(|task| json!({"goal": task.prompt(), "role": "orchestrator"}))
            .collect();
        vec![Step::call("delegate_task", json!({"tasks": goals}))]
    }

    fn delegate_in_background(&self, task: Task) -> Vec<Step> {
        vec![Step::call("delegate_task", json!({"goal": task.prompt()}))]
    }

    fn work(&self) -> Step {
        Self::shell("echo hello")
    }

    fn dialog(&self) -> Dialog {
        Dialog {
            step: Self::shell("rm -r missing"),
            from_child: false,
            question: "Allow: rm -r missing",
            shown: "Allow once",
            keys: "\r",
        }
    }

    fn interrupt(&self, screen: &Pty) {
        screen.send("\x03");
    }

    fn children_outlive_interrupt(&self) -> bool {
        true
    }

    fn clear(&self, screen: &Pty) {
        screen.submit("/new");
        // Not `answer`, which takes a redrawing of this dialog for its end.
        screen.wait_for("then Enter");
        screen.send("\r");
        screen.wait_for("New session started");
    }

    fn tells_totals_late(&self) -> bool {
        true
    }

    fn quit(&self, screen: &Pty) {
        screen.submit("/quit");
    }
}
