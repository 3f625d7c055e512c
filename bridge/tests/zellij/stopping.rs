//! Stopping many children at once, and those that pass a limit.

use std::fs;

use serde_json::{Value, json};
use testkit::output::ndjson;
use testkit::zellij::Session;
use testkit::{bridge, process, wait};

use crate::rig::{self, BINARY, Reports};

fn cancelling(session: &Session) -> Vec<Value> {
    let agents = session.ps().into_iter().filter(|agent| agent["cancelling"] == true);
    agents.map(|agent| agent["name"].clone()).collect()
}

/// Begins a call that always has the same arguments. Returns whether the hook let the call run.
fn call(session: &Session, child: Option<&str>, number: usize) -> bool {
    let call = json!({"agent_id": child, "agent_type": child, "tool_name": "Read",
        "tool_use_id": format!("{child:?}{number}"), "tool_input": {"file_path": "same.txt"}});
    session.hook(0, "PreToolUse", call).is_empty()
}

/// Makes the call that passes a limit. The relay is paused meanwhile, or it could cancel the child
/// so quickly that this very call is denied.
fn last_call(session: &Session, child: &str, number: usize) {
    let relay = session.processes("relay")[0];
    process::signal(relay, "STOP");
    assert!(call(session, Some(child), number));
    process::signal(relay, "CONT");
}

/// Appends facts to the journal, each with how many minutes ago it happened, and its child.
fn append<'a>(session: &Session, facts: impl IntoIterator<Item = (u64, &'a str, Value)>) {
    let from = json!({"session": "test", "pane": 0, "harness": "claude", "root": "conversation"});
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_micros() as u64;
    let mut lines = String::new();
    for (minutes_ago, child, fact) in facts {
        let at = now - minutes_ago * 60_000_000;
        lines +=
            &format!("{}\n", json!({"v": 1, "at": at, "from": from, "agent": child, "fact": fact}));
    }
    let mut append = session.sandbox.command("sh");
    append.args(["-c", "cat >> ../state/journal/current.ndjson"]);
    assert!(process::feed(&mut append, lines).status.success());
}

#[test]
#[ignore = "needs Zellij"]
fn all_children_of_a_main_agent_or_of_the_session_are_cancelled_after_one_question() {
    let session = rig::session();
    let client = &session.client;
    session.action("new-pane --direction down");
    for (pane, name) in [(0, "Alpha"), (0, "Beta"), (1, "Gamma")] {
        session.viewable(pane, name);
    }
    let mut elsewhere = session.bridge_in(0);
    elsewhere.env("ZELLIJ_SESSION_NAME", "other");
    bridge::hook(elsewhere, "o", "SubagentStart", json!({"agent_id": "o", "agent_type": "Other"}));
    for name in ["Alpha", "Beta", "Gamma"] {
        client.wait_rows(&[name]);
    }

    client.hover("● claude");
    client.wait_rows(&["…"]);
    client.click_at((32, client.find("● claude").1));
    client.click("[x Cancel its subagents]");
    client.wait_rows(&["Cancel the 2 subagents"]);
    client.answer("[y Yes]", "y");
    wait::that("two to be cancelled", || cancelling(&session) == ["Alpha", "Beta"]);

    client.keybind('a');
    client.wait_rows(&["x cancel"]);
    client.send("X");
    client.wait_rows(&["Cancel the 3 subagents"]);
    client.answer("[y Yes]", "y");
    wait::that("the third", || cancelling(&session) == ["Alpha", "Beta", "Gamma"]);

    let mut all = session.sandbox.command(BINARY);
    let outcome = bridge::at_terminal(all.args(["cancel", "--all", "--session", "other", "--yes"]));
    assert_eq!(outcome.unwrap(), "Cancelling 1 subagent by denying the next call.");
    assert_eq!(cancelling(&session).len(), 4);
}

#[test]
#[ignore = "needs Zellij"]
fn a_child_that_passes_a_limit_is_cancelled_once_in_each_run_and_a_main_agent_never() {
    let notify = "[notify]\ncommand = ['sh', '-c', 'cat >> \"$HOME/told\"']\n";
    let session = rig::configured(&format!("{notify}[stop]\nrepeats = 9\n[warn]\nrepeats = 9\n"));
    session.hook(0, "UserPromptSubmit", json!({}));
    for name in ["Looping", "Patient"] {
        session.viewable(0, name);
    }
    for (child, calls) in [(None, 12), (Some("Patient"), 8), (Some("Looping"), 8)] {
        assert!((0..calls).all(|number| call(&session, child, number)));
    }
    last_call(&session, "Looping", 8);
    session.client.wait_rows(&["Looping passed"]);
    session.client.wait_rows(&["same call 9+ times"]);
    assert_eq!(cancelling(&session), ["Looping"]);
    assert!(!call(&session, Some("Looping"), 9));
    let reason = session.wait_status("Looping", "cancelled")["reason"].to_string();
    assert!(reason.contains("9 repeats"), "{reason}");
    let told_parent = session.hook(0, "PostToolUse", json!({"tool_name": "Agent"}));
    assert!(told_parent.contains("A limit that the user set stopped"), "{told_parent}");

    // The parent resumes the child. A second child's limit shows that the relay has got that far.
    session.hook(0, "SubagentStart", json!({"agent_id": "Looping", "agent_type": "Looping"}));
    last_call(&session, "Patient", 8);
    wait::that("the second child", || cancelling(&session) == ["Patient"]);
    last_call(&session, "Looping", 10);
    wait::that("the resumed child", || cancelling(&session).len() == 2);

    let told =
        || ndjson(&fs::read_to_string(session.sandbox.path("home/told")).unwrap_or_default());
    wait::that("three notifications", || told().len() >= 3);
    let told: Vec<_> = told().iter().map(|alert| json!([alert["event"], alert["name"]])).collect();
    assert_eq!(told, ["Looping", "Patient", "Looping"].map(|name| json!(["limit", name])));
}

#[test]
#[ignore = "needs Zellij"]
fn the_hour_between_a_childs_end_and_its_resume_is_no_working_time() {
    let session = rig::configured("[stop]\nminutes = 30\n");
    session.hook(0, "UserPromptSubmit", json!({}));
    let start = |name: &str| json!({"start": {"name": name}});
    let done = json!({"end": {"status": "done"}});
    let facts = [
        (70, "Rested", start("Rested")),
        (60, "Rested", done.clone()),
        (0, "Rested", start("Rested")),
        (120, "Worn", start("Worn")),
        (100, "Worn", done),
        (11, "Worn", start("Worn")),
    ];
    append(&session, facts);
    wait::that("the one that has worked for 31 minutes", || !cancelling(&session).is_empty());
    session.client.wait_rows(&["Worn passed"]);
    assert_eq!(cancelling(&session), ["Worn"]);
}

#[test]
#[ignore = "needs Zellij"]
fn a_time_or_a_cost_ends_a_child_with_no_further_event() {
    let session = rig::configured("[stop]\nminutes = 0.02\n");
    session.viewable(0, "Slow");
    wait::that("its time to pass", || cancelling(&session) == ["Slow"]);

    let session = rig::configured("[stop]\ncost_usd = 2\n");
    for (name, cost) in [("Cheap", 2.0), ("Costly", 2.01)] {
        session.viewable(0, name);
        append(&session, [(0, name, json!({"usage": {"cost_usd": cost}}))]);
    }
    wait::that("its cost to count", || cancelling(&session) == ["Costly"]);
}
