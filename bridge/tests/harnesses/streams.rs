//! Each harness's captured headless output, through `run`.

use crate::captures::Replay;

#[test]
fn claude() {
    let replay = Replay::of("claude", "stream").stream();
    replay.assert_rows(&["claude: done", "  Plan the work: done", "    Check the tests: done"]);
    replay.assert_billed("claude", "main");
}

#[test]
fn codex_whose_rollouts_tell_what_the_stream_does_not() {
    let replay = Replay::of("codex", "stream").with_final_files().stream();
    assert_eq!(replay.user.tree(), ["codex: done", "  plan: done", "    check: done"]);
    replay.assert_billed("codex", "main");
    replay.assert_billed("check", "inner");
}

#[test]
fn copilot() {
    Replay::of("copilot", "stream").stream().assert_rows(&[
        "copilot: done",
        "  Plan the work: done",
        "    Check the tests: done",
        "  Review the docs: failed",
    ]);
}

#[test]
fn gemini_whose_transcript_tells_how_a_child_ended() {
    let replay = Replay::of("gemini", "stream").with_final_files().stream();
    replay.assert_rows(&["gemini: done", "  generalist: done", "  generalist: failed"]);
    replay.assert_failed("Review the docs");

    let without_files = Replay::of("gemini", "stream").stream();
    without_files.assert_rows(&["gemini: done", "  generalist: lost", "  generalist: lost"]);
}

#[test]
fn both_versions_of_opencode() {
    for version in ["opencode", "opencode2"] {
        let replay = Replay::of(version, "stream").stream();
        replay.assert_rows(&[
            "opencode: done",
            "  Plan the work: done",
            "  Review the docs: failed",
        ]);
        replay.assert_failed("Review the docs");
        replay.assert_billed("opencode", "main");
    }
}
