//! Captures of Claude Code, replayed.

use serde_json::{Value, json};
use testkit::output::listed;
use testkit::{Pty, Script, Step, harness};

use crate::captures::Replay;
use crate::kit::{connect, text};

const STOP: &str = r#""hook_event_name":"Stop""#;

fn until(scenario: &str, last: &str) -> Replay {
    Replay::of("claude", scenario).with_meta_files().until(Some(last))
}

fn whole(scenario: &str) -> Replay {
    Replay::of("claude", scenario).whole()
}

/// An agent's view, once it shows `last`.
fn view(replay: &Replay, name: &str, last: &str) -> String {
    let agent = replay.user.agent(name);
    let terminal = Pty::spawn(&replay.user.command(&["watch", text(&agent["id"])]), 120, 60);
    terminal.wait_for(name);
    terminal.send("\r");
    terminal.wait_for(last);
    terminal.text()
}

#[test]
fn children_outlast_the_turn_and_one_fails_alone() {
    until("parallel", STOP).assert_rows(&[
        "claude: running",
        "  Review the API: running",
        "  Review the docs: running",
        "  Explore: running",
    ]);
    let replay = whole("parallel");
    replay.assert_rows(&[
        "claude: done",
        "  Review the API: done",
        "  Review the docs: failed",
        "  Explore: done",
    ]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("claude", "main");
}

#[test]
fn a_child_that_stops_to_wait_for_its_own_is_neither_done_nor_lost() {
    let at_work = ["claude: running", "  Plan the work: running", "    Check the tests: running"];
    until("nested", "Still here.").assert_rows(&at_work);
    let replay = whole("nested");
    replay.assert_rows(&["claude: done", "  Plan the work: done", "    Check the tests: done"]);
    replay.assert_billed("Plan the work", "outer");
    replay.assert_billed("Check the tests", "inner");
}

#[test]
fn a_fork_goes_by_its_task_and_has_none_of_its_parents_messages() {
    let replay = whole("fork");
    replay.assert_rows(&["claude: done", "  Plan the work: done", "    Try the other way: done"]);
    replay.assert_billed("Try the other way", "fork");
    let shown = view(&replay, "Try the other way", "Tried.");
    assert!(shown.contains("[[fork]] Try the other way") && shown.contains("echo fork"), "{shown}");
    assert!(!shown.contains("echo outer") && !shown.contains("boilerplate"), "{shown}");
}

#[test]
fn a_workflows_agents_stand_under_their_phases() {
    until("workflow", STOP).assert_rows(&[
        "claude: running",
        "  review: running",
        "    Read: running",
        "      Read the API: running",
        "      Explore: running",
    ]);
    let replay = whole("workflow");
    replay.assert_rows(&[
        "claude: done",
        "  review: done",
        "    Read: done",
        "      Read the API: done",
        "      Explore: done",
        "    Verify: done",
        "      Verify it: done",
    ]);
    replay.assert_billed("Verify it", "three");
}

#[test]
fn a_workflow_lives_through_a_clear() {
    let replay = Replay::of("claude", "workflow-clear").with_meta_files().whole();
    replay.assert_rows(&[
        "claude: done",
        "claude: done",
        "  review: done",
        "    Read: done",
        "      Read the API: done",
        "      Explore: done",
        "    Verify: done",
        "      Verify it: done",
    ]);
    replay.assert_billed("Read the API", "one");
}

#[test]
fn a_teammate_works_is_idle_and_is_shut_down() {
    until("teammate", STOP).assert_rows(&["claude: running", "  tess: running"]);
    assert_eq!(until("teammate", "SubagentStop").user.agent("tess")["status"], "idle");
    assert_eq!(until("teammate", "[[second]]").user.agent("tess")["status"], "idle");
    let replay = whole("teammate");
    replay.assert_rows(&["claude: done", "  tess: done"]);
    replay.assert_billed("tess", "mate");
    assert_eq!(replay.transcript("Watch the build")[0], "> team-lead: [[mate]] Watch the build");
}

#[test]
fn background_children_live_through_a_clear_with_all_their_transcript() {
    until("clear", r#""source":"clear""#).assert_rows(&[
        "claude: done",
        "claude: running",
        "  Review the API: running",
        "  Review the docs: running",
    ]);
    let replay = whole("clear");
    replay.assert_billed("Review the API", "one");
    let shown = view(&replay, "Review the API", "API reviewed.");
    assert!(shown.contains("echo before") && shown.contains("echo after"), "{shown}");
    let history = replay.user.ok(&["history"]);
    assert_eq!(history.matches("Review the API").count(), 1, "{history}");
}

