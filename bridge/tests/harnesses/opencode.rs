//! Real OpenCode in real Zellij: native navigation, and a person's orders.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use subagents_core::event::Origin;
use testkit::harness::opencode::{self, READY};
use testkit::{Script, Step, wait};
use zellij_subagents::clock;

use crate::captures::Replay;
use crate::kit::{User, connect, succeeded};
use crate::screen::Screen;

const BACK: &str = "Back to main agent";

fn task(name: &str) -> Value {
    json!({"description": format!("Job {name}"), "prompt": format!("[[{name}]] Work"), "subagent_type": "general"})
}

fn bash(command: &str) -> Step {
    Step::call("bash", json!({"command": command, "description": "Run it"}))
}

fn start(user: &User) -> Screen<'_> {
    let screen = Screen::open(user, "subagents");
    screen.pty.submit("opencode");
    screen.pty.wait_for(READY);
    screen.pty.submit("[[main]] Go");
    screen
}

#[test]
#[ignore = "needs OpenCode and Zellij"]
fn selecting_a_child_moves_opencodes_own_screen() {
    let script = Script::default()
        .with("main", [Step::call("task", task("outer")), Step::text("All finished.")])
        .with("outer", [Step::call("task", task("inner"))])
        .with("inner", [Step::text("Checked.").after("inner")]);
    let (user, model) = connect("opencode", opencode::prepare, script);
    let screen = start(&user);
    screen.pty.wait_rows(&["Job inner"]);
    assert_eq!(
        user.tree(),
        ["opencode: running", "  Job outer: running", "    Job inner: running"]
    );

    // The first mention is the line of the call that started it.
    screen.pty.wait_rows(&["task Job inner", "Job inner"]);
    let (column, row) = screen.pty.find("task Job inner");
    screen.pty.click_at((column + 2, row + 1));
    screen.pty.wait_for("⑂ Job inner");
    screen.pty.wait_for("[[inner]] Work");
    // By hand, one level up: the header follows.
    screen.pty.send("\x1b[A");
    screen.pty.wait_for("⑂ Job outer");
    screen.pty.click(BACK);
    screen.loses(BACK);
    screen.pty.wait_for("[[main]] Go");

    // The door: neither a command without a key nor a journal line moves the screen.
    let inner = user.id("Job inner", "running");
    assert!(user.fails(&["view", &inner]).contains("refused"));
    let shown = || user.journal().matches("\"showing\"").count();
    wait::that("OpenCode to confirm each move", || shown() == 3);
    let replayed =
        user.journal().lines().find(|line| line.contains("\"showing\"")).unwrap().to_owned();
    user.sandbox.write("state/journal/current.ndjson", format!("{}{replayed}\n", user.journal()));
    model.release("inner");
    screen.pty.wait_for("All finished.");
    screen.pty.wait_no_row("Job outer");
    assert_eq!(shown(), 4);
}

#[test]
#[ignore = "needs OpenCode and Zellij"]
fn one_child_is_cancelled_and_one_is_steered_and_no_sibling_notices() {
    let three = Step::call("task", task("one"))
        .and_call("task", task("two"))
        .and_call("task", task("three"));
    let script = Script::default()
        .with("main", [three, Step::text("All finished.")])
        .with("one", [Step::call("task", task("below"))])
        .with("below", [Step::text("Never said.").after("never")])
        .with("two", [bash("echo two").after("two")])
        .with("three", [bash("echo three").after("three")]);
    let (user, model) = connect("opencode", opencode::prepare, script);
    let screen = start(&user);
    ["never", "two", "three"].into_iter().for_each(|gate| model.reach(gate));
    user.wait_for("Job below", "running");

    user.act(&["cancel", &user.id("Job one", "running")]);
    user.wait_for("Job one", "cancelled");
    user.wait_for("Job below", "cancelled");
    user.act(&["steer", &user.id("Job two", "running"), "Skip the vendored code"]);
    user.act(&["view", &user.id("Job two", "running")]);
    screen.pty.wait_for("Skip the vendored code");
    screen.pty.click(BACK);
    assert!(!user.journal().contains("delivered"));
    ["two", "three"].into_iter().for_each(|gate| model.release(gate));

    screen.pty.wait_for("All finished.");
    user.wait_for("Job two", "done");
    user.wait_for("Job three", "done");
    assert!(model.requests("two")[1].body.to_string().contains("Skip the vendored code"));
    assert!(!model.heard("three", "vendored") && !model.heard("main", "vendored"));
    assert!(user.journal().contains("delivered"));
}

