//! Codex's commands that move, copy, rewind, rename or end a conversation. Its server goes on with the
//! children of a conversation that the terminal has left.

use serde_json::Value;
use testkit::harness::Harness;
use testkit::harness::codex::Codex;
use testkit::output::succeeded;
use testkit::{Script, Step, wait};

use crate::run::Run;
use crate::scenarios::{FINISHED, ONE};
use crate::side_paths::{self, ASIDE, after_a_child, check_bill, go_on, with_child_at_work};

fn row(run: &Run, agent: &Value) -> Value {
    run.ps().into_iter().find(|row| row["id"] == agent["id"]).unwrap()
}

/// `shown` is on the screen once the command has opened another conversation.
fn leave_the_child_at_work(command: &str, shown: impl Fn(&str) -> bool) {
    let mut run = with_child_at_work(&Codex);
    let first = run.main(|_| true);
    let client = &run.session.client;
    client.submit(command);
    client.wait_until("another conversation", || shown(&client.panes()));
    assert_ne!(go_on(&mut run)["id"], first["id"]);
    assert_eq!(run.child(ONE)["parent"], first["id"]);
    assert_eq!(row(&run, &first)["status"], "done");
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_child_goes_on_through_a_fork() {
    leave_the_child_at_work("/fork", |screen| screen.contains("Fork created"));
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_child_goes_on_through_a_new_conversation() {
    leave_the_child_at_work("/new", |screen| !screen.contains(FINISHED));
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_child_goes_on_beside_a_side_conversation() {
    let mut run = with_child_at_work(&Codex);
    let first = run.main(|_| true);
    let client = &run.session.client;
    client.submit("/side [[aside]] Why");
    client.wait_pane(ASIDE);
    run.check();
    // Ctrl+/
    client.send("\x1f");
    client.wait_pane(FINISHED);
    assert_eq!(go_on(&mut run)["id"], first["id"]);
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_conversation_that_is_resumed_in_place_is_the_panes_only_one() {
    let mut run = with_child_at_work(&Codex);
    let first = run.main(|_| true);
    let client = &run.session.client;
    client.submit("/new");
    client.wait_until("an empty conversation", || !client.panes().contains(FINISHED));
    run.prompt("aside");
    client.wait_pane(ASIDE);
    client.submit("/resume");
    client.wait_pane("1 / 2");
    client.send("\x1b[B");
    client.answer("2 / 2", "\r");
    client.wait_pane(FINISHED);
    assert_eq!(go_on(&mut run)["id"], first["id"]);
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_new_name_shows_at_once_and_a_move_to_another_folder_is_a_new_conversation() {
    let mut run = after_a_child(&Codex);
    let first = run.main(|_| true);
    run.session.sandbox.write("project/inner/notes.txt", "");
    let client = &run.session.client;
    client.submit("/rename Walrus");
    client.wait_rows(&["○ Walrus"]);
    client.submit("/cd inner");
    client.wait_pane("Working directory changed");
    assert_ne!(go_on(&mut run)["id"], first["id"]);
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_move_to_a_worktree_is_a_new_conversation_in_the_same_repository() {
    let mut run = side_paths::start(&Codex, side_paths::script(&Codex), |sandbox| {
        sandbox.repository("project", "main");
    });
    run.model.release("one");
    run.finish_live();
    let first = run.main(|_| true);
    run.session.client.submit("/worktree");
    run.session.client.answer("Continue current conversation", "\r");
    run.session.client.wait_pane("Working directory changed");
    let moved = go_on(&mut run);
    assert!(moved["id"] != first["id"] && !moved["worktree"].is_null(), "{moved:#}");
    assert_eq!(moved["repo"], first["repo"]);
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_queued_message_and_the_list_of_agents_change_no_row() {
    let mut run = with_child_at_work(&Codex);
    let first = run.main(|_| true);
    let mut queue = run.session.sandbox.command("codex");
    queue.args(["queue", "--message", "[[aside]] Why", "--thread"]);
    succeeded(&queue.arg(first["source_id"].as_str().unwrap()).output().unwrap());
    let client = &run.session.client;
    client.wait_pane(ASIDE);
    client.send("\x1b[D");
    client.answer("Command Center", "\x1b");
    assert_eq!(go_on(&mut run)["id"], first["id"]);
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_review_is_a_child() {
    let review = [Codex.work(), Step::text("Fine.").after("review")];
    let run = side_paths::start(&Codex, side_paths::script(&Codex).with("review", review), |_| {});
    run.model.release("one");
    run.finish_live();
    run.session.client.submit("/review [[review]] Look");
    run.model.reach("review");
    run.session.client.wait_rows(&["● review"]);
    run.main(|main| main["status"] == "running");

    run.model.release("review");
    run.main(|main| main["status"] == "idle");
    run.check_tokens(|| run.main(|_| true), &["main"]);
    check_bill(&run);
    run.check_import(true);
}

fn end_with_the_child_at_work(command: &str, dialog: &str) {
    let run = with_child_at_work(&Codex);
    run.session.client.submit(command);
    run.session.client.answer(dialog, "\x1b[B\r");
    wait::until(|| {
        let statuses: Vec<_> = run.ps().iter().map(|agent| agent["status"].clone()).collect();
        if statuses == ["done", "cancelled"] { Ok(()) } else { Err(format!("{statuses:?}")) }
    });
    run.check_tokens(
        || run.history().into_iter().find(|agent| agent["depth"] == 0).unwrap(),
        &["main"],
    );
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn archiving_cancels_the_child() {
    end_with_the_child_at_work("/archive", "Yes, archive");
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn deleting_cancels_the_child_and_keeps_what_was_spent() {
    end_with_the_child_at_work("/delete", "Yes, delete");
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_rewound_thread_keeps_what_it_spent() {
    let script = Script::default()
        .with("main", [Codex.work(), Step::text("First answer.")])
        .with("second", [Codex.work(), Step::text("Second answer.")])
        .with("third", [Codex.work(), Step::text("Third answer.")]);
    let run = Run::start(&Codex, script, Vec::new());
    let client = &run.session.client;
    let main = || run.main(|main| main["status"] == "idle");
    client.wait_pane("First answer.");
    main();
    run.prompt("second");
    client.wait_pane("Second answer.");
    run.check_tokens(main, &["main", "second"]);

    // The first Esc arms the second, which goes back to the last prompt.
    client.send("\x1b");
    client.wait_pane("esc again");
    client.send("\x1b");
    client.answer("Browsing transcript", "\r");
    client.wait_pane("Conversation reverted");
    // Ctrl+U clears that prompt, which Codex has put back for editing.
    client.send("\x15");
    client.wait_pane("Ask Codex");
    client.wait_rows(&["○ [[main]] Go"]);
    run.check_tokens(main, &["main", "second"]);

    run.prompt("third");
    client.wait_pane("Third answer.");
    run.check_tokens(main, &["main", "second", "third"]);
    run.check_import(true);
}
