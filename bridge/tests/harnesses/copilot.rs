//! Captures of Copilot CLI, replayed.

use crate::captures::Replay;
use crate::kit::text;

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
    assert_eq!(replay.user.agent("Check the tests")["model"], "claude-opus-5.5");
    let logs = replay.user.ok(&["logs", text(&replay.user.agent("Check the tests")["id"])]);
    assert!(logs.contains("Looking.") && logs.contains("Checked."), "{logs}");
}

#[test]
fn dialogs_wait_on_their_agent() {
    let until = |last| Replay::of("copilot", "dialogs").until(Some(last));
    assert_eq!(until("elicitation_dialog").user.agent("copilot")["question"], "Use a database?");
    until("permission_prompt").assert_asks("Run command: touch made.txt");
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
