//! What every harness is put through. The model holds a reply at a gate while the rows are checked.

use testkit::harness::{Harness, Task};
use testkit::{Script, Step, wait};

use crate::run::{Child, ERROR, Run};

pub const ONE: Task = Task { conversation: "one", title: "Map the routes" };
pub const TWO: Task = Task { conversation: "two", title: "Check the tests" };
const MORE: Task = Task { conversation: "more", title: "Look again" };
pub const FINISHED: &str = "All finished.";

pub fn then(mut steps: Vec<Step>, last: Step) -> Vec<Step> {
    steps.push(last);
    steps
}

pub fn delegating(harness: &dyn Harness, tasks: &[Task]) -> Vec<Step> {
    then(harness.delegate(tasks), Step::text(FINISHED))
}

/// A child that calls a tool, and whose last reply waits at the gate of its conversation's name.
pub fn held(script: Script, harness: &dyn Harness, task: Task) -> Script {
    let last = harness.finish(&format!("Report {}.", task.conversation)).after(task.conversation);
    script.with(task.conversation, [harness.work(), last])
}

/// Checks the rows while this child is held, and lets it end.
#[track_caller]
fn see_through(run: &Run, task: Task) {
    run.model.reach(task.conversation);
    run.check();
    run.main(|main| main["status"] == "running");
    run.model.release(task.conversation);
}

pub fn parallel(harness: &dyn Harness) {
    let script = Script::default().with("main", delegating(harness, &[ONE, TWO]));
    let script = held(held(script, harness, ONE), harness, TWO);
    let run = Run::start(harness, script, vec![ONE.into(), TWO.into()]);
    run.model.reach("two");
    see_through(&run, ONE);
    wait::that("the first child's end", || run.child(ONE)["status"] != "running");
    see_through(&run, TWO);
    run.finish();
    run.check_tokens(|| run.main(|_| true), &["main"]);
}

pub fn nested(harness: &dyn Harness) {
    let script = Script::default()
        .with("main", delegating(harness, &[ONE]))
        .with("one", then(harness.delegate(&[TWO]), harness.finish("Report one.").after("one")));
    let children = vec![ONE.into(), Child { parent: Some(ONE), ..TWO.into() }];
    let run = Run::start(harness, held(script, harness, TWO), children);
    see_through(&run, TWO);
    wait::that("the inner child's end", || run.child(TWO)["status"] != "running");
    see_through(&run, ONE);
    run.finish();
}

pub fn background(harness: &dyn Harness) {
    let script = Script::default()
        .with("main", then(harness.delegate_in_background(ONE), Step::text(FINISHED)));
    let run = Run::start(harness, held(script, harness, ONE), vec![ONE.into()]);
    run.session.client.wait_pane(FINISHED);
    see_through(&run, ONE);
    run.finish();
}

pub fn follow_up(harness: &dyn Harness) {
    let script = Script::default()
        .with("main", then(harness.delegate_for_follow_up(ONE), Step::text(FINISHED)))
        .with("second", then(harness.follow_up(ONE, MORE), Step::text(FINISHED)));
    let script = held(held(script, harness, ONE), harness, MORE);
    let run = Run::start(harness, script, vec![Child { later: Some(MORE), ..ONE.into() }]);
    see_through(&run, ONE);
    run.finish();
    let id = run.child(ONE)["id"].clone();
    run.prompt("second");
    see_through(&run, MORE);
    run.finish();
    assert_eq!(run.child(ONE)["id"], id);
}

pub fn failure(harness: &dyn Harness) {
    let script = Script::default()
        .with("main", delegating(harness, &[ONE, TWO]))
        .with("one", [harness.work(), Step::error(ERROR).after("one")]);
    let run = Run::start(harness, held(script, harness, TWO), vec![ONE.into(), TWO.into()]);
    run.model.reach("two");
    see_through(&run, ONE);
    wait::that("the first child's end", || run.child(ONE)["status"] != "running");
    see_through(&run, TWO);
    run.finish();
}

