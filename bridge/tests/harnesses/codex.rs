//! Codex: its captures replayed, and the real program.

use serde_json::{Value, json};
use testkit::{Pty, Script, Step, harness};

use crate::captures::Replay;
use crate::kit::{User, connect, text};
use crate::screen::Screen;

#[test]
fn codex_children_nest_and_are_billed_apart() {
    let replay = Replay::of("codex", "nested").whole();
    let [outer, inner] = ["Plan the work", "Check the tests"].map(|task| replay.user.agent(task));
    assert_eq!(
        (&inner["parent"], &inner["status"], &inner["view"]),
        (&outer["id"], &json!("done"), &json!("viewer"))
    );
    assert!(
        replay.read("hooks.jsonl").contains(&format!("nickname\\\":\\\"{}", text(&inner["name"])))
    );
    replay.assert_billed("Plan the work", "outer");
    replay.assert_billed("Check the tests", "inner");
    let shown = [
        "> [[inner]] Check the tests",
        "Looking.",
        "exec_command(ls missing)",
        "failed",
        "exec_command(echo fine)",
        "ok",
        "Checked.",
    ];
    assert_eq!(replay.transcript("Check the tests"), shown);
}

#[test]
fn codex_questions_and_the_endings_that_fire_no_hook() {
    Replay::of("codex", "allowed")
        .until(Some("PermissionRequest"))
        .assert_asks("Allow Bash: touch made.txt");
    assert_eq!(Replay::of("codex", "allowed").whole().user.agent("Make a file")["status"], "done");
    assert_eq!(
        Replay::of("codex", "denied").whole().user.agent("Make a file")["status"],
        "cancelled"
    );
    Replay::of("codex", "api-error").whole().assert_failed("Make a file");
}

#[test]
fn run_translates_its_stream() {
    let replay = Replay::of("codex", "stream").stream();
    replay.assert_rows(&["codex: done", "  Subagent 1: done"]);
    replay.assert_billed("codex", "main");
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
