//! Hermes: its captures replayed, and the real program.

use serde_json::{Value, json};
use testkit::{Pty, Script, Step, harness};

use crate::captures::Replay;
use crate::kit::{connect, then_finish};

#[test]
fn hermes_children_show_their_goals() {
    let replay = Replay::of("hermes", "nested").whole();
    replay.assert_rows(&[
        "hermes: done",
        "  Subagent 1: done",
        "    Subagent 1: done",
        "  Subagent 2: failed",
    ]);
    assert_eq!(
        replay.user.agent("Check the tests")["parent"],
        replay.user.agent("Plan the work")["id"]
    );
    replay.assert_failed("Review the docs");
    replay.assert_billed("Check the tests", "inner");
    let running = Replay::of("hermes", "nested").until(Some("echo inner"));
    assert_eq!(running.user.agent("Check the tests")["tool"]["summary"], "echo inner");
    let asking = Replay::of("hermes", "allowed").until(Some("pre_approval_request"));
    assert_eq!(asking.user.agent("hermes")["question"], "Allow: rm -r missing");
    assert_eq!(
        Replay::of("hermes", "allowed").until(Some("post_approval")).user.tree(),
        ["hermes: running"]
    );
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
