//! Codex.

use serde_json::{Value, json};

use super::settings::{Purpose, Setting};
use super::{DUMMY_KEY, Dialog, Harness, Task};
use crate::{Model, Pty, Sandbox, Step, sandbox};

/// On the screen once Codex has a conversation open.
const READY: &str = " default · ";

pub struct Codex;

/// A script that runs one command, which is how Codex's default model calls tools.
pub fn command(arguments: &Value) -> Step {
    Step::call("exec", format!("text(await tools.exec_command({arguments}))").into())
}

fn wait() -> Step {
    Step::call("collaboration.wait_agent", json!({"timeout_ms": 300_000}))
}

/// One reply that starts a child for each task.
fn spawn(tasks: &[Task]) -> Step {
    let inputs = tasks.iter().map(|task| {
        json!({"task_name": format!("task_{}", task.conversation), "message": task.prompt()})
    });
    Step::calls("collaboration.spawn_agent", inputs)
}

impl Harness for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn prepare(&self, sandbox: &mut Sandbox, model: &Model) {
        sandbox::require("codex");
        sandbox.set("MOCK_KEY", DUMMY_KEY);
        let url = model.url();
        let project = sandbox.project().display().to_string();
        let config = format!(
            r#"model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.daemon_updates = false

[model_providers.mock]
name = "Mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"

[projects."{project}"]
trust_level = "trusted"
"#
        );
        sandbox.write("home/.codex/config.toml", config);
        sandbox.on_drop(|sandbox| {
            let _ = sandbox.command("codex").args(["app-server", "daemon", "stop"]).output();
        });
        let no_updater = r#"{"updater": {"autoUpdateEnabled": false}}"#;
        sandbox.write("home/.codex/app-server-daemon/settings.json", no_updater);
    }

    fn settings(&self) -> &'static [Setting] {
        &[
            ("MOCK_KEY", Purpose::Key),
            (".codex/config.toml:model_provider", Purpose::Endpoint),
            (".codex/config.toml:model_providers.mock.*", Purpose::Endpoint),
            (".codex/config.toml:projects.*.trust_level", Purpose::Trust),
            (".codex/config.toml:analytics.enabled", Purpose::Telemetry),
            (".codex/config.toml:feedback.enabled", Purpose::Telemetry),
            (".codex/config.toml:check_for_update_on_startup", Purpose::Updates),
            (".codex/config.toml:features.daemon_updates", Purpose::Updates),
            (".codex/app-server-daemon/settings.json:updater.autoUpdateEnabled", Purpose::Updates),
        ]
    }

    fn wait_ready(&self, screen: &Pty, first: bool) {
        if first {
            screen.answer("Hooks need review", "2\r");
        }
        screen.wait_for(READY);
    }

    fn delegate(&self, tasks: &[Task]) -> Vec<Step> {
        let mut steps = vec![spawn(tasks)];
        steps.extend(std::iter::repeat_n(wait(), tasks.len()));
        steps
    }

    fn delegate_in_background(&self, task: Task) -> Vec<Step> {
        vec![spawn(&[task])]
    }

    fn follow_up(&self, ended: Task, more: Task) -> Vec<Step> {
        let input =
            json!({"target": format!("task_{}", ended.conversation), "message": more.prompt()});
        vec![Step::call("collaboration.followup_task", input), wait()]
    }

    fn work(&self) -> Step {
        command(&json!({"cmd": "echo hello"}))
    }

    fn dialog(&self) -> Dialog {
        let escalated = json!({
            "cmd": "touch made.txt", "sandbox_permissions": "require_escalated", "justification": "May I?",
        });
        Dialog {
            step: command(&escalated),
            from_child: true,
            question: "Allow Bash: touch made.txt",
            shown: "Would you like to run",
            keys: "y",
        }
    }

    fn children_outlive_interrupt(&self) -> bool {
        true
    }

    fn clear(&self, screen: &Pty) {
        screen.submit("/clear");
        crate::wait::that("an empty conversation", || !screen.text().contains("› [[main]]"));
        screen.wait_for(READY);
    }

    fn quit(&self, screen: &Pty) {
        screen.submit("/quit");
    }
}
