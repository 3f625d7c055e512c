//! Claude Code.

use subagents_core::tree::State;

use crate::replay::Replay;

const STOP: &str = r#""hook_event_name":"Stop""#;

fn until(scenario: &str, last: &str) -> Replay {
    Replay::of("claude", scenario).with_meta_files().until(last)
}

fn whole(scenario: &str) -> Replay {
    Replay::of("claude", scenario).whole()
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
fn a_teammate_works_is_idle_and_is_shut_down() {
    until("teammate", STOP).assert_rows(&["claude: running", "  tess: running"]);
    assert_eq!(until("teammate", "SubagentStop").agent("tess").state, State::Idle);
    assert_eq!(until("teammate", "[[second]]").agent("tess").state, State::Idle);
    let replay = whole("teammate");
    replay.assert_rows(&["claude: done", "  tess: done"]);
    replay.assert_billed("tess", "mate");
    assert_eq!(replay.transcript("Watch the build")[0], "> team-lead: [[mate]] Watch the build");
}

#[test]
fn every_dialog_makes_the_agent_that_it_blocks_wait() {
    for (last, question) in [
        ("PermissionRequest", Some("Which database?")),
        (r#"EnterPlanMode","tool_use_id"#, None),
        (r#""tool_name":"ExitPlanMode""#, Some("Approve the plan")),
    ] {
        assert_eq!(until("dialogs", last).question("claude").as_deref(), question, "{last}");
    }
    until("dialogs", "Which colour?").assert_child_asks("Which colour?");
    until("dialogs", "elicitation_dialog").assert_child_asks("Which colour?");
    let answered = until("dialogs", "ElicitationResult");
    answered.assert_rows(&["claude: running", "  Make a file: running"]);
    until("dialogs", "permission_prompt").assert_child_asks("Allow Bash: touch ../made.txt");
    whole("dialogs").assert_rows(&["claude: done", "  Make a file: done"]);
}

#[test]
fn a_child_that_its_parent_stops_is_cancelled_and_a_failed_turn_says_why() {
    let replay = until("stopped", "StopFailure");
    replay.assert_rows(&["claude: idle", "  Watch the build: cancelled"]);
    let main = replay.agent("claude");
    assert!(main.turn_failed);
    assert!(main.reason.unwrap().contains("refuses"));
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
    let has_report =
        main.iter().any(|line| line.starts_with("A subagent reports") && line.ends_with("Looked."));
    assert!(has_report, "{main:#?}");
}

#[test]
fn a_foreground_childs_request_waits_until_it_is_denied() {
    let asking = until("foreground-denied", "PermissionRequest");
    asking.assert_child_asks("Allow Bash: touch made.txt");
    let child = asking.with_final_files().agent("Make a file");
    assert_eq!(child.state, State::Running);
    assert_eq!(child.tool, None);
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
    assert_eq!(shown[0], "> [[child]] Fix the greeting");
    assert_eq!(
        shown[1..7],
        ["Read(greet.py)", "ok", "Edit(greet.py)+", "ok", "Write(NOTES.md)+", "ok"]
    );
    assert!(shown[7].starts_with("## Fixed"));
}
