//! Real OpenCode 1 and 2 in real Zellij: native navigation, and a person's orders.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;
use testkit::harness::opencode::{OpenCode, READY};
use testkit::harness::{Harness, Task};
use testkit::{Model, Script, Step, wait};

use crate::kit::User;
use crate::screen::Screen;

const BACK: &str = "Back to main agent";
const OUTER: Task = Task { conversation: "outer", title: "Job outer" };
const INNER: Task = Task { conversation: "inner", title: "Job inner" };
const ONE: Task = Task { conversation: "one", title: "Job one" };
const TWO: Task = Task { conversation: "two", title: "Job two" };
const THREE: Task = Task { conversation: "three", title: "Job three" };
const BELOW: Task = Task { conversation: "below", title: "Job below" };
const CHILD: Task = Task { conversation: "child", title: "Job child" };

testkit::for_both_opencode_versions! {
    selecting_a_child_moves_opencodes_own_screen
    one_child_is_cancelled_and_one_is_steered_and_no_sibling_notices
    requests_are_allowed_denied_and_still_answerable_in_opencodes_dialog
    the_main_agent_is_steered_and_what_was_said_is_on_record
    run_shows_a_headless_turn_once
    a_cancelled_headless_turn_goes_no_further
}

fn delegate(version: OpenCode, tasks: &[Task]) -> Step {
    version.delegate(tasks).remove(0)
}

/// Connects OpenCode with nesting on and with `touch` needing permission. Neither is a default.
fn connect(version: OpenCode, script: Script) -> (User, Model) {
    let mut user = User::with_programs();
    let model = Model::start(script);
    version.prepare(&mut user.sandbox, &model);
    version.allow_nesting(&mut user.sandbox);
    version.ask_before_touch(&mut user.sandbox);
    user.ok(&["setup", "--yes", "opencode"]);
    (user, model)
}

fn start(user: &User) -> Screen<'_> {
    let screen = Screen::open(user, "subagents");
    screen.pty.submit("opencode");
    screen.pty.wait_for(READY);
    screen.pty.wait_for("Build · mock");
    screen.pty.submit("[[main]] Go");
    screen
}

fn selecting_a_child_moves_opencodes_own_screen(version: OpenCode) {
    let script = Script::default()
        .with("main", [delegate(version, &[OUTER]), Step::text("All finished.")])
        .with("outer", [delegate(version, &[INNER])])
        .with("inner", [Step::text("Checked.").after("inner")]);
    let (user, model) = connect(version, script);
    let screen = start(&user);
    screen.pty.wait_rows(&["● Job inner"]);
    assert_eq!(
        user.tree(),
        ["opencode: running", "  Job outer: running", "    Job inner: running"]
    );

    // OpenCode reports only where its screen is now, so two quick moves could be reported as one.
    let shown = || user.journal().matches("\"showing\"").count();
    screen.pty.click("● Job inner");
    screen.pty.wait_for("⑂ Job inner");
    screen.pty.wait_for("[[inner]] Job inner");
    wait::that("OpenCode to confirm the first move", || shown() == 1);
    // The person goes up one level with OpenCode's own keys, and the header follows.
    if version == OpenCode::V2 {
        screen.pty.wait_for("General: Job outer");
    }
    screen.pty.send(if version == OpenCode::V1 { "\x1b[A" } else { "\x1b[A\r" });
    screen.pty.wait_for("⑂ Job outer");
    wait::that("OpenCode to confirm the second move", || shown() == 2);
    screen.pty.click_in_panes(BACK);
    screen.loses(BACK);
    screen.pty.wait_for("[[main]] Go");

    // Neither a command without a key nor a journal line moves the screen.
    let inner = user.id("Job inner", "running");
    assert!(user.fails(&["view", &inner]).contains("refused"));
    wait::that("OpenCode to confirm the last move", || shown() == 3);
    let replayed =
        user.journal().lines().find(|line| line.contains("\"showing\"")).unwrap().to_owned();
    user.sandbox.write("state/journal/current.ndjson", format!("{}{replayed}\n", user.journal()));
    model.release("inner");
    screen.pty.wait_for("All finished.");
    screen.pty.wait_no_row("Job outer");
    assert_eq!(shown(), 4);
}

