//! The real harnesses, connected by `setup`, against the mock model.

use serde_json::{Value, json};
use testkit::{Pty, Script, Step, harness, process};

use crate::kit::{BRIDGE, User, connect, succeeded, text};
use crate::screen::Screen;

fn then_finish(step: Step) -> [Step; 2] {
    [step, Step::text("All finished.")]
}

fn pi_script() -> Script {
    let task = |name: &str| json!({"agent": "worker", "task": format!("[[{name}]] Review {name}\nA private prompt")});
    let held = |reply| {
        [Step::call("bash", json!({"command": "echo hello"})), Step::text(reply).after("children")]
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
    let (user, model) = connect("pi", harness::pi::prepare, pi_script());
    let screen = Screen::open(&user, "subagents");
    screen.pty.submit("pi '[[main]] Go'");
    screen.pty.wait_rows(&["Review two"]);
    model.reach("children");
    screen.pty.click("Review one");
    screen.pty.wait_for("Back to main agent");
    screen.pty.wait_for("A private prompt");
    model.release("children");
    screen.pty.wait_for("The first report");
    screen.pty.click("Back to main agent");
    screen.pty.wait_for("All finished.");
    screen.pty.wait_no_row("worker");
    user.wait_for("pi", "idle");
    assert_eq!(user.tree(), ["pi: idle", "  worker: done", "  worker: done"]);
    assert!(!user.journal().contains("private prompt") && !user.journal().contains("first report"));
}

#[test]
#[ignore = "needs pi"]
fn pi_hears_snapshots_under_both_names_and_its_children_are_lost_with_it() {
    let (user, _model) = connect("pi", harness::pi::prepare, Script::default());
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
        let (user, model) = connect("pi", harness::pi::prepare, pi_script());
        let (broken, source) =
            (user.sandbox.path("broken"), "home/.pi/agent/extensions/zellij-subagents/bridge.ts");
        user.sandbox
            .write(source, user.sandbox.read(source).replace(BRIDGE, broken.to_str().unwrap()));
        if let Some(body) = bridge {
            user.sandbox.script("broken", body);
        }
        model.release("children");
        let output = user.sandbox.command("pi").args(["-p", "[[main]] Go"]).output().unwrap();
        assert_eq!((succeeded(&output).trim(), &output.stderr[..]), ("All finished.", &b""[..]));
    }
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn codex_children_show_once_its_hooks_are_trusted() {
    let wait = json!({"targets": [r#"$found:agent_id\\":\\"([0-9a-f-]{36})"#]});
    let spawn = Step::call("multi_agent_v1.spawn_agent", json!({"message": "[[child]] Check it"}));
    let script = Script::default()
        .with(
            "main",
            [spawn, Step::call("multi_agent_v1.wait_agent", wait), Step::text("All finished.")],
        )
        .with(
            "child",
            [
                Step::call("exec_command", json!({"cmd": "echo hello"})),
                Step::text("Checked.").after("child"),
            ],
        );
    let (user, model) = connect("codex", harness::codex::prepare, script);
    let verdict = || {
        user.doctor().into_iter().find(|check| check["name"] == "Codex").unwrap()["status"].clone()
    };
    assert_eq!(verdict(), "fault");
    let screen = Screen::open(&user, "subagents");
    screen.pty.submit("codex");
    screen.pty.answer("Hooks need review", "2\r");
    screen.pty.wait_for("mock");
    screen.pty.submit("[[main]] Go");
    model.reach("child");
    assert_eq!(verdict(), "ok");
    screen.pty.click("[[child]] Check it");
    screen.pty.wait_for("Back to main agent");
    screen.pty.wait_for("exec_command echo hello");
    screen.pty.click("Back to main agent");
    model.release("child");
    screen.pty.wait_for("All finished.");
    screen.pty.wait_no_row("Check it");
    assert_eq!(user.wait_for("Check it", "done")["tokens"]["output"], model.billed("child").output);
}

#[test]
#[ignore = "needs Codex"]
fn agents_in_codexs_shared_server_are_unplaced_rather_than_misplaced() {
    struct Server<'a>(&'a User);
    impl Drop for Server<'_> {
        fn drop(&mut self) {
            let _ = self.0.sandbox.command("codex").args(["app-server", "daemon", "stop"]).output();
        }
    }
    let (user, _model) = connect("codex", harness::codex::prepare, Script::default());
    let config = "home/.codex/config.toml";
    user.sandbox.write(
        config,
        user.sandbox.read(config).replace("auto_start = false", "auto_start = true"),
    );
    let _stopped_at_the_end = Server(&user);
    let panes = || user.agents().iter().map(|agent| agent["pane"].clone()).collect::<Vec<_>>();
    for (arguments, expected) in
        [(&[][..], vec![Value::Null]), (&["--no-daemon"][..], vec![json!(3), Value::Null])]
    {
        let codex = Pty::spawn(user.sandbox.command("codex").args(arguments), 120, 40);
        if arguments.is_empty() {
            codex.answer("Hooks need review", "2\r");
        }
        codex.wait_for("mock");
        codex.submit("Say something");
        codex.wait_for("Done.");
        let mut found = panes();
        found.sort_by_key(Value::is_null);
        assert_eq!(found, expected);
    }
    assert!(user.doctor().iter().any(|check| text(&check["fix"]).contains("--no-daemon")));
}

/// A child asks in the harness's own dialog, and is allowed there.
fn a_child_asks(user: &User, harness: &Pty, child: &str, dialog: (&str, &str)) {
    harness.submit("[[main]] Go");
    assert!(text(&user.wait_for(child, "waiting")["question"]).ends_with("touch made.txt"));
    harness.answer(dialog.0, dialog.1);
    assert_eq!(user.wait_for(child, "done")["view"], "viewer");
    assert!(user.sandbox.path("project/made.txt").exists());
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini_tells_which_child_asks() {
    let spawn = Step::call(
        "invoke_agent",
        json!({"agent_name": "generalist", "prompt": "[[child]] Make it"}),
    );
    let steps = [
        Step::call("run_shell_command", json!({"command": "touch made.txt"})),
        Step::call("complete_task", json!({"result": {"response": "Made."}})),
    ];
    let (user, _model) = connect(
        "gemini",
        harness::gemini::prepare,
        Script::default().with("main", then_finish(spawn)).with("child", steps),
    );
    let gemini = Pty::spawn(&user.sandbox.command("gemini"), 120, 50);
    gemini.wait_for("Type your message");
    a_child_asks(&user, &gemini, "generalist", ("Allow once", "\r"));
}

#[test]
#[ignore = "needs Copilot CLI"]
fn copilot_tells_which_child_asks() {
    let task = json!({"agent_type": "general-purpose", "name": "c", "description": "Make it", "prompt": "[[child]] Go"});
    let touch = Step::call("bash", json!({"command": "touch made.txt", "description": "Touch"}));
    let script = Script::default()
        .with("main", then_finish(Step::call("task", task)))
        .with("child", [touch]);
    let (user, _model) = connect("copilot", harness::copilot::prepare, script);
    let copilot = Pty::spawn(&user.sandbox.command("copilot"), 120, 50);
    copilot.wait_for("commands");
    a_child_asks(&user, &copilot, "Make it", ("Do you want to", "1"));
}

#[test]
#[ignore = "needs Hermes"]
fn hermes_shows_a_childs_goal() {
    let spawn = Step::call("delegate_task", json!({"goal": "[[child]] Check it"}));
    let script = Script::default()
        .with("main", then_finish(spawn))
        .with("child", [Step::text("Checked.").after("child")]);
    let (user, model) = connect("hermes", harness::hermes::prepare, script);
    let hermes = Pty::spawn(user.sandbox.command("hermes").arg("chat"), 120, 50);
    hermes.wait_for("❯");
    hermes.submit("[[main]] Go");
    user.wait_for("Check it", "running");
    model.release("child");
    user.wait_for("Check it", "done");
    drop(hermes);
    testkit::wait::that("Hermes's row to end", || user.agent("hermes")["ended_at"] != Value::Null);
}

#[test]
#[ignore = "needs Claude Code"]
fn under_run_a_harness_with_hooks_shows_each_child_once() {
    let spawn = Step::call("Agent", harness::claude::child("Lint it", "child", false));
    let (user, _model) =
        connect("claude", harness::claude::prepare, Script::default().with("main", [spawn]));
    user.ok(&[
        "run",
        "--",
        "claude",
        "-p",
        "[[main]] Go",
        "--permission-mode",
        "default",
        "--output-format",
        "stream-json",
        "--verbose",
    ]);
    assert_eq!(user.tree(), ["claude: done", "  Lint it: done"]);
}
