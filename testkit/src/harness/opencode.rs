//! OpenCode 1 and 2.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::settings::{Purpose, Setting};
use super::{DUMMY_KEY, Dialog, Harness, Task};
use crate::{Model, Pty, Sandbox, Step, sandbox};

/// On the screen while OpenCode has no session.
pub const READY: &str = "Ask anything";
const CONFIG: &str = "home/.config/opencode/opencode.json";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OpenCode {
    V1,
    V2,
}

impl OpenCode {
    fn pick<T>(self, v1: T, v2: T) -> T {
        if self == Self::V1 { v1 } else { v2 }
    }

    fn tool(self) -> &'static str {
        self.pick("task", "subagent")
    }

    fn input(self, task: Task) -> Value {
        let kind = self.pick("subagent_type", "agent");
        json!({"description": task.title, "prompt": task.prompt(), kind: "general"})
    }

    pub fn shell(self, command: &str) -> Step {
        match self {
            Self::V1 => Step::call("bash", json!({"command": command, "description": "Run it"})),
            Self::V2 => Step::call("shell", json!({"command": command})),
        }
    }

    pub fn read(self, file: &str) -> Step {
        Step::call("read", json!({self.pick("filePath", "path"): file}))
    }

    pub fn edit(self, file: &str, old: &str, new: &str) -> Step {
        let input =
            json!({self.pick("filePath", "path"): file, "oldString": old, "newString": new});
        Step::call("edit", input)
    }

    /// Not a default: every edit needs a person's permission.
    pub fn ask_before_edits(self, sandbox: &mut Sandbox) {
        configure(sandbox, json!({"permission": {"edit": "ask"}}));
    }

    /// Not a default: children may have children.
    pub fn allow_nesting(self, sandbox: &mut Sandbox) {
        let depth = json!({"subagent_depth": 3});
        configure(sandbox, self.pick(depth.clone(), json!({"experimental": depth})));
        configure(sandbox, json!({"agent": {"general": {"permission": {"task": "allow"}}}}));
    }

    /// Not a default: `touch` needs a person's permission.
    pub fn ask_before_touch(self, sandbox: &mut Sandbox) {
        configure(sandbox, json!({"permission": {"bash": {"*": "allow", "touch *": "ask"}}}));
    }
}

/// Sets top-level keys of OpenCode's settings.
fn configure(sandbox: &Sandbox, more: Value) {
    let mut config: Value = serde_json::from_str(&sandbox.read(CONFIG)).expect("its settings");
    for (name, value) in more.as_object().into_iter().flatten() {
        config[name] = value.clone();
    }
    sandbox.write(CONFIG, config.to_string());
}

/// Version 2 starts a server that outlives its screens, and would share it with any other test.
fn keep_server_private(sandbox: &mut Sandbox) {
    let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
    let service = json!({"port": free.expect("a free port").port()});
    sandbox.write("home/.config/opencode/service.json", service.to_string());
    sandbox.on_drop(|sandbox| {
        if sandbox.path("home/.local/state/opencode/service.json").exists() {
            let _ = sandbox.command("opencode").args(["service", "stop"]).output();
        }
    });
}

impl Harness for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn prepare(&self, sandbox: &mut Sandbox, model: &Model) {
        // Version 2 has both names in its folder.
        sandbox.prefer(sandbox::require(self.pick("opencode", "opencode2")));
        sandbox.set("OPENCODE_DISABLE_AUTOUPDATE", "1").set("OPENCODE_DISABLE_MODELS_FETCH", "1");
        // OpenCode would otherwise install its plugin types from npm at every first start.
        sandbox.set("npm_config_offline", "true");
        let config = json!({
            "model": "mock/mock",
            "enabled_providers": ["mock"],
            "provider": {"mock": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": format!("{}/v1", model.url()), "apiKey": DUMMY_KEY},
                "models": {"mock": {"name": "mock", "limit": {"context": 400_000, "output": 32_000}}},
            }},
        });
        sandbox.write(CONFIG, config.to_string());
        if *self == Self::V2 {
            keep_server_private(sandbox);
        }
    }

    fn settings(&self) -> &'static [Setting] {
        &[
            ("OPENCODE_DISABLE_AUTOUPDATE", Purpose::Updates),
            ("OPENCODE_DISABLE_MODELS_FETCH", Purpose::Updates),
            ("npm_config_offline", Purpose::Updates),
            (".config/opencode/opencode.json:model", Purpose::Endpoint),
            (".config/opencode/opencode.json:enabled_providers", Purpose::Endpoint),
            (".config/opencode/opencode.json:provider.mock.*", Purpose::Endpoint),
            (".config/opencode/service.json:port", Purpose::Endpoint),
        ]
    }

    fn wait_ready(&self, screen: &Pty, _first: bool) {
        screen.wait_for("Build · ");
    }

    fn delegate(&self, tasks: &[Task]) -> Vec<Step> {
        vec![Step::calls(self.tool(), tasks.iter().map(|task| self.input(*task)))]
    }

    fn delegate_in_background(&self, task: Task) -> Vec<Step> {
        let mut input = self.input(task);
        input["background"] = true.into();
        vec![Step::call(self.tool(), input)]
    }

    fn follow_up(&self, _ended: Task, more: Task) -> Vec<Step> {
        let mut input = self.input(more);
        input[self.pick("task_id", "sessionID")] = r#"$found:(?:id|ID)=\\"(ses_\w+)"#.into();
        vec![Step::call(self.tool(), input)]
    }

    fn work(&self) -> Step {
        self.shell("echo hello")
    }

    fn dialog(&self) -> Dialog {
        Dialog {
            step: self.read(".env"),
            from_child: true,
            question: "Allow read: ",
            shown: "Permission required",
            keys: "\r",
        }
    }

    fn counts_title(&self) -> bool {
        *self == Self::V2
    }

    fn interrupt(&self, screen: &Pty) {
        screen.send("\x1b");
        screen.wait_for("again to interrupt");
        screen.send("\x1b");
    }

    fn clear(&self, screen: &Pty) {
        screen.submit("/new");
        screen.wait_for(READY);
    }

    fn quit(&self, screen: &Pty) {
        screen.submit("/exit");
    }
}

/// Makes two tests of each named function, which takes the version.
#[macro_export]
macro_rules! for_both_opencode_versions {
    ($($test:ident)*) => {$(
        mod $test {
            #[test]
            #[ignore = "needs OpenCode 1 and Zellij"]
            fn v1() {
                super::$test($crate::harness::opencode::OpenCode::V1);
            }

            #[test]
            #[ignore = "needs OpenCode 2 and Zellij"]
            fn v2() {
                super::$test($crate::harness::opencode::OpenCode::V2);
            }
        }
    )*};
}
