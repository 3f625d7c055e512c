//! pi.

use crate::replay::Replay;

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
    let snapshots = single.capture.read(&single.sandbox, "hooks.jsonl");
    assert!(!snapshots.contains("reviewed") && !snapshots.contains("# Notes"));

    let parallel = Replay::of("pi", "parallel").whole();
    parallel.assert_rows(&["pi: done", "  worker: done", "  worker: done", "  worker: failed"]);
    parallel.assert_failed("Find the tests");

    let chain = Replay::of("pi", "chain").until("Review the docs");
    assert_eq!(chain.rows(), ["pi: running", "  worker: done", "  worker: running"]);
}

#[test]
fn a_childs_own_children_nest_and_have_transcripts() {
    let running = Replay::of("pi", "nested").until("Check the tests");
    assert_eq!(running.rows(), ["pi: running", "  worker: running", "    worker: running"]);

    let replay = Replay::of("pi", "nested").whole();
    assert_eq!(replay.rows(), ["pi: done", "  worker: done", "    worker: done"]);
    replay.assert_billed("Plan the work", "outer");
    replay.assert_billed("Check the tests", "inner");
    assert_eq!(replay.transcript("Check the tests")[1..], ["Checked."]);
    let main = ["> [[main]] Go", "subagent()", "ok", "All finished."];
    assert_eq!(replay.transcript("[[main]] Go"), main);
}

#[test]
fn a_published_child_outlasts_the_tool_that_launched_it() {
    let launched = Replay::of("pi", "published").until(r#""state":"done""#);
    assert_eq!(launched.rows(), ["pi: running", "  Countdown: running"]);
    Replay::of("pi", "published").whole().assert_rows(&["pi: done", "  Countdown: done"]);
}

#[test]
fn each_packages_child_has_a_transcript_whose_words_are_in_no_snapshot() {
    for scenario in ["pi-subagents", "tintinweb"] {
        let replay = Replay::of("pi", scenario);
        assert_eq!(replay.transcript("Check the tests")[1..], ["Checked."]);
        let snapshots = replay.capture.read(&replay.sandbox, "hooks.jsonl");
        assert!(!snapshots.contains("reviewed") && !snapshots.contains("Checked"));
    }
}
