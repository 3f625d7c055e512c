//! Captures of Codex, replayed.

use serde_json::json;

use crate::captures::Replay;

#[test]
fn children_nest_go_by_their_tasks_and_are_billed_apart() {
    let replay = Replay::of("codex", "nested").whole();
    assert_eq!(replay.user.tree(), ["codex: done", "  plan: done", "    check: done"]);
    assert_eq!(replay.user.agent("Check the tests")["view"], "viewer");
    replay.assert_billed("codex", "main");
    replay.assert_billed("Plan the work", "outer");
    replay.assert_billed("Check the tests", "inner");
    let patching = Replay::of("codex", "nested").until(Some("Add File"));
    assert_eq!(patching.user.agent("check")["tool"]["summary"], "notes.md");
}

#[test]
fn a_childs_view_has_its_own_real_calls_and_nothing_of_its_parents() {
    let shown = [
        "> [[inner]] Check the tests",
        "Looking.",
        "exec_command(ls missing)",
        "failed",
        "apply_patch(/sandbox/project/notes.md)+",
        "ok",
        "apply_patch(/sandbox/project/notes.md)+",
        "ok",
        "Checked.",
    ];
    assert_eq!(Replay::of("codex", "nested").transcript("Check the tests"), shown);
}

#[test]
fn a_child_that_is_given_more_work_runs_again_with_that_task() {
    let working = Replay::of("codex", "follow-up").until(Some("echo again"));
    assert_eq!(working.user.tree(), ["codex: running", "  map_routes: running"]);
    assert_eq!(working.user.agent("map_routes")["activity"], "[[more]] Look again");
    assert!(!working.user.journal().contains("cancelled"));
    Replay::of("codex", "follow-up").whole().assert_rows(&["codex: done", "  map_routes: done"]);
}

#[test]
fn requests_and_the_endings_that_fire_no_hook() {
    Replay::of("codex", "allowed")
        .until(Some("PermissionRequest"))
        .assert_asks("Allow Bash: touch made.txt");
    assert_eq!(Replay::of("codex", "allowed").whole().user.agent("make")["status"], "done");
    assert_eq!(Replay::of("codex", "denied").whole().user.agent("make")["status"], "cancelled");
    Replay::of("codex", "api-error").whole().assert_failed("make");
}

#[test]
fn both_kinds_of_question_wait() {
    for (last, status, question) in [
        ("Which database?", "waiting", json!("Which database?")),
        ("PostToolUse", "running", json!(null)),
        ("echo meanwhile", "waiting", json!("Which port?")),
        ("\"Stop\"", "idle", json!(null)),
    ] {
        let main = Replay::of("codex", "questions").until(Some(last)).user.agent("codex");
        assert_eq!((&main["status"], &main["question"]), (&json!(status), &question), "{last}");
    }
}

#[test]
fn an_older_models_child_goes_by_its_nickname() {
    let replay = Replay::of("codex", "first-protocol").whole();
    let child = replay.user.agent("Check the tests");
    assert!(
        replay
            .read("hooks.jsonl")
            .contains(&format!("nickname\\\":\\{}", &child["name"].to_string()[..3]))
    );
    replay.assert_billed("Check the tests", "child");
    let shown = ["> [[child]] Check the tests", "exec_command(ls missing)", "failed", "Checked."];
    assert_eq!(replay.transcript("Check the tests"), shown);
}

#[test]
fn under_run_the_rollouts_tell_what_the_stream_does_not() {
    let replay = Replay::of("codex", "stream").with_records().stream();
    assert_eq!(replay.user.tree(), ["codex: done", "  plan: done", "    check: done"]);
    replay.assert_billed("codex", "main");
    replay.assert_billed("check", "inner");
}
