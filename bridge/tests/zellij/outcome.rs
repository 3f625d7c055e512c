//! The line that says what a finished turn has left to review, and opening the review.

use serde_json::json;
use testkit::harness::claude::Mode;
use testkit::zellij::Session;
use testkit::{Sandbox, Step, wait};

use crate::claude;
use crate::rig::{self, BACK, BINARY, Reports};

fn main_agent(session: &Session, event: &str) {
    session.hook(0, event, json!({"cwd": session.sandbox.project(), "prompt": "Go on."}));
}

/// A child that writes these files and ends.
fn child(session: &Session, name: &str, files: &[&str]) {
    let cwd = session.sandbox.project();
    session.hook(0, "SubagentStart", json!({"agent_id": name, "agent_type": name, "cwd": cwd}));
    for file in files {
        let text = format!("by {name}\n");
        let call = json!({
            "agent_id": name, "cwd": cwd, "tool_name": "Write", "tool_use_id": format!("{name}{file}"),
            "tool_input": {"file_path": file, "content": text},
        });
        session.hook(0, "PreToolUse", call.clone());
        session.sandbox.write(format!("project/{file}"), text);
        session.hook(0, "PostToolUse", call);
    }
    session.hook(0, "SubagentStop", json!({"agent_id": name, "cwd": cwd}));
}

fn in_repository() -> Session {
    let sandbox = Sandbox::new();
    sandbox.repository("project", "main");
    Session::start(sandbox, BINARY)
}

fn commit(session: &Session, file: &str) {
    session.sandbox.git("project", &format!("add {file}"));
    session.sandbox.git("project", "commit -m keep");
}

#[test]
#[ignore = "needs Zellij"]
fn the_count_falls_with_each_commit_and_survives_the_relay() {
    let session = in_repository();
    let client = &session.client;
    client.0.resize(80, 24);
    session.sandbox.write("project/mine.txt", "the person's own\n");
    main_agent(&session, "UserPromptSubmit");
    child(&session, "Lint", &["a.rs", "b.rs"]);
    child(&session, "Docs", &["b.rs", "c.md"]);
    main_agent(&session, "Stop");
    client.wait_rows(&["2 ✓ · 3 files"]);

    commit(&session, "a.rs");
    client.wait_rows(&["2 ✓ · 2 files"]);
    rig::kill_relay(&session);
    std::fs::remove_file(session.sandbox.path("project/c.md")).unwrap();
    client.wait_rows(&["2 ✓ · 1 file "]);

    // The person's later edit of a committed file is not the turn's.
    session.sandbox.write("project/a.rs", "the person's own\n");
    commit(&session, "b.rs");
    client.wait_no_row("2 ✓");
}

#[test]
#[ignore = "needs Zellij"]
fn outside_git_each_prompt_starts_the_count_again_and_an_undo_lowers_it() {
    let session = rig::session();
    let client = &session.client;
    main_agent(&session, "UserPromptSubmit");
    child(&session, "Lint", &["a.rs"]);
    child(&session, "Docs", &["b.md", "c.md"]);
    main_agent(&session, "Stop");
    client.wait_rows(&["2 ✓ · 3 files"]);
    session.with_key(&session.key("edit"), &["undo", "Lint", "--yes"]).unwrap();
    client.wait_rows(&["2 ✓ · 2 files"]);

    main_agent(&session, "UserPromptSubmit");
    client.wait_no_row("files");
    child(&session, "Explore", &[]);
    main_agent(&session, "Stop");
    client.wait_until("a line with no files", || {
        client.sidebar().iter().any(|line| line.trim_matches([' ', '│']) == "1 ✓")
    });
}

#[test]
#[ignore = "needs Zellij"]
fn the_line_and_a_plain_panes_row_open_the_review_in_their_panes() {
    let session = in_repository();
    let client = &session.client;
    main_agent(&session, "UserPromptSubmit");
    child(&session, "Lint", &["a.rs"]);
    main_agent(&session, "Stop");
    client.click("1 file");
    client.wait_pane(BACK);
    client.wait_rows(&["in review", "1 file"]);
    client.keybind('q');
    client.wait_no_row("in review");
    wait::that("the viewer to end", || session.processes("viewer").is_empty());

    session.action("new-pane --direction down");
    client.wait_rows(&["▌·"]);
    client.keybind('a');
    client.wait_rows(&["c reviews its checkout"]);
    client.send("c");
    client.wait_pane(BACK);
    client.wait_rows(&["1 file", "in review"]);
    client.click("in review");
    wait::that("the viewer to end", || session.processes("viewer").is_empty());
    // The first viewer was pane 1.
    assert_eq!(rig::focused(&session), [2]);
}

/// Claude Code begins a turn of its own for each background child that reports back.
#[test]
#[ignore = "needs Zellij and Claude Code"]
fn background_children_that_end_apart_count_as_one_turn() {
    let script = claude::spawning(&["Early", "Late"], Mode::Background)
        .with("Early", [claude::bash("echo early >early.txt"), Step::text("Written.")])
        .with("Late", [Step::text("Nothing to do.").after("late")]);
    let (session, model) = claude::start(script, "");
    let client = &session.client;
    client.answer("Do you want to proceed?", "\r");
    session.wait_status("Early", "done");
    client.wait_rows(&["▾ 1 subagent"]);
    model.release("late");
    client.wait_rows(&["○ claude", "2 ✓ · 1 file"]);
}
