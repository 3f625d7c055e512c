//! OpenCode's commands that move, copy, rewind, rename or end a conversation. Version 2's server goes
//! on with the work of a conversation that no screen shows.

use serde_json::Value;
use testkit::harness::Harness;
use testkit::harness::opencode::{OpenCode, READY};
use testkit::output::succeeded;
use testkit::{Script, Step, wait};

use crate::run::Run;
use crate::scenarios::{FINISHED, ONE, TWO, delegating, held};
use crate::side_paths::ASIDE;

testkit::for_both_opencode_versions! {
    a_child_goes_on_under_the_conversation_that_was_forked
    undo_cancels_the_child_and_keeps_what_was_spent
    deleting_a_conversation_cancels_its_child
}

const CTRL_B: &str = "\x02";
const CTRL_D: &str = "\x04";
const CTRL_U: &str = "\x15";

/// Returns while the first turn waits for its child, which is held at the gate `one`.
fn waiting_for_a_child(version: &OpenCode) -> Run<'_> {
    let script = Script::default()
        .with("main", delegating(version, &[ONE]))
        .with("second", delegating(version, &[TWO]))
        .with("two", [version.work(), Step::text("Report two.")])
        .with("aside", [Step::text(ASIDE)]);
    let run = Run::start(version, held(script, version, ONE), vec![ONE.into()]);
    run.model.reach("one");
    run.check();
    // Ctrl+G locks Zellij, which would take some of OpenCode's keys.
    run.session.client.send("\x07");
    run
}

/// As `waiting_for_a_child`, and then the child is sent to the background and the turn ends.
fn with_a_background_child() -> Run<'static> {
    let run = waiting_for_a_child(&OpenCode::V2);
    run.session.client.answer("ctrl+b", CTRL_B);
    run.session.client.wait_pane(FINISHED);
    run.check();
    run
}

/// Gives the second prompt, and waits for its child's end.
fn go_on(run: &mut Run) {
    run.children.push(TWO.into());
    run.prompt("second");
    wait::that("the second child's report", || run.model.heard("second", "Report two."));
    run.check();
}

fn row(run: &Run, agent: &Value) -> Value {
    run.ps().into_iter().find(|row| row["id"] == agent["id"]).unwrap()
}

/// Waits until the first child is cancelled, with the tokens of the one reply that it had.
#[track_caller]
fn check_cancelled(run: &mut Run) {
    run.children[0].forced = Some("cancelled");
    run.check();
    assert_eq!(run.child(ONE)["tokens"]["output"], run.model.requests("one")[0].billed.output);
}

fn a_child_goes_on_under_the_conversation_that_was_forked(version: OpenCode) {
    let mut run = waiting_for_a_child(&version);
    let first = run.main(|_| true);
    let client = &run.session.client;
    client.submit("/fork");
    client.answer("Full session", "\r");
    client.wait_rows(&["(fork #1)"]);
    // OpenCode 1 clears its input just after it opens a fork.
    std::thread::sleep(std::time::Duration::from_secs(3));
    go_on(&mut run);

    run.model.release("one");
    run.finish();
    let fork = run.main(|main| main["id"] != first["id"]);
    assert_eq!(run.child(ONE)["parent"], first["id"]);
    assert_eq!(run.child(TWO)["parent"], fork["id"]);
    run.check_tokens(|| row(&run, &first), &["main"]);
    run.check_tokens(|| row(&run, &fork), &["second"]);
}

fn undo_cancels_the_child_and_keeps_what_was_spent(version: OpenCode) {
    let mut run = waiting_for_a_child(&version);
    run.session.client.submit("/undo");
    run.session.client.wait_pane("1 message reverted");
    check_cancelled(&mut run);
    // The prompt that was undone is back in the input.
    run.session.client.send(CTRL_U);
    go_on(&mut run);
    // Version 1 learns a request's tokens only once the calls that it made have ended.
    let counted: &[&str] = if version == OpenCode::V1 { &["second"] } else { &["main", "second"] };
    run.check_tokens(|| run.main(|main| main["status"] == "idle"), counted);
}

fn deleting_a_conversation_cancels_its_child(version: OpenCode) {
    let mut run = waiting_for_a_child(&version);
    let first = run.main(|_| true);
    let client = &run.session.client;
    client.submit("/sessions");
    client.wait_pane("Today");
    client.send(CTRL_D);
    client.answer("again to confirm", CTRL_D);
    check_cancelled(&mut run);
    wait::that("the conversation's end", || row(&run, &first)["status"] == "done");
    match version {
        OpenCode::V1 => assert_eq!(row(&run, &first)["tokens"], Value::Null),
        OpenCode::V2 => run.check_tokens(|| row(&run, &first), &["main"]),
    }
}

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn a_child_that_is_deleted_at_work_is_cancelled() {
    let mut run = waiting_for_a_child(&OpenCode::V2);
    let child = run.child(ONE);
    let words = ["session", "delete", child["source_id"].as_str().unwrap()];
    succeeded(&run.session.sandbox.command("opencode").args(words).output().unwrap());
    run.session.client.wait_pane(FINISHED);
    check_cancelled(&mut run);
}

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn a_restart_of_the_server_cancels_the_child_that_a_turn_waits_for() {
    let mut run = waiting_for_a_child(&OpenCode::V2);
    run.session.client.submit("/restart");
    run.session.client.wait_pane(FINISHED);
    check_cancelled(&mut run);
    go_on(&mut run);
    run.finish();
}

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn a_background_child_goes_on_through_an_aside_a_new_name_and_a_closed_tab() {
    let run = with_a_background_child();
    let first = run.main(|_| true);
    let client = &run.session.client;
    client.submit("/btw [[aside]] Why");
    client.answer(ASIDE, "\x1b");
    client.wait_until("the aside to close", || !client.panes().contains(ASIDE));
    client.submit("/rename Walrus");
    client.wait_rows(&["Walrus"]);
    // Ctrl+X, W
    client.send("\x18w");
    client.wait_pane(READY);
    run.check();

    run.model.release("one");
    run.finish();
    run.check_tokens(|| row(&run, &first), &["main"]);
}

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn a_child_that_ended_with_no_screen_gets_its_ending_and_tokens_at_a_resume() {
    let mut run = with_a_background_child();
    run.quit();
    wait::that("the child to be lost", || run.child(ONE)["status"] == "lost");
    run.model.release("one");
    wait::that("the child's report", || run.model.heard("main", "Report one."));

    run.open_tab("opencode --continue");
    run.finish();
    run.check_tokens(|| run.main(|_| true), &["main"]);
}
