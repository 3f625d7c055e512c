//! pi with `@tintinweb/pi-subagents`.

use testkit::harness::pi::Pi;
use testkit::harness::pi_packages::PiWith::Tintinweb;

use crate::extensions;

suite! {
    Tintinweb;
    runs: parallel background follow_up failure failed_turn interrupt clear resume;
    cannot nested: "no bundled agent has `allowed_subagents`";
    cannot question: "its tools open no dialog";
}

#[test]
#[ignore = "needs pi and Zellij"]
fn steer_and_cancel() {
    extensions::steer_and_cancel(&Tintinweb, Pi::shell);
}