#[test]
#[ignore = "needs OpenCode and Zellij"]
fn requests_are_allowed_denied_and_still_answerable_in_opencodes_dialog() {
    let script = Script::default()
        .with("main", [Step::call("task", task("child")), Step::text("All finished.")])
        .with("child", [bash("touch allowed"), bash("touch denied"), bash("touch dialog")]);
    let (user, model) = connect("opencode", opencode::prepare, script);
    let screen = start(&user);
    screen.pty.wait_rows(&["Allow bash: touch allowed"]);
    let child = user.id("Job child", "waiting");
    user.act(&["answer", &child, "yes"]);
    screen.pty.wait_rows(&["Allow bash: touch denied"]);
    user.act(&["answer", &child, "no", "Not that file"]);
    screen.pty.wait_rows(&["Allow bash: touch dialog"]);
    screen.pty.answer("Permission required", "\r");
    user.wait_for("Job child", "done");
    let made =
        ["allowed", "denied", "dialog"].map(|file| user.sandbox.project().join(file).exists());
    assert_eq!(made, [true, false, true]);
    assert!(model.heard("child", "Not that file"));
}

#[test]
fn a_request_to_navigate_expires() {
    let user = User::new();
    let mut listener = user
        .command(&["listen", "opencode"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let to = Origin {
        session: Some("work".into()),
        pane: Some(3),
        harness: "opencode".into(),
        root: "r".into(),
        ..Origin::default()
    };
    // The order that is not stale is dated ahead, so that a slow machine cannot age it.
    for (agent, at) in [
        ("stale", clock::now() - Duration::from_secs(6)),
        ("fresh", clock::now() + Duration::from_secs(600)),
    ] {
        let letter = json!({"v": 1, "at": at, "to": to, "agent": agent, "order": "navigate"});
        user.sandbox
            .write(format!("state/door/orders/{}.{agent}", to.id(None)), letter.to_string());
    }
    let snapshot = json!({"root": "r", "main": {"status": "idle"}, "agents": []});
    writeln!(listener.stdin.as_ref().unwrap(), "{snapshot}").unwrap();
    let first = BufReader::new(listener.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.contains("fresh"), "{first}");
    assert!(listener.wait().unwrap().success());
}

#[test]
fn opencode_children_nest_and_ask() {
    let replay = Replay::of("opencode", "nested").whole();
    replay.assert_rows(&[
        "opencode: done",
        "  Plan the work: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Check the tests", "inner");
    assert_eq!(replay.user.agent("Check the tests")["view"], "native");
    Replay::of("opencode", "allowed")
        .until(Some("Allow bash"))
        .assert_asks("Allow bash: touch made.txt");
}

#[test]
fn run_translates_its_stream() {
    let replay = Replay::of("opencode", "stream").stream();
    replay.assert_rows(&["opencode: done", "  Plan the work: done", "  Review the docs: failed"]);
    replay.assert_billed("opencode", "main");
}

#[test]
fn a_listener_that_starts_again_revives_nobody_and_ends_who_has_gone() {
    let user = User::new();
    let send = |agents: Value| {
        let snapshot = json!({"root": "r", "main": {"status": "running"}, "agents": agents});
        succeeded(&user.feed(&["listen", "pi"], &snapshot.to_string()));
    };
    let row = |id: &str, status: &str| json!({"id": id, "name": id, "status": status});
    send(json!([
        row("over", "failed"),
        row("goes", "running"),
        row("stays", "running"),
        row("odd", "dancing")
    ]));
    let ended = user.agent("over")["ended_at"].clone();
    send(json!([row("over", "failed"), row("stays", "running")]));
    assert_eq!(user.tree(), ["pi: running", "  over: failed", "  goes: lost", "  stays: running"]);
    assert_eq!(user.agent("over")["ended_at"], ended);
}
