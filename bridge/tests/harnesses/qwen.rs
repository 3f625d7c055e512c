//! The hooks that Qwen Code does not wait for.

use serde_json::json;

use crate::kit::User;

#[test]
fn a_late_hook_of_an_idle_prompt_does_not_end_the_next_turn() {
    let user = User::new();
    let idle = json!({
        "hook_event_name": "Notification",
        "session_id": "s",
        "notification_type": "idle_prompt",
        "timestamp": jiff::Timestamp::now().to_string(),
    });
    let prompt = json!({"hook_event_name": "UserPromptSubmit", "session_id": "s"});
    user.feed(&["hook", "qwen"], &prompt.to_string());
    user.feed(&["hook", "qwen"], &idle.to_string());
    assert_eq!(user.tree(), ["qwen: running"]);
}
