//! Antigravity, of which there is no capture.

use serde_json::json;

use crate::kit::{User, succeeded};

/// Not a capture: this is written from the description of Antigravity's stream.
#[test]
fn run_translates_antigravitys_described_stream() {
    let user = User::new();
    let step =
        json!({"event": "step_update", "step_index": 1, "state": "DONE", "step_type": "tool"});
    let result = json!({"event": "result", "result": {"status": "ERROR", "error": "no quota"}});
    let stream = format!("not JSON\n{step}\n{result}");
    succeeded(&user.feed(&["run", "--harness", "antigravity", "cat"], &stream));
    assert_eq!(user.wait_for("antigravity", "failed")["reason"], "no quota");
    assert!(user.journal().contains("tool_end"));
}
