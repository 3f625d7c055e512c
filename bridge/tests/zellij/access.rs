//! People move the view; agents cannot.

use serde_json::json;
use testkit::process;

use crate::rig::{self, BACK, Reports};

#[test]
#[ignore = "needs Zellij"]
fn a_watcher_with_a_view_key_can_switch_and_nothing_more() {
    let mut session = rig::session();
    session.viewable(0, "Alpha");
    let watcher = session.watch();
    let key = session.key("view");
    watcher.click("● Alpha");
    session.viewable(0, "Beta");
    watcher.wait_rows(&["Beta"]);
    assert!(session.processes("viewer").is_empty(), "Zellij drops a watcher's input");

    session.with_key(&key, &["view", "Alpha"]).unwrap();
    for client in [&watcher, &session.client] {
        client.wait_pane("claude › Alpha");
    }
    for act in [&["cancel", "Alpha"][..], &["steer", "Alpha", "stop"], &["answer", "Alpha", "yes"]]
    {
        assert!(session.with_key(&key, act).unwrap_err().contains("needs edit access"));
    }
    session.with_key(&key, &["view", "--back"]).unwrap();
    watcher.wait_pane(testkit::zellij::PROMPT);

    // With nobody else attached, too.
    session.client.detach();
    session.with_key(&key, &["view", "Beta"]).unwrap();
    testkit::wait::that("a viewer", || session.processes("viewer").len() == 1);
    session.with_key(&key, &["key", "revoke", &key]).unwrap();
    assert!(session.with_key(&key, &["view", "--back"]).unwrap_err().contains("revoked"));
}

#[test]
#[ignore = "needs Zellij"]
fn nothing_that_a_pane_can_send_is_a_command() {
    let session = rig::session();
    let client = &session.client;
    session.viewable(0, "Alpha");
    let id = session.wait_status("Alpha", "running")["id"].as_str().unwrap().to_owned();
    client.wait_rows(&["Alpha"]);

    let view = json!({"view": {"id": id, "over": 0}});
    for (typed, refusal) in [
        ("view Alpha".to_owned(), "runs in this pane"),
        ("view Alpha </dev/null".to_owned(), "needs view access"),
        (format!("tell '{view}'"), "only the sidebar"),
        (format!("tell '{}'", json!({"review": {"id": id, "over": 0}})), "only the sidebar"),
        ("relay".to_owned(), "starts the relay by itself"),
        (format!("viewer --server {} --pane 0", session.server), "only the sidebar may ask"),
        ("key add --access edit".to_owned(), "runs in this pane"),
    ] {
        client
            .send(&format!("clear; zellij-subagents {typed} 2>&1 | fold -s -w 90 | cut -c1-90\r"));
        client.wait_until(refusal, || {
            client.panes().split_whitespace().collect::<Vec<_>>().join(" ").contains(refusal)
        });
    }

    let shared = json!({"views": {"0": id}, "chore": 7});
    let forged = json!({"token": "guess", "seq": 1, "gone": [id], "shared": shared});
    for (name, payload) in [
        ("zellij-subagents", forged.to_string()),
        ("zellij-subagents", view.to_string()),
        ("zellij-subagents:toggle", "1".into()),
    ] {
        session.action(&format!("pipe --name {name} -- {payload}"));
    }
    let origin = json!({"session": "test", "pane": 0, "harness": "claude", "root": "conversation"});
    let line = json!({
        "v": 1, "at": 1, "from": origin, "agent": "Alpha",
        "fact": {"action": {"verb": "steer", "by": "me", "text": "x"}}, "view": id,
    });
    let appended = process::feed(
        session.sandbox.command("sh").args(["-c", "cat >> ../state/journal/current.ndjson"]),
        format!("{line}\n{view}\n"),
    );
    assert!(appended.status.success());
    session.action("new-pane");
    let impostor = json!({
        "id": "Alpha", "name": "Other", "status": "running", "pane": 0, "view": id, "parent": id,
    });
    session.report(1, json!([impostor]));
    session.hook(1, "SubagentStop", json!({"agent_id": "Alpha"}));

    client.wait_rows(&["● Alpha", "Read Alpha.txt", "tool", "▾ 1 subagent", "Other"]);
    assert!(!client.text().contains(BACK) && session.processes("viewer").is_empty());
    assert_eq!(
        session.hook(0, "PostToolUse", json!({"agent_id": "Alpha"})),
        "",
        "a journal line steers nobody"
    );
}
