//! Gemini CLI.

use crate::replay::Replay;

fn until(scenario: &str, last: &str) -> Replay {
    Replay::of("gemini", scenario).until(last)
}

#[test]
fn calls_go_to_the_child_that_made_them() {
    let running = until("stream", "echo one");
    assert_eq!(running.agent("Review the API").tool.unwrap().summary, "echo one");
    assert_eq!(running.agent("gemini").tool.unwrap().name, "invoke_agent");
    let replay = Replay::of("gemini", "stream").whole();
    replay.assert_rows(&["gemini: done", "  generalist: done", "  generalist: failed"]);
    replay.assert_failed("Review the docs");
    replay.assert_billed("Review the API", "one");
    let shown =
        ["> [[one]] Review the API", "run_shell_command(echo one)", "ok", "complete_task()"];
    assert_eq!(replay.transcript("Review the API"), shown);
}

#[test]
fn a_context_file_or_a_template_splits_no_child_in_two() {
    assert_eq!(until("context", "*.md").agent("codebase_investigator").tool.unwrap().name, "glob");
    let replay = Replay::of("gemini", "context").whole();
    replay.assert_rows(&["gemini: done", "  generalist: done", "  codebase_investigator: done"]);
    replay.assert_billed("Review the API", "one");
    replay.assert_billed("Find the tests", "two");
    assert_eq!(replay.transcript("Review the API")[0], "> [[one]] Review the API");
    for name in ["gemini", "Review the API"] {
        assert!(replay.agent(name).model.unwrap().starts_with("gemini-3"), "{name}");
    }
}

#[test]
fn dialogs_wait_on_their_agent_and_a_denial_ends_the_wait() {
    assert_eq!(until("dialogs", "ToolPermission").question("gemini").unwrap(), "Which database?");
    let asking = until("dialogs", r#""rootCommand""#);
    asking.assert_child_asks("Allow run_shell_command: touch made.txt");
    let asking = until("dialogs", r#""command":"touch main.txt","rootCommand""#);
    asking.assert_rows(&["gemini: waiting", "  generalist: done"]);
    asking.with_final_files().assert_rows(&["gemini: idle", "  generalist: done"]);
}

#[test]
fn esc_cancels_the_children() {
    let replay = until("interrupted", "AfterTool");
    replay.assert_rows(&["gemini: running", "  generalist: running"]);
    replay.with_final_files().assert_rows(&["gemini: idle", "  generalist: cancelled"]);
}

#[test]
fn a_failed_turn_has_the_servers_words() {
    let main = until("failed-turn", "AfterAgent").agent("gemini");
    assert!(main.turn_failed);
    assert_eq!(main.reason.unwrap(), "The mock model refuses");
}
