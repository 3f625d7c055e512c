//! The same screens and keys in both of the sidebar's hosts: Zellij, and `watch` in 40 columns.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use testkit::output::succeeded;
use testkit::zellij::Session;
use testkit::{Pty, Sandbox, bridge, wait};

use crate::rig::{self, BINARY, Reports};

enum Host {
    Zellij(Box<Session>),
    Watch(Pty, Box<Sandbox>),
}

macro_rules! in_both_hosts {
    ($($scenario:ident),*) => {
        mod in_zellij {$(
            #[test]
            #[ignore = "needs Zellij"]
            fn $scenario() {
                super::$scenario(&super::Host::Zellij(Box::new(crate::rig::session())));
            }
        )*}
        mod in_watch {$(
            #[test]
            fn $scenario() {
                super::$scenario(&super::Host::watch());
            }
        )*}
    };
}

in_both_hosts!(
    rows_fold_and_filter,
    a_request_is_answered,
    a_child_is_steered_and_cancelled,
    a_steer_that_never_arrives_is_said_until_the_next_prompt,
    a_view_opens_and_goes_back
);

impl Host {
    fn watch() -> Self {
        let sandbox = Sandbox::new();
        let screen = Pty::spawn(sandbox.command(BINARY).arg("watch"), 40, 24);
        screen.wait_for("No agents yet");
        Self::Watch(screen, Box::new(sandbox))
    }

    fn screen(&self) -> &Pty {
        match self {
            Self::Zellij(session) => &session.client,
            Self::Watch(screen, _) => screen,
        }
    }

    fn bridge(&self) -> Command {
        match self {
            Self::Zellij(session) => session.bridge_in(0),
            Self::Watch(_, sandbox) => sandbox.command(BINARY),
        }
    }

    fn hook(&self, event: &str, fields: Value) -> String {
        bridge::hook(self.bridge(), "conversation", event, fields)
    }

    fn child(&self, name: &str) {
        self.hook("SubagentStart", json!({"agent_id": name, "agent_type": name}));
        self.call("PreToolUse", name);
        self.screen().wait_for(&format!("Read {name}.txt"));
    }

    fn call(&self, event: &str, name: &str) -> String {
        let input = json!({"file_path": format!("{name}.txt")});
        self.hook(event, json!({"agent_id": name, "tool_name": "Read", "tool_use_id": name, "tool_input": input}))
    }

    /// Puts the cursor on the agent with this name.
    fn select(&self, name: &str) {
        if let Self::Zellij(session) = self {
            session.client.keybind('a');
            session.client.wait_rows(&["c review"]);
        }
        self.screen().send(&format!("/{name}\r"));
        self.screen().wait_for(&format!("/{name} "));
    }

    fn click(&self, text: &str) {
        self.screen().wait_for(text);
        let shown = self.screen().text();
        let (row, line) = shown.lines().enumerate().find(|(_, line)| line.contains(text)).unwrap();
        let at = format!("{};{}", line[..line.find(text).unwrap()].chars().count() + 1, row + 1);
        self.screen().send(&format!("\x1b[<0;{at}M\x1b[<0;{at}m"));
    }

    fn wait_gone(&self, text: &str) {
        wait::that(&format!("{text:?} to go"), || !self.screen().text().contains(text));
    }

    /// A new dialog takes no answer for a moment.
    fn wait_dialog(&self, text: &str) {
        self.screen().wait_for(text);
        std::thread::sleep(Duration::from_millis(600));
    }
}

fn rows_fold_and_filter(host: &Host) {
    host.child("Lint");
    host.child("Docs");
    for row in ["▾ 2 subagents", "├ ● Lint", "└ ● Docs"] {
        host.screen().wait_for(row);
    }
    host.click("▾ 2");
    host.wait_gone("Lint");
    host.click("▸ 2");
    host.screen().wait_for("├ ● Lint");
    host.select("Docs");
    host.wait_gone("Lint");
}

fn a_request_is_answered(host: &Host) {
    let ask = host.bridge().args(["ask", "May I deploy?"]).stdout(Stdio::piped()).spawn().unwrap();
    host.click("May I deploy?");
    host.wait_dialog("[y Allow]");
    host.click("[y Allow]");
    succeeded(&ask.wait_with_output().unwrap());
}

fn a_child_is_steered_and_cancelled(host: &Host) {
    host.child("Lint");
    host.select("Lint");
    host.screen().send("sOnly src\r");
    host.screen().wait_for("steer pending");
    assert!(host.call("PostToolUse", "Lint").contains("Only src"));
    host.screen().send("x");
    host.wait_dialog("Cancel Lint?");
    host.screen().send("y");
    host.screen().wait_for("cancelling");
    assert!(host.call("PreToolUse", "Lint").contains("deny"));
}

fn a_steer_that_never_arrives_is_said_until_the_next_prompt(host: &Host) {
    host.child("Lint");
    host.select("Lint");
    host.screen().send("sOnly src\r");
    host.screen().wait_for("steer pending");
    host.hook("SubagentStop", json!({"agent_id": "Lint"}));
    host.screen().wait_for("! Never got your message");
    assert_eq!(bridge::ps(host.bridge())[1]["steering"], "undelivered");
    host.hook("UserPromptSubmit", json!({"prompt": "Next"}));
    host.wait_gone("Never got");
}

fn a_view_opens_and_goes_back(host: &Host) {
    host.child("Lint");
    host.click("● Lint");
    host.screen().wait_for("claude › Lint");
    host.click("Back to");
    host.wait_gone("claude › Lint");
    host.screen().wait_for("└ ● Lint");
}

#[test]
#[ignore = "needs Zellij"]
fn a_limit_acts_once_with_a_sidebar_and_watch_both_open() {
    let session = rig::configured("[stop]\nminutes = 0.02\n");
    let watch = Pty::spawn(session.sandbox.command(BINARY).arg("watch"), 60, 24);
    session.viewable(0, "Inside");
    bridge::hook(
        session.sandbox.command(BINARY),
        "other",
        "SubagentStart",
        json!({"agent_id": "Outside", "agent_type": "Outside"}),
    );
    wait::that("both to be cancelled", || watch.text().matches("cancelling").count() == 2);
    std::thread::sleep(Duration::from_secs(1));
    for name in ["Inside", "Outside"] {
        let log = succeeded(
            &session.sandbox.command(BINARY).args(["logs", name, "--raw"]).output().unwrap(),
        );
        assert_eq!(log.matches(r#""verb":"cancel""#).count(), 1, "{log}");
    }
}
