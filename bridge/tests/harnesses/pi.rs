//! Real pi, and our extension for it.

use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::pi::Pi;
use testkit::{Model, Pty, Script, Step, process};

use crate::kit::{self, BRIDGE, User, succeeded, then_finish};
use crate::screen::Screen;

pub fn connect(script: Script) -> (User, Model) {
    kit::connect("pi", |sandbox, model| Pi.prepare(sandbox, model), script)
}

#[test]
#[ignore = "needs pi"]
fn a_task_that_is_cut_at_an_emoji_keeps_its_row() {
    let whole = format!("{}🙂", "x".repeat(79));
    let spawn =
        Step::call("subagent", json!({"agent": "worker", "task": format!("{whole} and more")}));
    let (user, _model) = connect(Script::default().with("main", then_finish(spawn)));
    succeeded(&user.sandbox.command("pi").args(["-p", "[[main]] Go"]).output().unwrap());
    assert_eq!(user.wait_for("worker", "done")["activity"], whole);
}

#[test]
#[ignore = "needs pi"]
fn a_turn_is_not_over_while_pi_retries() {
    let (user, model) = connect(Script::default().with("main", [Step::error("It is overloaded")]));
    let pi = Pty::spawn(user.sandbox.command("pi").arg("[[main]] Go"), 100, 30);
    pi.wait_for("Retrying (2/");
    assert_eq!(user.tree(), ["pi: running"]);
    assert!(user.wait_for("pi", "idle")["reason"].to_string().contains("It is overloaded"));
    assert!(model.requests("main").len() > 2);
    assert_eq!(user.journal().matches("turn_failed").count(), 1);
}

#[test]
#[ignore = "needs pi"]
fn a_reload_keeps_the_agent_and_a_fork_counts_only_its_own_tokens() {
    let (user, model) = connect(Script::default());
    let mut pi = Pty::spawn(user.sandbox.command("pi").arg("[[main]] Go"), 100, 30);
    pi.wait_for("Done.");
    pi.submit("/reload");
    pi.wait_for("Reloaded");
    let first = user.wait_for("pi", "idle");
    assert!(!user.journal().contains(r#""end""#));
    pi.submit("/quit");
    pi.wait_exit();
    let fork = ["--fork", first["source_id"].as_str().unwrap(), "-p", "[[second]] Go"];
    succeeded(&user.sandbox.command("pi").args(fork).output().unwrap());
    testkit::wait::that("both to end", || user.tree() == ["pi: done", "pi: done"]);
    let used: Vec<_> =
        user.agents().iter().map(|agent| agent["tokens"]["output"].clone()).collect();
    assert_eq!(used, ["main", "second"].map(|name| model.billed(name).output));
}

fn pi_script() -> Script {
    let task = |name: &str| {
        let prompt = format!("[[{name}]] Review {name}\nA private prompt");
        json!({"agent": "worker", "task": prompt})
    };
    let held = |reply| {
        [
            Step::call("bash", json!({"command": "until [ -e go ]; do sleep 0.1; done"})),
            Step::text(reply).after("children"),
        ]
    };
    Script::default()
        .with(
            "main",
            then_finish(Step::call("subagent", json!({"tasks": [task("one"), task("two")]}))),
        )
        .with("one", held("The first report"))
        .with("two", held("The second report"))
}

#[test]
#[ignore = "needs pi and Zellij"]
fn pi_children_show_in_the_sidebar_and_open_in_the_viewer() {
    let (user, model) = connect(pi_script());
    let screen = Screen::open(&user, "subagents");
    screen.pty.submit("pi '[[main]] Go'");
    // Children of one name are told apart by their tasks.
    screen.pty.wait_rows(&["● worker", "Review one", "› bash", "● worker", "Review two", "› bash"]);
    user.sandbox.write("project/go", "");
    screen.pty.click("Review one");
    screen.pty.wait_for("Back to main agent");
    screen.pty.wait_for("A private prompt");
    model.release("children");
    screen.pty.wait_for("The first report");
    screen.pty.click_in_panes("Back to main agent");
    screen.pty.wait_for("All finished.");
    screen.pty.wait_no_row("worker");
    user.wait_for("pi", "idle");
    assert_eq!(user.tree(), ["pi: idle", "  worker: done", "  worker: done"]);
    assert!(!user.journal().contains("private prompt") && !user.journal().contains("first report"));
}

#[test]
#[ignore = "needs pi"]
fn pi_hears_snapshots_under_both_names_and_its_children_are_lost_with_it() {
    let (user, _model) = connect(Script::default());
    let publisher = r#"export default (pi) => pi.on("agent_start", () => {
      const both = { id: "both", name: "Both", status: "running", prompt: "A private prompt" };
      pi.events.emit("subshell:subagents", { agents: [both, { id: 7, name: "Old", status: "Waiting", parent: "both" }] });
      pi.events.emit("zellij:subagents", { agents: [both, { id: "new", name: "New", status: "idle" }] });
      pi.events.emit("zellij:subagents", "not a snapshot");
    });"#;
    user.sandbox.write("home/.pi/agent/extensions/publisher.js", publisher);
    let pi = Pty::spawn(user.sandbox.command("pi").arg("Go"), 100, 30);
    user.wait_for("New", "idle");
    assert_eq!(user.tree()[1..], ["  Both: running", "    Old: waiting", "  New: idle"]);
    assert!(!user.journal().contains("private prompt"));
    process::signal(pi.pid(), "KILL");
    user.wait_for("Both", "lost");
}

#[test]
#[ignore = "needs pi"]
fn pi_works_on_with_a_bridge_that_is_missing_crashes_or_never_reads() {
    for bridge in [None, Some("kill -SEGV $$"), Some("while kill -0 $PPID; do sleep 1; done")] {
        let (user, model) = connect(pi_script());
        let broken = user.sandbox.path("broken");
        let source = "home/.pi/agent/extensions/zellij-subagents/bridge.ts";
        user.sandbox
            .write(source, user.sandbox.read(source).replace(BRIDGE, broken.to_str().unwrap()));
        if let Some(body) = bridge {
            user.sandbox.script("broken", body);
        }
        model.release("children");
        user.sandbox.write("project/go", "");
        let output = user.sandbox.command("pi").args(["-p", "[[main]] Go"]).output().unwrap();
        assert_eq!(succeeded(&output).trim(), "All finished.");
        assert_eq!(output.stderr, b"");
    }
}