pub fn failed_turn(harness: &dyn Harness) {
    let script = Script::default().with("main", [Step::error(ERROR)]);
    let run = Run::start(harness, script, Vec::new());
    run.session.client.wait_rows(&["turn failed"]);
    run.main(|main| main["turn_failed"] == true && main["reason"].to_string().contains(ERROR));
    run.prompt("second");
    run.session.client.wait_no_row("turn failed");
    run.main(|main| main["status"] == "idle" && main["reason"].is_null());
    run.finish();
}

pub fn question(harness: &dyn Harness) {
    let dialog = harness.dialog();
    let mut script = Script::default();
    let mut children = Vec::new();
    if dialog.from_child {
        script = script.with("main", delegating(harness, &[ONE])).with(
            "one",
            [dialog.step.after("ask"), harness.finish("Report one.").after("answered")],
        );
        children.push(Child { forced: Some("waiting"), ..ONE.into() });
    } else {
        script = script.with("main", [dialog.step, Step::text(FINISHED).after("answered")]);
    }
    let mut run = Run::start(harness, script, children);
    if let Some(turn_end) = harness.turn_end_that_closes_dialogs() {
        run.session.client.wait_pane(turn_end);
    }
    run.model.release("ask");
    run.session.client.wait_pane(dialog.shown);
    run.session.client.wait_rows(&["1 waiting"]);
    run.check();
    let asker = if dialog.from_child { run.child(ONE) } else { run.main(|_| true) };
    let question = asker["question"].to_string();
    assert!(asker["status"] == "waiting" && question.contains(dialog.question), "{asker:#}");

    run.session.client.answer(dialog.shown, dialog.keys);
    run.model.reach("answered");
    for child in &mut run.children {
        child.forced = None;
    }
    run.session.client.wait_no_row("waiting");
    run.check();
    run.main(|main| main["status"] == "running");
    run.model.release("answered");
    run.finish();
}

pub fn interrupt(harness: &dyn Harness) {
    let script = Script::default()
        .with("main", then(harness.delegate(&[ONE]), Step::text(FINISHED).after("main")))
        .with("one", [harness.work(), harness.work().after("one"), harness.finish("Report one.")]);
    let mut run = Run::start(harness, script, vec![ONE.into()]);
    run.model.reach("one");
    run.check();
    harness.interrupt(&run.session.client);
    if harness.children_outlive_interrupt() {
        run.session.client.wait_until("the interrupt on the screen", || {
            let shown = run.session.client.panes().to_lowercase();
            ["interrupted", "cancelled by user", "request cancelled", "aborted"]
                .iter()
                .any(|word| shown.contains(word))
        });
    } else {
        run.children[0].forced = Some("cancelled");
    }
    run.check();
    for gate in ["one", "main"] {
        run.model.release(gate);
    }
    run.finish();
    assert_eq!(run.model.requests("one").len() > 2, harness.children_outlive_interrupt());
}

/// A first conversation with one child, and the script of a second with another.
fn after_one_turn(harness: &dyn Harness) -> Run<'_> {
    let script = Script::default()
        .with("main", delegating(harness, &[ONE]))
        .with("second", delegating(harness, &[TWO]));
    let script = held(held(script, harness, ONE), harness, TWO);
    let mut run = Run::start(harness, script, vec![ONE.into()]);
    see_through(&run, ONE);
    run.finish();
    run.children.push(TWO.into());
    run
}

pub fn clear(harness: &dyn Harness) {
    let run = after_one_turn(harness);
    let first = run.main(|_| true);
    harness.clear(&run.session.client);
    run.prompt("second");
    see_through(&run, TWO);
    run.finish();
    let second = run.main(|main| main["id"] != first["id"]);
    assert_eq!(
        [&run.child(ONE)["parent"], &run.child(TWO)["parent"]],
        [&first["id"], &second["id"]]
    );
    run.check_tokens(|| run.main(|_| true), &["second"]);
}

pub fn resume(harness: &dyn Harness) {
    let mut run = after_one_turn(harness);
    let first = run.main(|_| true);
    run.quit();
    run.resume(&first);
    run.prompt("second");
    see_through(&run, TWO);
    run.finish();
    assert_eq!(run.main(|_| true)["id"], first["id"]);
    assert_eq!(run.history().len(), 3);
    run.check_tokens(|| run.main(|_| true), &["main", "second"]);
}
