//! OpenCode 1 and 2: their listener, and what `setup` leaves.

mod live;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use subagents_core::event::Origin;
use zellij_subagents::system::clock;

use crate::kit::{User, succeeded};

#[test]
fn a_request_to_navigate_expires() {
    let user = User::new();
    let mut listener = user
        .command(&["listen", "opencode"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let to = Origin {
        session: Some("work".into()),
        pane: Some(3),
        harness: "opencode".into(),
        root: "r".into(),
        ..Origin::default()
    };
    // The order that is not stale is dated ahead, so that a slow machine cannot age it.
    for (agent, at) in [
        ("stale", clock::now() - Duration::from_secs(6)),
        ("fresh", clock::now() + Duration::from_secs(600)),
    ] {
        let letter = json!({"v": 1, "at": at, "to": to, "agent": agent, "order": "navigate"});
        user.sandbox
            .write(format!("state/door/orders/{}.{agent}", to.id(None)), letter.to_string());
    }
    let snapshot = json!({"root": "r", "main": {"status": "idle"}, "agents": []});
    writeln!(listener.stdin.as_ref().unwrap(), "{snapshot}").unwrap();
    let first = BufReader::new(listener.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.contains("fresh"), "{first}");
    assert!(listener.wait().unwrap().success());
}

#[test]
fn uninstall_takes_out_the_entry_that_version_2_copied() {
    let user = User::new();
    let copy = "home/.config/opencode/cli.json";
    user.ok(&["setup", "--yes", "opencode"]);
    user.sandbox.write(copy, r#"{"plugins": ["mine", "./zellij-subagents/index.tsx"]}"#);
    assert!(user.ok(&["setup", "--yes", "opencode"]).contains("nothing to change"));
    user.ok(&["uninstall", "--yes"]);
    assert_eq!(user.sandbox.read(copy), r#"{"plugins": ["mine"]}"#);
    assert_eq!(std::fs::read_dir(user.sandbox.path("home/.config/opencode")).unwrap().count(), 1);
}

#[test]
fn a_listener_that_starts_again_revives_nobody_and_ends_who_has_gone() {
    let user = User::new();
    let send = |agents: Value| {
        let snapshot = json!({"root": "r", "main": {"status": "running"}, "agents": agents});
        succeeded(&user.feed(&["listen", "pi"], &snapshot.to_string()));
    };
    let row = |id: &str, status: &str| json!({"id": id, "name": id, "status": status});
    send(json!([
        row("over", "failed"),
        row("goes", "running"),
        row("stays", "running"),
        row("odd", "dancing")
    ]));
    let ended = user.agent("over")["ended_at"].clone();
    send(json!([row("over", "failed"), row("stays", "running")]));
    assert_eq!(user.tree(), ["pi: running", "  over: failed", "  goes: lost", "  stays: running"]);
    assert_eq!(user.agent("over")["ended_at"], ended);
}
