//! Copilot CLI.

use serde_json::json;
use testkit::Step;
use testkit::harness::copilot::Copilot;

use crate::control::{self, working};
use crate::hook_control::{self, NEW_LINE, PROBE};
use crate::scenarios::TWO;

suite! {
    Copilot;
    runs: parallel nested background follow_up failure failed_turn question interrupt clear resume;
}

fn probe() -> Step {
    Step::call("bash", json!({"command": PROBE, "description": "Run it"}))
}

#[test]
#[ignore = "needs Copilot CLI and Zellij"]
fn steer() {
    hook_control::steer(&Copilot);
}

#[test]
#[ignore = "needs Copilot CLI and Zellij"]
fn a_cancel_denies_the_calls_and_replaces_the_result() {
    let run = control::three(&Copilot, working(&Copilot, TWO));
    hook_control::deny_calls(&run);
    assert!(!run.model.heard("main", "Report two."));
}

#[test]
#[ignore = "needs Copilot CLI and Zellij"]
fn requests_are_answered_until_their_pane_has_the_focus() {
    let edit =
        Step::call("create", json!({"path": "new.txt", "file_text": format!("{NEW_LINE}\n")}));
    hook_control::answer(&Copilot, edit, "project/new.txt", probe());
}

#[test]
#[ignore = "needs Copilot CLI and Zellij"]
fn a_child_is_cancelled_while_hold_seconds_keeps_its_request() {
    hook_control::cancel_while_held(&Copilot, probe());
}
