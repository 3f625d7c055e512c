//! Hermes.

use subagents_core::tree::State;

use crate::replay::Replay;

#[test]
fn children_show_their_goals_and_all_that_they_said() {
    let replay = Replay::of("hermes", "parallel").whole();
    replay.assert_rows(&["hermes: done", "  Subagent 1: done", "  Subagent 2: failed"]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Check the tests", "one");
    replay.assert_billed("hermes", "main");
    assert_eq!(replay.times_said("Looking."), 1);
    assert_eq!(replay.times_said("Checked."), 1);

    let running = Replay::of("hermes", "parallel").until("echo one");
    assert_eq!(running.agent("Check the tests").tool.unwrap().summary, "echo one");
    // Its sibling is still at work, so Hermes has not said that it stopped.
    Replay::of("hermes", "parallel").until("refuses").assert_failed("Review the docs");
}

#[test]
fn an_approval_a_question_and_a_failed_turn_show() {
    for (last, state, question) in [
        // Hermes's own model judges the command first, and nobody is asked for that.
        (r#""surface":"smart""#, State::Running, None),
        (r#""surface":"cli""#, State::Waiting, Some("Allow: rm -r missing")),
        ("post_tool_call", State::Running, None),
        ("Which one?", State::Waiting, Some("Which one?")),
        ("user_response", State::Running, None),
    ] {
        let replay = Replay::of("hermes", "dialogs").until(last);
        assert_eq!(replay.agent("hermes").state, state, "{last}");
        assert_eq!(replay.question("hermes").as_deref(), question, "{last}");
    }
    let failed = Replay::of("hermes", "dialogs").until("The mock model refuses").agent("hermes");
    assert!(failed.turn_failed);
    assert_eq!(failed.state, State::Idle);
}
