//! Runs the tests of our extensions that are written in JavaScript.

use std::process::Command;

#[test]
#[ignore = "needs Node"]
fn a_steering_message_to_opencode_gets_its_true_receipt() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/extensions/opencode-steering.test.mjs");
    let output = Command::new("node").args(["--test", file]).output().expect("Node");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
