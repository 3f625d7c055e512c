//! The captures of Claude Code that need the bridge: for its views, `/clear`, checkouts and `run`.

use testkit::harness::claude::{self, Mode};
use testkit::output::listed;
use testkit::{Pty, Script, Step};

use crate::captures::Replay;
use crate::kit::{connect, text};

/// Replays a capture up to the payload that contains `last`.
fn until(scenario: &str, last: &str) -> Replay {
    Replay::of("claude", scenario).with_meta_files().play(Some(last))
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
#[ignore = "slow"]
fn a_fork_goes_by_its_task_and_has_none_of_its_parents_messages() {
    let replay = whole("fork");
    replay.assert_rows(&["claude: done", "  Plan the work: done", "    Try the other way: done"]);
    replay.assert_billed("Try the other way", "fork");
    let shown = view(&replay, "Try the other way", "Tried.");
    assert!(shown.contains("[[fork]] Try the other way") && shown.contains("echo fork"), "{shown}");
    assert!(!shown.contains("echo outer") && !shown.contains("boilerplate"), "{shown}");
}

#[test]
#[ignore = "slow"]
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
#[ignore = "slow"]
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
#[ignore = "slow"]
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
#[ignore = "needs Claude Code"]
fn under_run_a_harness_with_hooks_shows_each_child_once() {
    let spawn = Step::call("Agent", claude::child("Lint it", "child", Mode::Foreground));
    let (user, _model) =
        connect("claude", claude::prepare, Script::default().with("main", [spawn]));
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
