//! Captures of Qwen Code, replayed.

use serde_json::json;

use crate::captures::Replay;
use crate::kit::text;

fn replay() -> Replay {
    Replay::of("qwen", "children").with_meta_files()
}

#[test]
fn children_are_named_placed_and_ended_by_its_files() {
    let replay = replay().until(Some("[[ask]] Go")).with_records();
    replay.assert_rows(&[
        "qwen: running",
        "  Review the API: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
    assert_eq!(replay.user.agent("Review the docs")["reason"], "400 The mock model refuses");
    replay.assert_billed("Check the tests", "inner");
    assert_eq!(replay.user.agent("Check the tests")["model"], "qwen3.7-max");
    assert_eq!(replay.transcript("Check the tests")[1..], ["glob(*.md)", "ok", "Checked."]);
}

#[test]
fn dialogs_wait_on_their_agent() {
    assert_eq!(replay().whole().user.agent("Make a file")["status"], "done");
    let asking = replay().until(Some("permission to use run_shell_command"));
    let child = asking.user.agent("Make a file");
    assert_eq!(
        [&child["status"], &child["question"]],
        ["waiting", "Allow run_shell_command: touch ../made.txt"]
    );
    // This request carries the id of a child that has ended.
    let asking = replay().until(Some("permission to use ask_user_question"));
    assert_eq!(asking.user.agent("qwen")["question"], "Which database?");
}

#[test]
fn a_child_that_ran_out_of_turns_has_failed_although_its_stop_hook_fired() {
    let replay = replay().until(Some("[[ask]] Go"));
    assert_eq!(replay.user.agent("Review the API")["status"], "done");
    let metas = testkit::sandbox::files_below(&replay.user.sandbox.path("home/.qwen"));
    let meta =
        metas.iter().find(|it| it.to_string_lossy().ends_with("toolu_0_0.meta.json")).unwrap();
    std::fs::write(meta, json!({"status": "failed", "lastError": "MAX_TURNS"}).to_string())
        .unwrap();
    let child = replay.user.agent("Review the API");
    assert_eq!([text(&child["status"]), text(&child["reason"])], ["failed", "MAX_TURNS"]);
}

#[test]
fn a_late_hook_of_an_idle_prompt_does_not_end_the_next_turn() {
    let (replay, was_idle) = (Replay::of("qwen", "children"), jiff::Timestamp::now().to_string());
    let payloads = [
        json!({"hook_event_name": "UserPromptSubmit", "session_id": "s"}),
        json!({"hook_event_name": "Notification", "session_id": "s", "notification_type": "idle_prompt", "timestamp": was_idle}),
    ];
    payloads.iter().for_each(|it| _ = replay.user.feed(&["hook", "qwen"], &it.to_string()));
    replay.assert_rows(&["qwen: running"]);
}
