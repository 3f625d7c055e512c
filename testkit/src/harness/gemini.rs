//! Gemini CLI.

use serde_json::json;

use super::settings::{Purpose, Setting};
use super::{DUMMY_KEY, Dialog, Harness, Task};
use crate::{Model, Pty, Sandbox, Step, sandbox, wait};

const EMPTY_PROMPT: &str = "Type your message";

pub struct Gemini;

impl Harness for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn prepare(&self, sandbox: &mut Sandbox, model: &Model) {
        sandbox::require("gemini");
        sandbox.set("GOOGLE_GEMINI_BASE_URL", model.url()).set("GEMINI_API_KEY", DUMMY_KEY);
        let settings = json!({
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "privacy": {"usageStatisticsEnabled": false},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        });
        sandbox.write("home/.gemini/settings.json", settings.to_string());
        let trusted = json!({sandbox.project().display().to_string(): "TRUST_FOLDER"});
        sandbox.write("home/.gemini/trustedFolders.json", trusted.to_string());
    }

    fn settings(&self) -> &'static [Setting] {
        &[
            ("GOOGLE_GEMINI_BASE_URL", Purpose::Endpoint),
            ("GEMINI_API_KEY", Purpose::Key),
            (".gemini/settings.json:security.auth.selectedType", Purpose::Key),
            (".gemini/settings.json:general.enableAutoUpdate*", Purpose::Updates),
            (".gemini/settings.json:privacy.usageStatisticsEnabled", Purpose::Telemetry),
            (".gemini/trustedFolders.json:*", Purpose::Trust),
        ]
    }

    fn wait_ready(&self, screen: &Pty, _first: bool) {
        screen.wait_for(EMPTY_PROMPT);
        // Gemini CLI shows its prompt while it still loads, and drops keys until then.
        wait::that("Gemini CLI to take a key", || {
            press(screen, "x");
            !screen.text().contains(EMPTY_PROMPT)
        });
        wait::that("an empty prompt", || {
            press(screen, "\x7f");
            screen.text().contains(EMPTY_PROMPT)
        });
        screen.wait_still();
    }

    fn delegate(&self, tasks: &[Task]) -> Vec<Step> {
        let inputs =
            tasks.iter().map(|task| json!({"agent_name": "generalist", "prompt": task.prompt()}));
        vec![Step::calls("invoke_agent", inputs)]
    }

    fn work(&self) -> Step {
        Step::call("list_directory", json!({"dir_path": "."}))
    }

    fn finish(&self, text: &str) -> Step {
        Step::call("complete_task", json!({"result": {"response": text}}))
    }

    fn dialog(&self) -> Dialog {
        let step = Step::call("run_shell_command", json!({"command": "touch made.txt"}));
        Dialog {
            step,
            from_child: true,
            question: "touch made.txt",
            shown: "Allow once",
            keys: "\r",
        }
    }

    fn clear(&self, screen: &Pty) {
        screen.submit("/clear");
        wait::that("an empty conversation", || !screen.text().contains("[[main]] Go"));
    }

    fn quit(&self, screen: &Pty) {
        screen.submit("/quit");
    }
}

/// Presses a key, and gives the screen time to show it.
fn press(screen: &Pty, key: &str) {
    screen.send(key);
    std::thread::sleep(std::time::Duration::from_millis(200));
}
