//! Gemini CLI.

use serde_json::json;
use testkit::Step;
use testkit::harness::Harness;
use testkit::harness::gemini::Gemini;

use crate::control::{self, working};
use crate::hook_control::{self, PROBE};
use crate::scenarios::TWO;

suite! {
    Gemini;
    runs: parallel failure failed_turn question interrupt clear resume;
    cannot nested: "a subagent is not given the tool that starts one";
    cannot background: "`invoke_agent` always waits for its child";
    cannot follow_up: "a subagent cannot be resumed";
}

#[test]
#[ignore = "needs Gemini CLI and Zellij"]
fn steer() {
    hook_control::steer(&Gemini);
}

#[test]
#[ignore = "needs Gemini CLI and Zellij"]
fn a_cancel_denies_the_calls_and_replaces_the_result() {
    let run = control::three(&Gemini, working(&Gemini, TWO));
    hook_control::deny_calls(&run);
    assert!(!run.model.heard("main", "Report two."));
}

#[test]
#[ignore = "needs Gemini CLI and Zellij"]
fn only_its_own_dialog_answers_and_its_agents_give_no_orders() {
    let probe = Step::call("run_shell_command", json!({"command": PROBE}));
    let run = control::three(&Gemini, vec![probe.after("two"), Gemini.finish("Report two.")]);
    hook_control::write_probe(&run);
    run.model.release("two");
    run.wait_status(TWO, "waiting");
    assert_eq!(run.child(TWO)["can"], json!(["steer", "cancel"]));
    run.session.client.answer(Gemini.dialog().shown, Gemini.dialog().keys);
    run.wait_status(TWO, "done");
    hook_control::assert_probe_was_refused(&run);
}