fn one_child_is_cancelled_and_one_is_steered_and_no_sibling_notices(version: OpenCode) {
    let three = delegate(version, &[ONE, TWO, THREE]);
    let script = Script::default()
        .with("main", [three, Step::text("All finished.")])
        .with("one", [delegate(version, &[BELOW])])
        .with("below", [Step::text("Never said.").after("never")])
        .with("two", [version.shell("echo two").after("two")])
        .with("three", [version.shell("echo three").after("three")]);
    let (user, model) = connect(version, script);
    let screen = start(&user);
    for gate in ["never", "two", "three"] {
        model.reach(gate);
    }
    user.wait_for("Job below", "running");

    user.act(&["cancel", &user.id("Job one", "running")]);
    user.wait_for("Job one", "cancelled");
    user.wait_for("Job below", "cancelled");
    user.act(&["steer", &user.id("Job two", "running"), "Skip the vendored code"]);
    user.act(&["view", &user.id("Job two", "running")]);
    screen.pty.wait_for("Skip the vendored code");
    screen.pty.click_in_panes(BACK);
    assert!(!user.journal().contains("delivered"));
    for gate in ["two", "three"] {
        model.release(gate);
    }

    screen.pty.wait_for("All finished.");
    user.wait_for("Job two", "done");
    user.wait_for("Job three", "done");
    assert!(model.requests("two")[1].body.to_string().contains("Skip the vendored code"));
    assert!(!model.heard("three", "vendored") && !model.heard("main", "vendored"));
    assert!(user.journal().contains("delivered"));
}

fn requests_are_allowed_denied_and_still_answerable_in_opencodes_dialog(version: OpenCode) {
    let script = Script::default()
        .with("main", [delegate(version, &[CHILD]), Step::text("All finished.")])
        .with(
            "child",
            [
                version.shell("touch allowed"),
                version.shell("touch denied"),
                version.shell("touch dialog"),
            ],
        );
    let (user, model) = connect(version, script);
    let screen = start(&user);
    let tool = if version == OpenCode::V1 { "bash" } else { "shell" };
    let asks = |command| format!("Allow {tool}: {command}");
    screen.pty.wait_rows(&[&asks("touch allowed")]);
    let child = user.id("Job child", "waiting");
    user.act(&["answer", &child, "yes"]);
    screen.pty.wait_rows(&[&asks("touch denied")]);
    user.act(&["answer", &child, "no", "Not that file"]);
    screen.pty.wait_rows(&[&asks("touch dialog")]);
    screen.pty.answer("Permission required", "\r");
    user.wait_for("Job child", "done");
    let made =
        ["allowed", "denied", "dialog"].map(|file| user.sandbox.project().join(file).exists());
    assert_eq!(made, [true, false, true]);
    assert!(model.heard("child", "Not that file"));
}

