//! Keys, and what each kind of caller is refused.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use testkit::process::as_person;

use crate::kit::{User, succeeded};

#[test]
fn keys_are_stored_hashed_listed_and_revoked() {
    let user = User::new();
    let add = user.command(&["key", "add", "--access", "view", "--name", "view"]);
    let secret = as_person(&add, "/dev/ptmx").unwrap();
    let stored = user.sandbox.path("state/door/keys.json");
    assert!(!user.sandbox.read(&stored).contains(&secret[4..]));
    assert_eq!(stored.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(user.ok(&["key", "list"]).starts_with("view "));
    user.with_key("", &["key", "revoke", "view"]).unwrap();
    assert!(user.with_key(&secret, &["view", "--back"]).unwrap_err().contains("revoked"));
}

#[test]
fn version_1_of_the_key_file_opens_and_a_newer_one_is_left_alone() {
    let user = User::new();
    user.sandbox.write("state/door/keys.json", include_str!("../samples/keys-v1.json"));
    assert!(
        user.with_key("zsk_sample", &["cancel", "x"]).unwrap_err().contains("no agent has the id")
    );
    user.sandbox.write("state/door/keys.json", r#"{"v": 2}"#);
    assert!(
        as_person(&user.command(&["key", "add", "--access", "view"]), "/dev/ptmx")
            .unwrap_err()
            .contains("newer")
    );
    assert_eq!(user.sandbox.read("state/door/keys.json"), r#"{"v": 2}"#);
}

#[test]
fn an_agent_can_neither_make_a_key_nor_use_one_that_it_inherits() {
    let mut user = User::new();
    let (secret, add) = (user.key("edit"), ["key", "add", "--access", "edit"]);
    assert!(as_person(&user.command(&add), "/dev/null").unwrap_err().contains("at a terminal"));
    assert!(
        as_person(user.command(&add).env("CLAUDECODE", "1"), "/dev/ptmx")
            .unwrap_err()
            .contains("CLAUDECODE")
    );
    let harness = user.script("claude", "zellij-subagents \"$@\"; exit");
    for arguments in [&add[..], &["cancel", "x"], &["view", "x"]] {
        let mut command = user.sandbox.command("sh");
        command.arg(&harness).args(arguments).env("ZELLIJ_SUBAGENTS_KEY", &secret);
        assert!(
            as_person(&command, "/dev/ptmx").unwrap_err().contains("Claude Code ran this command")
        );
    }
}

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
    assert_eq!(
        (&user.agent("Subagent 1")["cancelling"], &user.agent("Subagent 1")["steering"]),
        (&json!(false), &json!(null))
    );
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
