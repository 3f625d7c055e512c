//! Real harnesses in plain tmux panes, with `watch` and no Zellij.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use testkit::harness::claude::Claude;
use testkit::harness::codex::{self, Codex};
use testkit::harness::{Harness, Task};
use testkit::output::succeeded;
use testkit::{Model, Pty, Sandbox, Script, Step, bridge, sandbox, wait};

use crate::claude_control::ask_before_appending;
use crate::control::{self, STOPPED, THREE};
use crate::run::{BINARY, connect};
use crate::scenarios::{ONE, TWO, delegating};

struct Tmux<'a> {
    harness: &'a dyn Harness,
    client: Pty,
    sandbox: Sandbox,
    model: Model,
}

fn tmux(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(sandbox::require("tmux"));
    command.args(["-u", "-f", "/dev/null", "-S"]).arg(sandbox.path("tmux"));
    command
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The screen at the end:\n{}", self.client.text());
        }
    }
}

impl<'a> Tmux<'a> {
    /// The harness runs in the first window, and has been given the prompt `[[main]]`.
    fn start(harness: &'a dyn Harness, script: Script, adjust: fn(&mut Sandbox)) -> Self {
        let mut sandbox = Sandbox::new();
        let model = Model::start(script);
        connect(harness, &mut sandbox, &model);
        sandbox.repository("project", "main");
        adjust(&mut sandbox);
        sandbox.on_drop(|sandbox| _ = tmux(sandbox).arg("kill-server").output());
        let words = ["new-session", "-s", "work", "-n", "api", harness.name()];
        let client = Pty::spawn(tmux(&sandbox).args(words), 80, 24);
        harness.wait_ready(&client, true);
        client.submit("[[main]] Go");
        Self { harness, client, sandbox, model }
    }

    fn run(&self, words: &[&str]) -> String {
        succeeded(&tmux(&self.sandbox).args(words).output().unwrap())
    }

    fn child(&self, task: Task) -> Value {
        let label = self.harness.label(task);
        wait::until(|| {
            let agents = bridge::ps(self.sandbox.command(BINARY));
            let is_it = |agent: &&Value| {
                format!("{} {}", agent["name"], agent["activity"]).contains(&label)
            };
            agents.iter().find(is_it).cloned().ok_or(format!("no {label} in {agents:#?}"))
        })
    }

    fn wait_status(&self, task: Task, status: &str) {
        wait::that(&format!("{task:?} to be {status}"), || self.child(task)["status"] == status);
    }

    /// Presses a key on a child's row, and waits until a dialog takes keys.
    fn press_on(&self, task: Task, key: &str, shown: &str) {
        let name = self.child(task)["name"].as_str().unwrap().to_owned();
        for keys in [&format!("/{name}\r"), "\x1b", key] {
            self.client.send(keys);
            std::thread::sleep(Duration::from_millis(700));
        }
        self.client.wait_for(shown);
        std::thread::sleep(Duration::from_millis(600));
    }
}

/// `write` is a command that needs permission, and makes `made.txt`.
fn act_from_watch(harness: &dyn Harness, write: Step, adjust: fn(&mut Sandbox)) {
    let two = vec![write.after("two"), harness.finish("Report two.")];
    let run = Tmux::start(harness, control::script(harness, two), adjust);
    let client = &run.client;
    for gate in ["one", "two", "three"] {
        run.model.reach(gate);
    }
    run.run(&["new-window", &format!("{BINARY} watch")]);
    client.wait_for("work:0.0 api");
    client.wait_for("3 subagents");

    run.model.release("two");
    wait::that("a held request", || run.child(TWO)["can"][0] == "answer");
    run.press_on(TWO, "\r", "awaits an answer");
    client.send("\x1b");
    client.wait_for("q quit");
    run.press_on(TWO, "a", "[y Allow]");
    client.send("y");
    run.wait_status(TWO, "done");

    run.press_on(ONE, "s", "Enter Send");
    client.send("mind the walrus\r");
    client.wait_for("steer pending");
    run.model.release("one");
    run.wait_status(ONE, "done");
    assert!(run.model.heard("one", "mind the walrus"));

    run.press_on(THREE, "x", "[y Yes]");
    client.send("y");
    client.wait_for("cancel");
    run.model.release("three");
    run.wait_status(THREE, "cancelled");
    wait::that("the parent to be told", || run.model.heard("main", STOPPED));

    run.press_on(TWO, "c", "+ ran");
    client.send(" ");
    client.wait_for("[x] A made.txt");
    client.send("q");
    client.wait_for("q quit");
    client.send("g\r");
    wait::that("the agent's pane", || {
        run.run(&["display", "-p", "#{window_name}"]).trim() == "api"
    });
}

fn a_limit_needs_no_screen(harness: &dyn Harness) {
    let script = Script::default()
        .with("main", delegating(harness, &[ONE]))
        .with("one", vec![harness.work(); 200]);
    let run = Tmux::start(harness, script, |sandbox| {
        let notify = "command = ['sh', '-c', 'echo $SUBAGENT_EVENT >> $HOME/told']";
        sandbox.configure("config.toml", &format!("[stop]\nrepeats = 4\n[notify]\n{notify}\n"));
    });
    run.wait_status(ONE, "cancelled");
    assert!(run.child(ONE)["reason"].to_string().contains("4 repeats"), "{:#}", run.child(ONE));
    assert!(run.model.requests("one").len() < 200);
    let told = || std::fs::read_to_string(run.sandbox.path("home/told")).unwrap_or_default();
    wait::that("the turn's end to be told", || told().contains("done"));
    assert_eq!(told().matches("limit").count(), 1);
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn claude_is_answered_steered_cancelled_and_reviewed_from_watch() {
    let write = Step::call("Bash", json!({"command": "echo ran > made.txt"}));
    act_from_watch(&Claude, write, ask_before_appending);
}

#[test]
#[ignore = "needs Codex and tmux"]
fn codex_is_answered_steered_cancelled_and_reviewed_from_watch() {
    let call = json!({"cmd": "echo ran > made.txt", "sandbox_permissions": "require_escalated", "justification": "May I?"});
    act_from_watch(&Codex, codex::command(&call), |_| {});
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_limit_stops_a_looping_child_of_claude() {
    a_limit_needs_no_screen(&Claude);
}

#[test]
#[ignore = "needs Codex and tmux"]
fn a_limit_stops_a_looping_child_of_codex() {
    a_limit_needs_no_screen(&Codex);
}
