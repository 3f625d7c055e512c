//! pi.

use testkit::harness::pi::Pi;

use crate::extensions;

suite! {
    Pi;
    runs: parallel nested failure failed_turn question interrupt clear resume;
    cannot background: "the example's tool waits for its children";
    cannot follow_up: "the example's children keep no session";
}

#[test]
#[ignore = "needs pi and Zellij"]
fn steer_and_cancel() {
    extensions::steer_and_cancel(&Pi, Pi::shell);
}

#[test]
#[ignore = "needs pi and Zellij"]
fn steer_main_and_stop_all() {
    extensions::steer_main_and_stop_all(&Pi);
}

#[test]
#[ignore = "needs pi and Zellij"]
fn cancel_a_grandchild() {
    extensions::cancel_a_grandchild(&Pi, Pi::shell, |_| {});
}
