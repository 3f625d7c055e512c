//! Codex.

use serde_json::json;
use subagents_core::event::{Ending, Fact, View};
use subagents_core::tree::State;

use crate::replay::Replay;

#[test]
fn nested_children_are_named_after_their_tasks_and_billed_separately() {
    let replay = Replay::of("codex", "nested").whole();
    assert_eq!(replay.rows(), ["codex: done", "  plan: done", "    check: done"]);
    assert_eq!(replay.agent("Check the tests").view, View::Viewer);
    replay.assert_billed("codex", "main");
    replay.assert_billed("Plan the work", "outer");
    replay.assert_billed("Check the tests", "inner");
    let patching = Replay::of("codex", "nested").until("Add File");
    assert_eq!(patching.agent("check").tool.unwrap().summary, "notes.md");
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
    let working = Replay::of("codex", "follow-up").until("echo again");
    assert_eq!(working.rows(), ["codex: running", "  map_routes: running"]);
    assert_eq!(working.agent("map_routes").activity.unwrap(), "[[more]] Look again");
    for event in &working.events {
        assert!(!matches!(event.fact, Fact::End { status: Ending::Cancelled, .. }), "{event:?}");
    }
    Replay::of("codex", "follow-up").whole().assert_rows(&["codex: done", "  map_routes: done"]);
}

#[test]
fn a_patch_counts_each_of_its_files() {
    let mut replay = Replay::of("codex", "nested").until("Add File");
    let check = replay.agent("check");
    let patch = "*** Begin Patch\n*** Add File: a\n+1\n*** Update File: b\n@@\n-1\n+2\n\
        *** Delete File: c\n*** End Patch";
    replay.hook(&json!({
        "hook_event_name": "PostToolUse", "session_id": check.origin.root, "agent_id": check.source_id,
        "tool_name": "apply_patch", "tool_use_id": "three", "tool_input": {"command": patch},
        "tool_response": "Success. Updated the following files:\nA a\nM b\nD c\n",
    }));
    assert_eq!([check.files_changed, replay.agent("check").files_changed], [0, 3]);
}

#[test]
fn a_permission_request_shows() {
    let asking = Replay::of("codex", "allowed").until("PermissionRequest");
    asking.assert_child_asks("Allow Bash: touch made.txt");
}

#[test]
fn a_child_ends_correctly_when_no_hook_fires() {
    assert_eq!(Replay::of("codex", "allowed").whole().agent("make").state, State::Done);
    assert_eq!(Replay::of("codex", "denied").whole().agent("make").state, State::Cancelled);
    Replay::of("codex", "api-error").whole().assert_failed("make");
}

#[test]
fn blocking_and_async_questions_both_make_the_agent_wait() {
    for (last, state, question) in [
        ("Which database?", State::Waiting, Some("Which database?")),
        ("PostToolUse", State::Running, None),
        ("echo meanwhile", State::Waiting, Some("Which port?")),
        ("\"Stop\"", State::Idle, None),
    ] {
        let replay = Replay::of("codex", "questions").until(last);
        assert_eq!(replay.agent("codex").state, state, "{last}");
        assert_eq!(replay.question("codex").as_deref(), question, "{last}");
    }
}

#[test]
fn an_older_models_child_goes_by_its_nickname() {
    let replay = Replay::of("codex", "first-protocol").whole();
    let name = replay.agent("Check the tests").name;
    let payloads = replay.capture.read(&replay.sandbox, "hooks.jsonl");
    assert!(payloads.contains(&format!(r#"nickname\":\"{name}"#)), "{name}");
    replay.assert_billed("Check the tests", "child");
    let shown = ["> [[child]] Check the tests", "exec_command(ls missing)", "failed", "Checked."];
    assert_eq!(replay.transcript("Check the tests"), shown);
}
