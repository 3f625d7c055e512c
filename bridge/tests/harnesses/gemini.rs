//! Captures of Gemini CLI, replayed.

use serde_json::{Value, json};

use crate::captures::Replay;
use crate::kit::{User, text};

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
}

#[test]
fn a_context_file_or_a_template_splits_no_child_in_two() {
    let running = Replay::of("gemini", "context").until(Some("*.md"));
    assert_eq!(running.user.agent("codebase_investigator")["tool"]["name"], "glob");
    let replay = Replay::of("gemini", "context").whole();
    replay.assert_rows(&["gemini: done", "  generalist: done", "  codebase_investigator: done"]);
    replay.assert_billed("Review the API", "one");
    replay.assert_billed("Find the tests", "two");
    assert_eq!(replay.transcript("Review the API")[0], "> [[one]] Review the API");
    for name in ["gemini", "Review the API"] {
        assert!(text(&replay.user.agent(name)["model"]).starts_with("gemini-3"), "{name}");
    }
}

#[test]
fn dialogs_wait_on_their_agent_and_a_denial_ends_the_wait() {
    let until = |last| Replay::of("gemini", "dialogs").until(Some(last));
    assert_eq!(until("ToolPermission").user.agent("gemini")["question"], "Which database?");
    until(r#""rootCommand""#).assert_asks("Allow run_shell_command: touch made.txt");
    let asking = until(r#""command":"touch main.txt","rootCommand""#);
    asking.assert_rows(&["gemini: waiting", "  generalist: done"]);
    asking.with_records().assert_rows(&["gemini: idle", "  generalist: done"]);
}

#[test]
fn esc_cancels_the_children() {
    let replay = Replay::of("gemini", "interrupted").until(Some("AfterTool"));
    replay.assert_rows(&["gemini: running", "  generalist: running"]);
    replay.with_records().assert_rows(&["gemini: idle", "  generalist: cancelled"]);
}

#[test]
fn a_failed_turn_has_the_servers_words() {
    let replay = Replay::of("gemini", "failed-turn").until(Some("AfterAgent"));
    let main = replay.user.agent("gemini");
    assert_eq!(
        (&main["turn_failed"], &main["reason"]),
        (&json!(true), &json!("The mock model refuses"))
    );
}

#[test]
fn doctor_names_an_untrusted_folder() {
    let user = User::new();
    user.ok(&["setup", "--yes", "gemini"]);
    let is_named = |rules: Value| {
        user.sandbox.write("home/.gemini/trustedFolders.json", rules.to_string());
        json!(user.doctor()).to_string().contains("untrusted folder")
    };
    let [root, project] =
        [user.sandbox.root(), &user.sandbox.project()].map(|it| it.display().to_string());
    assert!(is_named(json!({&root: "DO_NOT_TRUST"})));
    assert!(!is_named(json!({&root: "DO_NOT_TRUST", &project: "TRUST_FOLDER"})));
    assert!(is_named(json!({&root: "TRUST_FOLDER", &project: "DO_NOT_TRUST"})));
}

#[test]
fn run_translates_its_stream() {
    let replay = Replay::of("gemini", "stream").stream();
    replay.assert_rows(&["gemini: done", "  generalist: done", "  generalist: done"]);
}
