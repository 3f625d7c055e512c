//! Captures of the real programs, replayed. `scripts/record` makes them again.

use serde_json::{Value, json};

use crate::captures::Replay;
use crate::kit::{User, succeeded, text};

#[test]
fn codex_children_nest_and_are_billed_apart() {
    let replay = Replay::of("codex", "nested").whole();
    let [outer, inner] = ["Plan the work", "Check the tests"].map(|task| replay.user.agent(task));
    assert_eq!(
        (&inner["parent"], &inner["status"], &inner["view"]),
        (&outer["id"], &json!("done"), &json!("viewer"))
    );
    assert!(
        replay.read("hooks.jsonl").contains(&format!("nickname\\\":\\\"{}", text(&inner["name"])))
    );
    replay.assert_billed("Plan the work", "outer");
    replay.assert_billed("Check the tests", "inner");
    let shown = [
        "> [[inner]] Check the tests",
        "Looking.",
        "exec_command(ls missing)",
        "failed",
        "exec_command(echo fine)",
        "ok",
        "Checked.",
    ];
    assert_eq!(replay.transcript("Check the tests"), shown);
}

#[test]
fn codex_questions_and_the_endings_that_fire_no_hook() {
    Replay::of("codex", "allowed")
        .until(Some("PermissionRequest"))
        .assert_asks("Allow Bash: touch made.txt");
    assert_eq!(Replay::of("codex", "allowed").whole().user.agent("Make a file")["status"], "done");
    assert_eq!(
        Replay::of("codex", "denied").whole().user.agent("Make a file")["status"],
        "cancelled"
    );
    Replay::of("codex", "api-error").whole().assert_failed("Make a file");
}

