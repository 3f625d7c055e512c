//! A user in a Zellij pane, as far as the environment goes.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
pub use testkit::output::succeeded;
use testkit::output::{failed, listed};
use testkit::{Model, Sandbox, Script, Step, bridge, process, wait};

pub const BRIDGE: &str = env!("CARGO_BIN_EXE_zellij-subagents");

pub struct User {
    pub sandbox: Sandbox,
}

impl User {
    /// A user with no harness and no Zellij on the PATH.
    pub fn new() -> Self {
        let mut user = Self::with_programs();
        user.sandbox.set("PATH", "/usr/bin:/bin").prefer(BRIDGE);
        user
    }

    /// A user with the PATH of whoever runs the tests.
    pub fn with_programs() -> Self {
        let mut sandbox = Sandbox::new();
        sandbox.set("ZELLIJ_SESSION_NAME", "work").set("ZELLIJ_PANE_ID", "3").prefer(BRIDGE);
        Self { sandbox }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(BRIDGE);
        command.args(arguments).stdin(Stdio::null());
        command
    }

    pub fn output(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// Runs a command that must succeed, and gives its stdout.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        succeeded(&self.output(arguments))
    }

    /// Runs a command that must fail, and gives its stderr.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        failed(&self.output(arguments))
    }

    pub fn feed(&self, arguments: &[&str], input: &str) -> Output {
        process::offer(&mut self.command(arguments), input)
    }

    /// Fires a hook of Claude Code's conversation `s`, and gives its reply.
    #[track_caller]
    pub fn hook(&self, event: &str, fields: Value) -> String {
        bridge::hook(self.command(&[]), "s", event, fields)
    }

    pub fn agents(&self) -> Vec<Value> {
        bridge::ps(self.command(&[]))
    }

    /// Each agent as `name: status`, indented by its depth.
    pub fn tree(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for agent in self.agents() {
            let indent = "  ".repeat(agent["depth"].as_u64().unwrap() as usize);
            lines.push(format!("{indent}{}: {}", text(&agent["name"]), text(&agent["status"])));
        }
        lines
    }

    /// Waits for an agent that has this name or activity, and this status.
    #[track_caller]
    pub fn wait_for(&self, name: &str, status: &str) -> Value {
        wait::until(|| {
            let agents = self.agents();
            let found =
                agents.iter().find(|agent| is_called(agent, name) && agent["status"] == status);
            found.cloned().ok_or_else(|| format!("{name} to be {status} in {:#?}", self.tree()))
        })
    }

    #[track_caller]
    pub fn agent(&self, name: &str) -> Value {
        let agents = self.agents();
        agents
            .iter()
            .find(|agent| is_called(agent, name))
            .cloned()
            .unwrap_or_else(|| panic!("no {name} in {agents:#?}"))
    }

    pub fn journal(&self) -> String {
        self.sandbox.read("state/journal/current.ndjson")
    }

    pub fn doctor(&self) -> Vec<Value> {
        listed(&self.output(&["doctor", "--json"]), "checks")
    }

    /// Makes a key as a person does, from outside the pane, since an agent may be live in it.
    pub fn key(&self, access: &str) -> String {
        let mut command = self.command(&[]);
        command.env("ZELLIJ_PANE_ID", "");
        bridge::key(command, access)
    }

    pub fn with_key(&self, key: &str, arguments: &[&str]) -> Result<String, String> {
        bridge::with_key(&mut self.command(arguments), key)
    }

    /// Runs a command as a person with an edit key.
    #[track_caller]
    pub fn act(&self, arguments: &[&str]) {
        self.with_key(&self.key("edit"), arguments).unwrap();
    }

    /// The id of an agent that has this name or activity, once it has this status.
    #[track_caller]
    pub fn id(&self, name: &str, status: &str) -> String {
        text(&self.wait_for(name, status)["id"]).to_owned()
    }

    /// Puts a shell script on the PATH.
    pub fn script(&mut self, name: &str, body: &str) -> PathBuf {
        let path = self.sandbox.script(format!("bin/{name}"), body);
        self.sandbox.prefer(&path);
        path
    }
}

/// A user whose real harness talks to the mock model, and is connected by `setup`.
pub fn connect(name: &str, prepare: fn(&mut Sandbox, &Model), script: Script) -> (User, Model) {
    let mut user = User::with_programs();
    let model = Model::start(script);
    prepare(&mut user.sandbox, &model);
    user.ok(&["setup", "--yes", name]);
    (user, model)
}

fn is_called(agent: &Value, name: &str) -> bool {
    agent["name"] == name || text(&agent["activity"]).ends_with(name)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A path in this project's own checkout.
pub fn repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(relative)
}

pub fn then_finish(step: Step) -> [Step; 2] {
    [step, Step::text("All finished.")]
}
