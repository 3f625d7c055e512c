//! Copilot CLI.

use crate::replay::Replay;

#[test]
fn children_are_named_and_ended_by_its_log() {
    let replay = Replay::of("copilot", "stream").whole();
    replay.assert_rows(&[
        "copilot: done",
        "  Plan the work: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Check the tests", "inner");
    assert_eq!(replay.agent("Check the tests").model.unwrap(), "claude-opus-5.5");
    assert!(replay.times_said("Looking.") > 0 && replay.times_said("Checked.") > 0);
}

#[test]
fn dialogs_wait_on_their_agent() {
    let asking = Replay::of("copilot", "dialogs").until("elicitation_dialog");
    assert_eq!(asking.question("copilot").unwrap(), "Use a database?");
    let asking = Replay::of("copilot", "dialogs").until("permission_prompt");
    let asking = asking.with_files_until("permission.requested");
    asking.assert_child_asks("Allow bash: touch made.txt");
}