#[test]
fn transcripts_are_followed_into_a_worktree_and_each_agent_keeps_its_folder() {
    let folder = |replay: &Replay, name: &str| {
        let history = listed(&replay.user.output(&["history", "--json"]), "agents");
        text(&history.iter().find(|agent| agent["name"] == name).unwrap()["project"]).to_owned()
    };
    let started = until("worktree", r#""command":"pwd""#);
    assert!(folder(&started, "claude").ends_with("/project"));
    assert!(folder(&started, "Survey the code").contains("/worktrees/agent-"));
    let replay = whole("worktree");
    assert!(folder(&replay, "claude").ends_with("/worktrees/side"));
    replay.assert_billed("claude", "main");
    replay.assert_billed("Survey the code", "child");
}

#[test]
fn every_dialog_makes_the_agent_that_it_blocks_wait() {
    let main_asks = |last| until("dialogs", last).user.agent("claude")["question"].clone();
    assert_eq!(main_asks("PermissionRequest"), "Which database?");
    assert_eq!(main_asks("EnterPlanMode\",\"tool_use_id"), Value::Null);
    assert_eq!(main_asks(r#""tool_name":"ExitPlanMode""#), "Approve the plan");
    until("dialogs", "Which colour?").assert_asks("Which colour?");
    until("dialogs", "elicitation_dialog").assert_asks("Which colour?");
    until("dialogs", "ElicitationResult")
        .assert_rows(&["claude: running", "  Make a file: running"]);
    until("dialogs", "permission_prompt").assert_asks("Allow Bash: touch ../made.txt");
    whole("dialogs").assert_rows(&["claude: done", "  Make a file: done"]);
}

#[test]
fn a_child_that_its_parent_stops_is_cancelled_and_a_failed_turn_says_why() {
    let replay = until("stopped", "StopFailure");
    replay.assert_rows(&["claude: idle", "  Watch the build: cancelled"]);
    let main = replay.user.agent("claude");
    assert!(main["turn_failed"] == true && text(&main["reason"]).contains("refuses"), "{main}");
}

#[test]
fn a_resumed_conversation_is_the_same_agent_and_nothing_in_it_is_unknown() {
    let replay = whole("resume");
    replay.assert_rows(&["claude: done"]);
    replay.assert_billed("claude", "main");
}

#[test]
fn messages_show_wherever_the_transcript_files_them() {
    let replay = whole("follow-up");
    let child = replay.transcript("Survey the code");
    assert!(child.contains(&"> [[more]] Look again".into()) && child.contains(&"Looked.".into()));
    let main = replay.transcript("[[main]] Go");
    assert!(main.contains(&"> And hurry".into()), "{main:#?}");
    let is_report =
        |line: &String| line.starts_with("A subagent reports") && line.ends_with("Looked.");
    assert!(main.iter().any(is_report), "{main:#?}");
}

#[test]
fn a_foreground_childs_request_waits_until_it_is_denied() {
    until("foreground-denied", "PermissionRequest").assert_asks("Allow Bash: touch made.txt");
    let by_transcript = until("foreground-denied", "PermissionRequest").with_records();
    for replay in [by_transcript, until("foreground-denied", "PostToolBatch")] {
        let child = replay.user.agent("Make a file");
        assert_eq!((&child["status"], &child["tool"]), (&json!("running"), &Value::Null));
    }
}

#[test]
fn esc_cancels_a_foreground_child_and_spares_a_background_one() {
    until("foreground-interrupted", r#""Interrupt""#).assert_rows(&[
        "claude: running",
        "  Watch the build: running",
        "  Survey the code: cancelled",
    ]);
}

#[test]
fn its_transcript_has_the_prompt_the_edits_and_the_report() {
    let shown = Replay::of("claude", "edit").transcript("Fix the greeting");
    let calls = ["Read(greet.py)", "ok", "Edit(greet.py)+", "ok", "Write(NOTES.md)+", "ok"];
    assert_eq!(
        (&*shown[0], &shown[1..7]),
        ("> [[child]] Fix the greeting", &calls.map(String::from)[..])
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
        "--output-format",
        "stream-json",
        "--verbose",
    ]);
    assert_eq!(user.tree(), ["claude: done", "  Lint it: done"]);
}
