//! Captures of Claude Code, replayed.

use serde_json::{Value, json};
use testkit::{Script, Step, harness};

use crate::captures::Replay;
use crate::kit::connect;

#[test]
fn nested_children_are_named_placed_and_billed_apart() {
    let replay = Replay::of("claude", "nested").whole();
    replay.assert_rows(&["claude: done", "  Plan the work: done", "    Check the tests: done"]);
    replay.assert_billed("Plan the work", "outer");
    replay.assert_billed("Check the tests", "inner");
}

#[test]
fn background_children_outlast_the_turn_and_their_parent_is_not_finished() {
    for scenario in ["background", "backgrounded-by-default", "nested-background"] {
        let replay = Replay::of("claude", scenario)
            .with_meta_files()
            .until(Some("\"hook_event_name\":\"Stop\""));
        let agents = replay.user.agents();
        assert!(
            agents.len() > 1
                && agents[0]["status"] == "running"
                && agents.iter().all(|agent| agent["ended_at"].is_null()),
            "{scenario}: {agents:#?}"
        );
    }
}

#[test]
fn every_capture_ends_with_every_child_accounted_for() {
    for scenario in
        ["foreground", "background", "parallel", "nested-background", "allowed", "denied", "edit"]
    {
        let agents = Replay::of("claude", scenario).whole().user.agents();
        let is_done = |agent: &Value| {
            agent["status"] == "done" && !agent["name"].to_string().contains("Subagent")
        };
        assert!(agents.len() > 1 && agents.iter().all(is_done), "{scenario}: {agents:#?}");
    }
}

#[test]
fn a_request_waits_until_it_is_denied() {
    let replay = Replay::of("claude", "denied").until(Some("PermissionRequest"));
    replay.assert_asks("Allow Bash: touch made.txt");
    let agents = Replay::of("claude", "denied").until(Some("PostToolBatch")).user.agents();
    assert_eq!((&agents[1]["status"], &agents[1]["tool"]), (&json!("running"), &Value::Null));
}

#[test]
fn an_api_error_fails_the_child_alone_and_esc_spares_a_background_one() {
    let replay = Replay::of("claude", "api-error").until(Some("\"hook_event_name\":\"Stop\""));
    // The replay has no meta file yet, and no hook ties a failed child to its label.
    replay.assert_rows(&["claude: idle", "  Subagent 1: failed"]);
    replay.assert_failed("Subagent 1");
    let agents = Replay::of("claude", "interrupted").until(Some("\"Interrupt\"")).user.agents();
    let mut statuses: Vec<_> =
        agents[1..].iter().map(|agent| agent["status"].to_string()).collect();
    statuses.sort();
    assert_eq!(statuses, ["\"cancelled\"", "\"running\""]);
}

#[test]
fn its_transcript_has_the_prompt_the_edits_and_the_reply() {
    let shown = Replay::of("claude", "edit").transcript("Fix the greeting");
    assert_eq!(
        shown[..7],
        [
            "> [[child]] Fix the greeting",
            "Read(greet.py)",
            "ok",
            "Edit(greet.py)+",
            "ok",
            "Write(NOTES.md)+",
            "ok"
        ]
    );
    assert!(shown[7].starts_with("## Fixed"));
}

#[test]
fn run_translates_its_stream() {
    let replay = Replay::of("claude", "stream").stream();
    replay.assert_rows(&["claude: done", "  Plan the work: done", "    Check the tests: done"]);
    replay.assert_billed("claude", "main");
}

#[test]
#[ignore = "needs Claude Code"]
fn under_run_a_harness_with_hooks_shows_each_child_once() {
    let spawn = Step::call("Agent", harness::claude::child("Lint it", "child", false));
    let (user, _model) =
        connect("claude", harness::claude::prepare, Script::default().with("main", [spawn]));
    user.ok(&[
        "run",
        "--",
        "claude",
        "-p",
        "[[main]] Go",
        "--permission-mode",
        "default",
        "--output-format",
        "stream-json",
        "--verbose",
    ]);
    assert_eq!(user.tree(), ["claude: done", "  Lint it: done"]);
}
