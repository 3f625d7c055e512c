//! Gemini CLI: its captures replayed, and the real program.

use serde_json::json;
use testkit::{Pty, Script, Step, harness};

use crate::captures::Replay;
use crate::kit::{a_child_asks, connect, then_finish};

#[test]
fn gemini_calls_go_to_the_child_that_made_them() {
    let running = Replay::of("gemini", "stream").until(Some("echo one"));
    assert_eq!(running.user.agent("Review the API")["tool"]["summary"], "echo one");
    assert_eq!(running.user.agent("gemini")["tool"]["name"], "invoke_agent");
    let replay = Replay::of("gemini", "stream").whole();
    replay.assert_rows(&["gemini: done", "  generalist: done", "  generalist: failed"]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Review the API", "one");
    let shown =
        ["> [[one]] Review the API", "run_shell_command(echo one)", "ok", "complete_task()"];
    assert_eq!(replay.transcript("Review the API"), shown);
    Replay::of("gemini", "allowed")
        .until(Some("ToolPermission"))
        .assert_asks("Allow run_shell_command: touch made.txt");
}

#[test]
fn run_translates_its_stream() {
    let replay = Replay::of("gemini", "stream").stream();
    replay.assert_rows(&["gemini: done", "  generalist: done", "  generalist: done"]);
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
