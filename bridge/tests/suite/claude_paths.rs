//! Claude Code's commands that move, copy, rewind, rename or end a conversation or a child.

use serde_json::{Value, json};
use testkit::harness::Harness;
use testkit::harness::claude::Claude;
use testkit::{Script, Step, wait};

use crate::run::Run;
use crate::scenarios::{FINISHED, ONE};
use crate::side_paths::{self, ASIDE, after_a_child, go_on, with_child_at_work};

/// Opens the latest of the other sessions, and waits for its row.
fn resume_in_place(run: &Run, session: &Value) {
    run.session.client.submit("/resume");
    run.session.client.wait_pane("enter to resume");
    run.session.client.answer("Resume session", "\r");
    run.main(|main| main["id"] == session["id"]);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_branch_takes_over_the_child_at_work() {
    let mut run = with_child_at_work(&Claude);
    let first = run.main(|_| true);
    let child = run.child(ONE);
    run.session.client.submit("/branch");
    let branch = run.main(|main| main["id"] != first["id"]);
    run.check();
    assert_eq!(go_on(&mut run)["id"], branch["id"]);
    assert_eq!([&run.child(ONE)["id"], &run.child(ONE)["parent"]], [&child["id"], &branch["id"]]);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_session_that_is_cleared_and_resumed_gets_its_child_back() {
    let mut run = with_child_at_work(&Claude);
    let first = run.main(|_| true);
    Claude.clear(&run.session.client);
    run.prompt("aside");
    run.session.client.wait_pane(ASIDE);
    resume_in_place(&run, &first);
    run.check();
    assert_eq!(go_on(&mut run)["id"], first["id"]);
    assert_eq!(run.child(ONE)["parent"], first["id"]);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_session_is_renamed_moved_to_another_folder_and_suspended() {
    let mut run = side_paths::start(&Claude, side_paths::script(&Claude), |sandbox| {
        sandbox.write("project/inner/notes.txt", "");
    });
    let first = run.main(|_| true);
    let client = &run.session.client;
    client.submit("/rename Walrus");
    run.main(|main| main["title"] == "Walrus");
    client.submit("/cd inner");
    client.wait_pane("Moved to");
    client.send("\x1a");
    client.wait_pane("Stopped");
    client.submit("fg");
    Claude.wait_ready(client, false);
    assert_eq!(go_on(&mut run)["id"], first["id"]);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_rewind_cancels_the_child_and_keeps_what_was_spent() {
    let mut run = with_child_at_work(&Claude);
    let first = run.main(|main| !main["tokens"].is_null());
    let client = &run.session.client;
    client.submit("/rewind");
    client.answer("❯ (current)", "\x1b[A");
    client.answer("to the point before…", "\r");
    client.answer("Restore conversation", "\r");
    run.children[0].forced = Some("cancelled");
    run.check();

    run.session.client.send("\x15");
    run.prompt("aside");
    run.session.client.wait_pane(ASIDE);
    assert_eq!(run.main(|main| main["status"] == "idle")["id"], first["id"]);
    run.check_tokens(|| run.main(|_| true), &["main", "aside"]);
    run.check_import(true);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_child_is_stopped_in_the_list_of_tasks() {
    let mut run = with_child_at_work(&Claude);
    run.session.client.submit("/tasks");
    run.session.client.answer("Progress", "x");
    run.children[0].forced = Some("cancelled");
    run.finish();
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_subtask_is_a_child_with_only_its_own_tokens() {
    let script = side_paths::script(&Claude).with("sub", [Step::text("Looked.").after("sub")]);
    let run = side_paths::start(&Claude, script, |_| {});
    let subtask =
        || run.ps().into_iter().find(|agent| agent["name"] == "[[sub]] Look").unwrap_or_default();
    run.session.client.submit("/subtask [[sub]] Look");
    run.model.reach("sub");
    wait::that("its row", || subtask()["status"] == "running" && subtask()["depth"] == 1);
    run.model.release("sub");
    wait::that("its end", || subtask()["status"] == "done");
    assert_eq!(subtask()["tokens"]["output"], json!(run.model.requests("sub")[0].billed.output));
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_named_session_in_a_worktree_has_that_branch() {
    let script = side_paths::script(&Claude);
    let command = "claude --worktree fix --name Walrus";
    let run = Run::start_with(&Claude, script, vec![ONE.into()], command, |sandbox| {
        sandbox.repository("project", "main");
    });
    run.model.release("one");
    run.finish();
    run.main(|main| main["title"] == "Walrus" && main["branch"] == "worktree-fix");
    assert_eq!(run.child(ONE)["branch"], "worktree-fix");
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_session_is_continued() {
    let mut run = after_a_child(&Claude);
    let first = run.main(|_| true);
    run.quit();
    run.open_tab("claude --continue");
    assert_eq!(go_on(&mut run)["id"], first["id"]);
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_side_question_is_no_child_and_is_in_the_total_after_a_restart() {
    let run = after_a_child(&Claude);
    let first = run.main(|_| true);
    let client = &run.session.client;
    client.submit("/btw [[aside]] Why");
    client.answer(ASIDE, "\x1b");
    // Claude Code starts again to change its screen, and states its total as at an exit.
    client.submit("/tui classic");
    wait::that("the total", || {
        let billed: u64 =
            run.model.all_requests().iter().map(|request| request.billed.output).sum();
        let unseen = run.model.billed("").output;
        let history = run.history();
        let counted: u64 =
            history.iter().filter_map(|agent| agent["tokens"]["output"].as_u64()).sum();
        (billed - unseen..=billed).contains(&counted)
    });
    run.main(|main| main["id"] == first["id"] && main["status"] == "idle");
    run.check();
}

#[test]
#[ignore = "needs Claude Code and Zellij"]
fn a_command_that_is_sent_to_the_background_is_no_child() {
    let sleep = Step::call("Bash", json!({"command": "sleep 900"}));
    let script = Script::default().with("main", [sleep, Step::text(FINISHED)]);
    let run = Run::start(&Claude, script, Vec::new());
    run.session.client.wait_pane("ctrl+b");
    run.session.action("write 2");
    run.session.client.wait_pane(FINISHED);
    run.main(|main| main["tool"].is_null());
    run.finish();
}
