//! A session, and scripted reports into it.

use serde_json::{Value, json};
use testkit::output::succeeded;
use testkit::zellij::Session;
use testkit::{Sandbox, bridge, process, wait};

pub const BINARY: &str = env!("CARGO_BIN_EXE_zellij-subagents");
pub const BACK: &str = "Back to main agent";

/// Hiding takes a sidebar of this width away, where the default leaves a rail.
pub const IN_COLUMNS: &str = "[sidebar]\nwidth = 34\n";

pub fn session() -> Session {
    Session::start(Sandbox::new(), BINARY)
}

pub fn configured(config: &str) -> Session {
    let sandbox = Sandbox::new();
    sandbox.configure("config.toml", config);
    Session::start(sandbox, BINARY)
}

pub trait Reports {
    fn report(&self, pane: u32, agents: Value);
    fn hook(&self, pane: u32, event: &str, fields: Value) -> String;
    fn ps(&self) -> Vec<Value>;
    /// A key with this access.
    fn key(&self, access: &str) -> String;
    fn with_key(&self, key: &str, arguments: &[&str]) -> Result<String, String>;

    /// Reports these names as running.
    fn running(&self, pane: u32, names: &[&str]) {
        self.report(pane, names.iter().map(bridge::running).collect());
    }

    /// Starts a child that has a view, and has it call a tool on `name.txt`.
    fn viewable(&self, pane: u32, name: &str) {
        self.hook(pane, "SubagentStart", json!({"agent_id": name, "agent_type": name}));
        let input = json!({"file_path": format!("{name}.txt")});
        let call = json!({
            "agent_id": name, "tool_name": "Read", "tool_use_id": name, "tool_input": input,
        });
        self.hook(pane, "PreToolUse", call);
    }

    /// Has a child, or else the main agent, ask for permission to run a command.
    fn asks(&self, pane: u32, child: Option<&str>, command: &str) {
        let request =
            json!({"agent_id": child, "tool_name": "Bash", "tool_input": {"command": command}});
        self.hook(pane, "PermissionRequest", request);
    }

    #[track_caller]
    fn wait_status(&self, name: &str, status: &str) -> Value {
        wait::until(|| {
            let agents = self.ps();
            let found =
                agents.iter().find(|agent| agent["name"] == name && agent["status"] == status);
            found.cloned().ok_or_else(|| format!("{name} is not {status}: {agents:#?}"))
        })
    }
}

impl Reports for Session {
    fn report(&self, pane: u32, agents: Value) {
        succeeded(&process::feed(
            self.bridge_in(pane).args(["report", "--harness", "tool"]),
            json!({"agents": agents}).to_string(),
        ));
    }

    fn hook(&self, pane: u32, event: &str, fields: Value) -> String {
        bridge::hook(self.bridge_in(pane), "conversation", event, fields)
    }

    fn ps(&self) -> Vec<Value> {
        bridge::ps(self.sandbox.command(BINARY))
    }

    fn key(&self, access: &str) -> String {
        bridge::key(self.sandbox.command(BINARY), access)
    }

    fn with_key(&self, key: &str, arguments: &[&str]) -> Result<String, String> {
        bridge::with_key(self.sandbox.command(BINARY).args(arguments), key)
    }
}

/// The ids of the focused terminals of the first tab.
pub fn focused(session: &Session) -> Vec<u64> {
    let mut panes = session.terminals();
    panes.retain(|pane| pane["is_focused"] == true && pane["tab_position"] == 0);
    panes.iter().map(|pane| pane["id"].as_u64().unwrap()).collect()
}

/// Kills the relay, and returns once another has taken its place.
pub fn kill_relay(session: &Session) {
    let old = session.processes("relay");
    assert_eq!(old.len(), 1, "one relay serves a session");
    process::signal(old[0], "KILL");
    wait::that("a new relay", || matches!(session.processes("relay")[..], [new] if new != old[0]));
}

pub fn reload_plugin(session: &Session) {
    let layout = session.sandbox.read("home/.local/share/zellij-subagents/subagents.kdl");
    let location = layout.split('"').find(|part| part.starts_with("file:")).unwrap();
    session.action(&format!("start-or-reload-plugin {location} -c bridge={BINARY}"));
}
