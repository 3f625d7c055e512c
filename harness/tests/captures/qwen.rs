//! Qwen Code.

use serde_json::json;
use subagents_core::tree::State;

use crate::replay::Replay;

fn replay() -> Replay {
    Replay::of("qwen", "children").with_meta_files()
}

#[test]
fn children_are_named_placed_and_ended_by_its_files() {
    let replay = replay().until("[[ask]] Go").with_final_files();
    replay.assert_rows(&[
        "qwen: running",
        "  Review the API: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
    assert_eq!(replay.agent("Review the docs").reason.unwrap(), "400 The mock model refuses");
    replay.assert_billed("Check the tests", "inner");
    assert_eq!(replay.agent("Check the tests").model.unwrap(), "qwen3.7-max");
    assert_eq!(replay.transcript("Check the tests")[1..], ["glob(*.md)", "ok", "Checked."]);
}

#[test]
fn dialogs_wait_on_their_agent() {
    assert_eq!(replay().whole().agent("Make a file").state, State::Done);

    let child = replay().until("permission to use run_shell_command").agent("Make a file");
    assert_eq!(child.state, State::Waiting);
    assert_eq!(child.question.unwrap().text, "Allow run_shell_command: touch ../made.txt");

    // This request carries the id of a child that has ended.
    let asking = replay().until("permission to use ask_user_question");
    assert_eq!(asking.question("qwen").unwrap(), "Which database?");
}

#[test]
fn a_child_that_ran_out_of_turns_has_failed_although_its_stop_hook_fired() {
    let mut replay = replay().until("[[ask]] Go");
    assert_eq!(replay.agent("Review the API").state, State::Done);

    let files = replay.capture.home_files();
    let meta = files.iter().find(|file| file.ends_with("toolu_0_0.meta.json")).unwrap();
    replay.write(meta, &json!({"status": "failed", "lastError": "MAX_TURNS"}).to_string());
    replay.observe();
    let child = replay.agent("Review the API");
    assert_eq!(child.state, State::Failed);
    assert_eq!(child.reason.unwrap(), "MAX_TURNS");
}