fn the_main_agent_is_steered_and_what_was_said_is_on_record(version: OpenCode) {
    let script = Script::default()
        .with("main", [delegate(version, &[CHILD]), Step::text("All finished.")])
        .with("child", [Step::text("Checked.").after("child")]);
    let (user, model) = connect(version, script);
    let screen = start(&user);
    model.reach("child");
    user.act(&["steer", &user.id("opencode", "running"), "Be brief"]);
    screen.pty.wait_pane("Be brief");
    model.release("child");
    user.wait_for("opencode", "idle");
    assert!(model.heard("main", "Be brief") && !model.heard("child", "Be brief"));
    for said in ["delivered", "[[main]] Go", "Checked.", "All finished."] {
        wait::that(said, || user.journal().contains(said));
    }
    let count = |fact: &str| user.journal().matches(&format!(r#"{{"{fact}":{{"text""#)).count();
    assert_eq!([count("prompt"), count("reply")], [3, 2], "{}", user.journal());
}

fn run_shows_a_headless_turn_once(version: OpenCode) {
    let script = Script::default()
        .with("main", [delegate(version, &[CHILD]), Step::text("All finished.")])
        .with("broken", [Step::error("The mock model refuses")]);
    let (user, model) = connect(version, script);
    user.ok(&["run", "--", "opencode", "run", "--format", "json", "[[main]] Go"]);
    assert_eq!(user.tree(), ["opencode: done", "  Job child: done"]);
    assert_eq!(user.agent("opencode")["tokens"]["output"], model.billed("main").output);
    user.output(&["run", "--name", "b", "--", "opencode", "run", "--format", "json", "[[broken]]"]);
    assert_eq!(user.wait_for("b", "failed")["reason"], "The mock model refuses");
}

fn a_cancelled_headless_turn_goes_no_further(version: OpenCode) {
    assert_cancel_ends_the_turn(version, &["opencode"]);
}

/// Runs its arguments, and kills that program on `SIGINT`, before it can tell its server.
const QUICK_TO_DIE: &str = "import signal, subprocess, sys
opencode = subprocess.Popen(sys.argv[1:], start_new_session=True)
signal.signal(signal.SIGINT, lambda *_: opencode.kill())
opencode.wait()";

#[test]
#[ignore = "needs OpenCode 2"]
fn a_cancelled_turn_ends_even_if_opencode_never_told_its_server() {
    assert_cancel_ends_the_turn(OpenCode::V2, &["python3", "-c", QUICK_TO_DIE, "opencode"]);
}

fn assert_cancel_ends_the_turn(version: OpenCode, program: &[&str]) {
    let script = Script::default().with("main", [version.work(), version.work().after("main")]);
    let (user, model) = connect(version, script);
    let mut run = user.command(&["run", "--harness", "opencode", "--"]);
    run.args(program).args(["run", "--format", "json", "[[main]] Go"]);
    let mut run = run.stdout(Stdio::null()).spawn().unwrap();
    model.reach("main");
    wait::that("the first step is on record", || !user.agent("opencode")["tokens"].is_null());

    user.act(&["cancel", &user.id("opencode", "running")]);
    run.wait().unwrap();
    user.wait_for("opencode", "cancelled");
    model.release("main");
    std::thread::sleep(Duration::from_secs(4));
    assert_eq!(model.requests("main").len(), 2);
}

/// An MCP server whose one tool asks a person.
const MCP_SERVER: &str = r#"
import json, sys
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
for message in map(json.loads, sys.stdin):
    method, id, form = message.get("method"), message.get("id"), {"type": "object", "properties": {"colour": {"type": "string"}}}
    if method == "initialize":
        send(id=id, result={"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "paint", "version": "1"}})
    elif method == "tools/list":
        send(id=id, result={"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]})
    elif method == "tools/call":
        call = id
        send(id="asked", method="elicitation/create", params={"message": "Which colour?", "requestedSchema": form})
    elif id == "asked":
        send(id=call, result={"content": [{"type": "text", "text": "Asked."}]})
    elif id is not None:
        send(id=id, error={"code": -32601, "message": "Not here"})
"#;

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn an_mcp_servers_form_waits_and_its_call_shows_by_name() {
    let call = Step::call("execute", json!({"code": "return await tools.paint.ask({})"}));
    let (user, _model) = connect(OpenCode::V2, Script::default().with("main", [call]));
    let server = json!({"type": "local", "command": ["python3", "-c", MCP_SERVER]});
    user.sandbox.write("project/opencode.json", json!({"mcp": {"paint": server}}).to_string());
    let screen = start(&user);
    let main = user.wait_for("opencode", "waiting");
    assert_eq!([&main["question"], &main["tool"]["name"]], ["Which colour?", "paint.ask"]);
    screen.pty.answer("is requesting input", "\x1b");
    user.wait_for("opencode", "idle");
}
