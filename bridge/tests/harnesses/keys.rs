//! Keys, and what each kind of caller is refused.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use testkit::process::as_person;

use crate::kit::User;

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
fn a_person_in_the_terminal_of_an_ide_is_no_agent() {
    let user = User::new();
    let mut add = user.command(&["key", "add", "--access", "edit"]);
    add.env("CLAUDECODE", "1").env("CLAUDE_CODE_SSE_PORT", "41000");
    as_person(&add, "/dev/ptmx").unwrap();
}

#[test]
fn an_agent_can_neither_make_a_key_nor_use_one_that_it_inherits() {
    let mut user = User::new();
    let secret = user.key("edit");
    let add = ["key", "add", "--access", "edit"];
    assert!(as_person(&user.command(&add), "/dev/null").unwrap_err().contains("at a terminal"));
    assert!(
        as_person(user.command(&add).env("CLAUDE_CODE_CHILD_SESSION", "1"), "/dev/ptmx")
            .unwrap_err()
            .contains("CLAUDE_CODE_CHILD_SESSION")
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
fn a_person_at_a_terminal_needs_no_key_and_no_harnesss_agent_passes_for_one() {
    let user = User::new();
    user.hook("SubagentStart", json!({"agent_id": "a"}));
    let commands =
        [&["steer", "a", "go on"][..], &["cancel", "a", "-y"], &["cancel", "--all", "-y"]];
    let refusal = |arguments, variable: &str, value| {
        let mut command = user.command(arguments);
        as_person(command.env("ZELLIJ_PANE_ID", "4").env(variable, value), "/dev/ptmx").err()
    };
    for arguments in commands.into_iter().chain([&["answer", "a", "yes"][..], &["view", "a"]]) {
        assert!(refusal(arguments, "ZELLIJ_PANE_ID", "3").unwrap().contains("runs in this pane"));
        for marker in subagents_harness::ALL.iter().flat_map(|adapter| adapter.variables) {
            assert!(refusal(arguments, marker, "1").unwrap().contains(marker));
        }
    }
    assert_eq!(user.agent("Subagent 1")["cancelling"], false);
    assert_eq!(commands.map(|arguments| refusal(arguments, "LANG", "C")), [None, None, None]);
    assert!(user.ok(&["logs", "a"]).contains("a person at a terminal"));
}
