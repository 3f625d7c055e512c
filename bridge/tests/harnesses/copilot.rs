//! Copilot CLI: its captures replayed, and the real program.

use serde_json::json;
use testkit::{Pty, Script, Step, harness};

use crate::captures::Replay;
use crate::kit::{a_child_asks, connect, then_finish};

#[test]
fn copilot_children_are_named_and_ended_by_its_log() {
    let replay = Replay::of("copilot", "stream").whole();
    replay.assert_rows(&[
        "copilot: done",
        "  Plan the work: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Check the tests", "inner");
    Replay::of("copilot", "allowed")
        .until(Some("permission_prompt"))
        .assert_asks("Run command: touch made.txt");
}

#[test]
fn run_translates_its_stream() {
    let replay = Replay::of("copilot", "stream").stream();
    replay.assert_rows(&[
        "copilot: done",
        "  Plan the work: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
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