#[test]
fn gemini_calls_go_to_the_child_that_made_them() {
    let running = Replay::of("gemini", "stream").until(Some("echo one"));
    assert_eq!(running.user.agent("Review the API")["tool"]["summary"], "echo one");
    assert_eq!(running.user.agent("gemini")["tool"]["name"], "invoke_agent");
    let replay = Replay::of("gemini", "stream").whole();
    replay.assert_rows(&["gemini: done", "  generalist: done", "  generalist: failed"]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Review the API", "one");
    let shown =
        ["> [[one]] Review the API", "run_shell_command(echo one)", "ok", "complete_task()"];
    assert_eq!(replay.transcript("Review the API"), shown);
    Replay::of("gemini", "allowed")
        .until(Some("ToolPermission"))
        .assert_asks("Allow run_shell_command: touch made.txt");
}

#[test]
fn copilot_children_are_named_and_ended_by_its_log() {
    let replay = Replay::of("copilot", "stream").whole();
    replay.assert_rows(&[
        "copilot: done",
        "  Plan the work: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Check the tests", "inner");
    Replay::of("copilot", "allowed")
        .until(Some("permission_prompt"))
        .assert_asks("Run command: touch made.txt");
}

#[test]
fn hermes_children_show_their_goals() {
    let replay = Replay::of("hermes", "nested").whole();
    replay.assert_rows(&[
        "hermes: done",
        "  Subagent 1: done",
        "    Subagent 1: done",
        "  Subagent 2: failed",
    ]);
    assert_eq!(
        replay.user.agent("Check the tests")["parent"],
        replay.user.agent("Plan the work")["id"]
    );
    replay.assert_failed("Review the docs");
    replay.assert_billed("Check the tests", "inner");
    let running = Replay::of("hermes", "nested").until(Some("echo inner"));
    assert_eq!(running.user.agent("Check the tests")["tool"]["summary"], "echo inner");
    let asking = Replay::of("hermes", "allowed").until(Some("pre_approval_request"));
    assert_eq!(asking.user.agent("hermes")["question"], "Allow: rm -r missing");
    assert_eq!(
        Replay::of("hermes", "allowed").until(Some("post_approval")).user.tree(),
        ["hermes: running"]
    );
}

#[test]
fn opencode_children_nest_and_ask() {
    let replay = Replay::of("opencode", "nested").whole();
    replay.assert_rows(&[
        "opencode: done",
        "  Plan the work: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Check the tests", "inner");
    assert_eq!(replay.user.agent("Check the tests")["view"], "native");
    Replay::of("opencode", "allowed")
        .until(Some("Allow bash"))
        .assert_asks("Allow bash: touch made.txt");
}

#[test]
fn pi_single_parallel_and_chain() {
    let single = Replay::of("pi", "single").whole();
    single.assert_rows(&["pi: done", "  worker: done"]);
    single.assert_billed("Review the API", "one");
    let shown = [
        "> Task: [[one]] Review the API",
        "Looking.",
        "bash(echo hello)",
        "ok",
        "write(notes.md)+",
        "ok",
        "API **reviewed**.",
    ];
    assert_eq!(single.transcript("Review the API"), shown);
    assert!(
        !single.read("hooks.jsonl").contains("reviewed")
            && !single.read("hooks.jsonl").contains("# Notes")
    );
    let parallel = Replay::of("pi", "parallel").whole();
    parallel.assert_rows(&["pi: done", "  worker: done", "  worker: done", "  worker: failed"]);
    parallel.assert_failed("Find the tests");
    let chain = Replay::of("pi", "chain").until(Some("Review the docs"));
    assert_eq!(chain.user.tree(), ["pi: running", "  worker: done", "  worker: running"]);
}

#[test]
fn a_published_child_outlasts_the_tool_that_launched_it() {
    assert_eq!(
        Replay::of("pi", "published").until(Some(r#""status":"idle","tokens""#)).user.tree(),
        ["pi: running", "  Countdown: running"]
    );
    Replay::of("pi", "published").whole().assert_rows(&["pi: done", "  Countdown: done"]);
}

#[test]
fn a_listener_that_starts_again_revives_nobody_and_ends_who_has_gone() {
    let user = User::new();
    let send = |agents: Value| {
        let snapshot = json!({"root": "r", "main": {"status": "running"}, "agents": agents});
        succeeded(&user.feed(&["listen", "pi"], &snapshot.to_string()));
    };
    let row = |id: &str, status: &str| json!({"id": id, "name": id, "status": status});
    send(json!([
        row("over", "failed"),
        row("goes", "running"),
        row("stays", "running"),
        row("odd", "dancing")
    ]));
    let ended = user.agent("over")["ended_at"].clone();
    send(json!([row("over", "failed"), row("stays", "running")]));
    assert_eq!(user.tree(), ["pi: running", "  over: failed", "  goes: lost", "  stays: running"]);
    assert_eq!(user.agent("over")["ended_at"], ended);
}

#[test]
fn run_translates_each_harnesss_stream() {
    let claude = Replay::of("claude", "stream").stream();
    claude.assert_rows(&["claude: done", "  Plan the work: done", "    Check the tests: done"]);
    claude.assert_billed("claude", "main");
    let codex = Replay::of("codex", "stream").stream();
    codex.assert_rows(&["codex: done", "  Subagent 1: done"]);
    codex.assert_billed("codex", "main");
    let opencode = Replay::of("opencode", "stream").stream();
    opencode.assert_rows(&["opencode: done", "  Plan the work: done", "  Review the docs: failed"]);
    opencode.assert_billed("opencode", "main");
    Replay::of("gemini", "stream").stream().assert_rows(&[
        "gemini: done",
        "  generalist: done",
        "  generalist: done",
    ]);
    let copilot = Replay::of("copilot", "stream").stream();
    copilot.assert_rows(&[
        "copilot: done",
        "  Plan the work: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
}

/// Not a capture: this is written from the description of Antigravity's stream.
#[test]
fn run_translates_antigravitys_described_stream() {
    let (user, step) = (
        User::new(),
        json!({"event": "step_update", "step_index": 1, "state": "DONE", "step_type": "tool"}),
    );
    let result = json!({"event": "result", "result": {"status": "ERROR", "error": "no quota"}});
    succeeded(
        &user.feed(
            &["run", "--harness", "antigravity", "cat"],
            &format!("not JSON\n{step}\n{result}"),
        ),
    );
    assert_eq!(user.wait_for("antigravity", "failed")["reason"], "no quota");
    assert!(user.journal().contains("tool_end"));
}
