//! Which orders an agent takes, whom they reach, and when they expire.

use serde_json::json;

use crate::kit::{User, succeeded};

#[test]
fn what_a_reporter_cannot_do_is_refused_and_never_a_false_success() {
    let user = User::new();
    let secret = user.key("edit");
    succeeded(&user.feed(
        &["report", "--harness", "pi"],
        &json!({"agents": [{"id": "a", "status": "waiting"}]}).to_string(),
    ));
    for arguments in [&["cancel", "a"][..], &["steer", "a", "stop"], &["answer", "a", "yes"]] {
        assert!(user.fails(arguments).contains("needs edit access"));
        assert!(user.with_key(&secret, arguments).unwrap_err().contains(". Use "), "{arguments:?}");
    }
    assert_eq!(user.agent("Subagent 1")["can"], json!([]));
    assert_eq!(user.agent("Subagent 1")["cancelling"], false);
    assert_eq!(user.agent("Subagent 1")["steering"], json!(null));
}

#[test]
fn cancelling_reaches_descendants_at_their_next_step_and_no_sibling() {
    let user = User::new();
    let secret = user.key("edit");
    let step = |child: &str| {
        let transcript = user.sandbox.path("s.jsonl");
        user.hook(
            "PreToolUse",
            json!({"transcript_path": transcript, "agent_id": child, "agent_type": child}),
        )
    };
    user.sandbox.write(
        "s/subagents/agent-inner.meta.json",
        r#"{"parentAgentId": "outer", "toolUseId": "t"}"#,
    );
    assert_eq!(["outer", "inner", "sibling"].map(step), [""; 3]);
    user.with_key(&secret, &["cancel", "outer"]).unwrap();
    assert!(user.ok(&["ps"]).matches("cancelling").count() == 2);
    assert_eq!(
        ["inner", "sibling", "outer"].map(|child| step(child).contains(r#""continue":false"#)),
        [true, false, true]
    );
    assert_eq!(
        user.tree(),
        ["claude: running", "  outer: cancelled", "    inner: cancelled", "  sibling: running"]
    );
}

#[test]
fn an_order_for_a_child_that_ends_first_never_reaches_it_once_it_is_resumed() {
    let user = User::new();
    let hook = |event| user.hook(event, json!({"agent_id": "a", "agent_type": "Worker"}));
    let key = user.key("edit");
    hook("SubagentStart");
    assert_eq!(user.agent("Worker")["can"], json!(["steer", "cancel"]));
    user.with_key(&key, &["steer", "a", "mind the walrus"]).unwrap();
    user.with_key(&key, &["cancel", "a"]).unwrap();
    hook("SubagentStop");
    assert_eq!(user.agent("Worker")["can"], json!([]));
    assert_eq!(["SubagentStart", "PreToolUse", "PostToolUse"].map(hook), [""; 3]);
    let resumed = user.agent("Worker");
    assert_eq!(json!([resumed["status"], resumed["cancelling"]]), json!(["running", false]));
    assert_eq!(user.ok(&["logs", "a"]).matches("left undelivered").count(), 2);
    assert_eq!(user.hook("PostToolUse", json!({})), "", "its parent is told of no cancel");
}
