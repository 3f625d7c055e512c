//! OpenCode's commands that move, copy, rewind, rename or end a conversation. Version 2's server goes
//! on with the work of a conversation that no screen shows.

use serde_json::Value;
use testkit::harness::Harness;
use testkit::harness::opencode::{OpenCode, READY};
use testkit::output::succeeded;
use testkit::{Script, Step, wait};

use crate::run::Run;
use crate::scenarios::{FINISHED, ONE, TWO, delegating, held, then};
use crate::side_paths::ASIDE;

testkit::for_both_opencode_versions! {
    a_child_goes_on_under_the_conversation_that_was_forked
    undo_cancels_the_child_and_keeps_what_was_spent
    deleting_a_conversation_cancels_its_child
    a_compaction_and_a_review_are_paid_for
}

/// Version 2 refuses a summary without its headings.
const SUMMARY: &str = "## Objective\n- Map\n## Requirements\n- (none)\n## Decisions\n- (none)\n\
    ## Work State\n### Completed\n- Mapped\n### Active\n- (none)\n### Blocked\n- (none)\n\
    ## Next Move\n1. (none)\n## Relevant Files\n- (none)";

const CTRL_A: &str = "\x01";
const CTRL_B: &str = "\x02";
const CTRL_D: &str = "\x04";
/// In kitty's protocol, since the plain byte is Enter's.
const CTRL_M: &str = "\x1b[109;5u";
const CTRL_U: &str = "\x15";

/// Returns while the first turn waits for its child, which is held at the gate `one`.
fn waiting_for_a_child(version: &OpenCode) -> Run<'_> {
    started_by(version, "opencode")
}

fn started_by<'a>(version: &'a OpenCode, command: &str) -> Run<'a> {
    let script = Script::default()
        .with("main", then(delegating(version, &[ONE]), Step::text(SUMMARY)))
        .with("second", delegating(version, &[TWO]))
        .with("two", [version.work(), Step::text("Report two.")])
        .with("aside", [Step::text(ASIDE)]);
    let script = held(script, version, ONE);
    let run = Run::start_with(version, script, vec![ONE.into()], command, |sandbox| {
        sandbox.repository("project", "main");
    });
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

fn after_a_child(version: &OpenCode) -> Run<'_> {
    let run = waiting_for_a_child(version);
    run.model.release("one");
    run.finish();
    run
}

/// Gives a command, and waits until the rows have gained the output tokens of its requests.
#[track_caller]
fn check_paid_for(run: &Run, give_command: impl FnOnce()) {
    let shown =
        || -> u64 { run.ps().iter().filter_map(|agent| agent["tokens"]["output"].as_u64()).sum() };
    let billed =
        || -> u64 { run.model.all_requests().iter().map(|request| request.billed.output).sum() };
    let shown_before = shown();
    let billed_before = billed();
    give_command();
    wait::that("a request", || billed() > billed_before);
    run.session.client.wait_still();
    wait::that("its tokens", || shown() - shown_before == billed() - billed_before);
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

fn a_compaction_and_a_review_are_paid_for(version: OpenCode) {
    let run = after_a_child(&version);
    let client = &run.session.client;
    check_paid_for(&run, || client.submit("/compact"));
    client.wait_pane(if version == OpenCode::V1 { "Compaction" } else { "Relevant Files" });
    run.check();
    check_paid_for(&run, || {
        client.submit("/review");
        client.answer("┃  /review", "\r");
    });
    // Only version 1 gives the review to a child.
    assert_eq!(run.ps().len(), if version == OpenCode::V1 { 3 } else { 2 });
    run.check_import(true);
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

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn a_background_child_goes_on_through_a_change_of_folder_a_reload_and_a_new_worktree() {
    let mut run = with_a_background_child();
    let first = run.main(|_| true);
    run.session.sandbox.repository("project/inner", "inner");
    let client = &run.session.client;
    client.submit("/cd inner");
    // The first Enter only completes the folder's name.
    client.answer("/cd inner/", "\r");
    run.main(|main| main["branch"] == "inner");
    client.submit("/reload");
    client.wait_pane("eloaded");
    run.check();
    assert_eq!(run.child(ONE)["branch"], "main");

    client.submit("/worktrees");
    client.answer("refresh ctrl+r", CTRL_A);
    client.submit("walrus");
    client.wait_pane(READY);
    go_on(&mut run);
    run.model.release("one");
    run.finish();
    run.check_tokens(|| row(&run, &first), &["main"]);
    run.check_tokens(|| run.main(|main| main["id"] != first["id"]), &["second"]);
}

#[test]
#[ignore = "needs OpenCode 2 and Zellij"]
fn a_private_server_takes_its_child_with_it() {
    let run = started_by(&OpenCode::V2, "opencode --standalone");
    run.quit();
    wait::that("the child's end", || !run.child(ONE)["ended_at"].is_null());
    assert_ne!(run.child(ONE)["status"], "done");
    assert_eq!(run.child(ONE)["tokens"]["output"], run.model.requests("one")[0].billed.output);
}

#[test]
#[ignore = "needs OpenCode 1 and Zellij"]
fn a_conversation_keeps_its_row_through_a_new_name_and_a_move_to_a_worktree() {
    let mut run = after_a_child(&OpenCode::V1);
    let first = run.main(|_| true);
    let client = &run.session.client;
    client.submit("/rename");
    client.wait_pane("Rename Session");
    client.send(CTRL_U);
    client.submit("Walrus");
    client.wait_rows(&["Walrus"]);
    client.submit("/move");
    client.answer("Move session", CTRL_M);
    client.wait_rows(&["detached HEAD (work"]);
    client.wait_still();

    go_on(&mut run);
    run.finish();
    assert_eq!(run.child(TWO)["parent"], first["id"]);
    run.check_tokens(|| row(&run, &first), &["main", "second"]);
}

#[test]
#[ignore = "needs OpenCode 1 and Zellij"]
fn a_fork_from_the_command_line_pays_for_nothing_that_it_copied() {
    let mut run = after_a_child(&OpenCode::V1);
    let first = run.main(|_| true);
    run.quit();
    run.open_tab("opencode --continue --fork");
    run.session.client.wait_pane(FINISHED);
    run.session.client.wait_still();
    go_on(&mut run);
    run.finish();
    run.check_tokens(|| row(&run, &first), &["main"]);
    run.check_tokens(|| run.main(|main| main["id"] != first["id"]), &["second"]);
}

#[test]
#[ignore = "needs OpenCode 1 and Zellij"]
fn a_screen_that_is_attached_to_a_server_reports_its_conversation() {
    let serve =
        "opencode serve --port 0 >../served & until grep -q http ../served; do sleep 1; done";
    let attach = "opencode attach $(grep -o 'http://.*' ../served)";
    let harness = &OpenCode::V1;
    let script = Script::default().with("main", delegating(harness, &[ONE]));
    let run = Run::start_with(
        harness,
        held(script, harness, ONE),
        vec![ONE.into()],
        "../attach",
        |sandbox| {
            sandbox.script("attach", &format!("{serve}\n{attach}"));
        },
    );
    run.model.reach("one");
    run.check();
    run.model.release("one");
    run.finish();
}
