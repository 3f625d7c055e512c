//! OpenCode 1 and 2.

use subagents_core::event::View;
use subagents_core::tree::State;

use crate::replay::Replay;

const VERSIONS: [&str; 2] = ["opencode", "opencode2"];

#[test]
fn children_end_as_they_did_and_are_billed_apart() {
    for version in VERSIONS {
        let replay = Replay::of(version, "parallel").whole();
        replay.assert_rows(&[
            "opencode: done",
            "  Plan the work: done",
            "  Review the docs: failed",
        ]);
        replay.assert_failed("Review the docs");
        replay.assert_billed("Plan the work", "one");
        assert_eq!(replay.agent("Plan the work").view, View::Native);
        assert!(replay.times_said("Planned.") > 0);
    }
}

#[test]
fn children_nest_where_the_settings_allow_it() {
    for version in VERSIONS {
        let replay = Replay::of(version, "nested").whole();
        replay.assert_rows(&[
            "opencode: done",
            "  Plan the work: done",
            "    Check the tests: done",
        ]);
        replay.assert_billed("Check the tests", "inner");
    }
}

#[test]
fn a_permission_a_question_and_a_failed_turn_show() {
    for version in VERSIONS {
        let child = Replay::of(version, "dialogs").until("Allow read").agent("Read the secrets");
        assert_eq!(child.state, State::Waiting);
        assert!(child.question.unwrap().text.contains(".env"));

        let main = Replay::of(version, "dialogs").until(r#""text":"Which one?""#).agent("opencode");
        assert_eq!(main.state, State::Waiting);
        assert_eq!(main.question.unwrap().text, "Which one?");

        let main = Replay::of(version, "dialogs").until("The mock model refuses").agent("opencode");
        assert_eq!(main.state, State::Idle);
        assert_eq!(main.reason.unwrap(), "The mock model refuses");
    }
}
