//! Answering, steering and stopping Codex's children.

use serde_json::json;
use testkit::harness::Harness;
use testkit::harness::codex::{Codex, command};
use testkit::{Step, process, wait};

use crate::control::{self, STOPPED, working};
use crate::hook_control::{self, NEW_LINE, PROBE};
use crate::run::{Child, Run};
use crate::scenarios::{ONE, TWO, delegating, then};

fn probe() -> Step {
    command(
        &json!({"cmd": PROBE, "sandbox_permissions": "require_escalated", "justification": "May I?"}),
    )
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn steer() {
    hook_control::steer(&Codex);
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn requests_are_answered_until_their_pane_has_the_focus() {
    // Codex's sandbox keeps this folder read-only.
    let patch =
        format!("*** Begin Patch\n*** Add File: .codex/new.txt\n+{NEW_LINE}\n*** End Patch");
    let edit = Step::call("exec", format!("text(await tools.apply_patch({patch:?}))").into());
    hook_control::answer(&Codex, edit, "project/.codex/new.txt", probe());
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_child_is_cancelled_while_hold_seconds_keeps_its_request() {
    hook_control::cancel_while_held(&Codex, probe());
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_child_in_a_hung_call_stops_with_its_process() {
    let hang = command(&json!({"cmd": "tail -f $PWD/hung.txt", "yield_time_ms": 30_000}));
    let run =
        control::three(&Codex, vec![hang.after("two"), Codex.finish("Report two.").after("never")]);
    let hung = format!("tail -f {}", run.session.sandbox.write("project/hung.txt", "").display());
    run.model.release("two");
    wait::that("the hung call", || !process::matching(&hung).is_empty());

    let outcome = run.order("cancel", TWO, &["--yes"]);
    assert!(!outcome.contains("next call"), "{outcome}");
    wait::that("its process to end", || process::matching(&hung).is_empty());
    run.wait_heard("main", STOPPED);
    run.finish_others();
    hook_control::assert_stopped(&run);
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn a_parent_that_is_a_child_is_told_after_its_next_call() {
    let one = then(
        then(Codex.delegate_in_background(TWO), Codex.work().after("one")),
        Codex.finish("Report one."),
    );
    let script = control::script(&Codex, working(&Codex, TWO))
        .with("main", delegating(&Codex, &[ONE]))
        .with("one", one);
    let run =
        Run::start(&Codex, script, vec![ONE.into(), Child { parent: Some(ONE), ..TWO.into() }]);
    for gate in ["one", "two"] {
        run.model.reach(gate);
    }
    run.check();
    run.order("cancel", TWO, &["--yes"]);
    hook_control::assert_stopped(&run);
    run.model.release("one");
    run.wait_heard("main", "Report one.");
    assert!(run.model.heard("one", STOPPED) && !run.model.heard("main", STOPPED));
}

#[test]
#[ignore = "needs Codex and Zellij"]
fn without_its_server_a_cancel_denies_the_calls_and_says_so() {
    let script = control::script(&Codex, working(&Codex, TWO));
    let children = hook_control::children();
    let run = Run::start_with(&Codex, script, children, "codex --no-daemon", |_| {});
    hook_control::deny_calls(&control::at_gates(run));
}
