//! pi, with its bundled `subagent` example and one agent for it, `worker`.

use std::path::Path;

use serde_json::json;

use super::settings::{Purpose, Setting};
use super::{DUMMY_KEY, Dialog, Harness, Task};
use crate::{Model, Pty, Sandbox, Step, sandbox};

const WORKER: &str = "---\nname: worker\ndescription: Works\n---\n";

pub struct Pi;

impl Pi {
    pub fn shell(command: &str) -> Step {
        Step::call("bash", json!({"command": command}))
    }

    /// Points pi at the model, and lists this source of subagents under a key of its settings.
    pub(super) fn configure(sandbox: &mut Sandbox, model: &Model, key: &str, source: &Path) {
        sandbox.set("PI_OFFLINE", "1").set("PI_TELEMETRY", "0");
        let provider = json!({
            "baseUrl": format!("{}/v1", model.url()), "api": "openai-completions",
            "apiKey": DUMMY_KEY, "models": [{"id": "mock"}],
        });
        let models = json!({"providers": {"mock": provider}});
        let settings = json!({"defaultProvider": "mock", "defaultModel": "mock", key: [source]});
        sandbox.write("home/.pi/agent/models.json", models.to_string());
        sandbox.write("home/.pi/agent/settings.json", settings.to_string());
    }
}

impl Harness for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn prepare(&self, sandbox: &mut Sandbox, model: &Model) {
        let program = sandbox::require("pi").canonicalize().expect("pi's real path");
        let example = program
            .ancestors()
            .map(|folder| folder.join("examples/extensions/subagent/index.ts"))
            .find(|example| example.is_file())
            .expect("pi's bundled subagent example");
        Self::configure(sandbox, model, "extensions", &example);
        sandbox.write("home/.pi/agent/agents/worker.md", WORKER);
        // Another project, whose agent the example asks about.
        sandbox.write("other/.pi/agents/worker.md", WORKER);
    }

    fn settings(&self) -> &'static [Setting] {
        &[
            ("PI_OFFLINE", Purpose::Updates),
            ("PI_TELEMETRY", Purpose::Telemetry),
            (".pi/agent/models.json:providers.mock.*", Purpose::Endpoint),
            (".pi/agent/settings.json:defaultProvider", Purpose::Endpoint),
            (".pi/agent/settings.json:defaultModel", Purpose::Endpoint),
            (".pi/agent/settings.json:extensions", Purpose::SubagentExtension),
            (".pi/agent/agents/worker.md", Purpose::SubagentExtension),
        ]
    }

    fn wait_ready(&self, screen: &Pty, _first: bool) {
        screen.wait_for("[Extensions]");
    }

    fn delegate(&self, tasks: &[Task]) -> Vec<Step> {
        let inputs: Vec<_> =
            tasks.iter().map(|task| json!({"agent": "worker", "task": task.prompt()})).collect();
        let input = match &inputs[..] {
            [only] => only.clone(),
            _ => json!({"tasks": inputs}),
        };
        vec![Step::call("subagent", input)]
    }

    fn work(&self) -> Step {
        Self::shell("echo hello")
    }

    fn dialog(&self) -> Dialog {
        let input =
            json!({"agent": "worker", "task": "Work", "agentScope": "project", "cwd": "../other"});
        Dialog {
            step: Step::call("subagent", input),
            from_child: false,
            question: "Run project-local agents?",
            shown: "Project agents are repo-controlled",
            keys: "\x1b",
        }
    }

    fn clear(&self, screen: &Pty) {
        screen.submit("/new");
        screen.wait_for("New session started");
    }

    fn quit(&self, screen: &Pty) {
        screen.submit("/quit");
    }
}
