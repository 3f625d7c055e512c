//! The binary is replaced under a live session, as an upgrade does.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use testkit::output::{listed, succeeded};
use testkit::zellij::Session;
use testkit::{Sandbox, bridge, process, wait};

use crate::run::BINARY;

const INSTALLED: &str = "bin/zellij-subagents";

/// Installs as installers do: it makes a copy, and renames that over the binary that runs.
fn install(sandbox: &Sandbox, binary: impl AsRef<Path>) -> PathBuf {
    let copy = sandbox.path("bin/new");
    let installed = sandbox.path(INSTALLED);
    fs::create_dir_all(sandbox.path("bin")).unwrap();
    // Through `cp`, so that no other test's child inherits the file open for writing.
    succeeded(&sandbox.command("cp").arg(binary.as_ref()).arg(&copy).output().unwrap());
    fs::rename(copy, &installed).unwrap();
    installed
}

#[track_caller]
fn run(sandbox: &Sandbox, words: &[&str]) -> String {
    succeeded(&sandbox.command(sandbox.path(INSTALLED)).args(words).output().unwrap())
}

/// The faults that `doctor` finds, by name, each with its detail and its fix.
fn faults(sandbox: &Sandbox, binary: impl AsRef<Path>) -> BTreeMap<String, String> {
    let mut doctor = sandbox.command(binary.as_ref());
    // With the harnesses on the PATH, `doctor` would start each for its version.
    let output = doctor.env("PATH", "/usr/bin:/bin").args(["doctor", "--json"]).output().unwrap();
    let mut faults = BTreeMap::new();
    for check in listed(&output, "checks") {
        if check["status"] == "fault" && check["name"] != "Zellij" {
            let name = check["name"].as_str().unwrap().to_owned();
            faults.insert(name, format!("{} {}", check["detail"], check["fix"]));
        }
    }
    faults
}

fn hook(session: &Session, event: &str, fields: Value) {
    bridge::hook(session.bridge_in(0), "conversation", event, fields);
}

fn call(session: &Session, child: &str, id: usize) {
    let input = json!({"file_path": format!("{id}.txt")});
    let call = json!({
        "agent_id": child, "tool_name": "Read", "tool_use_id": id.to_string(), "tool_input": input,
    });
    hook(session, "PreToolUse", call.clone());
    hook(session, "PostToolUse", call);
}

#[track_caller]
fn wait_for_another_relay(session: &Session, earlier: &[u32]) {
    wait::that("another relay", || {
        let relays = session.processes("relay");
        relays.len() == 1 && relays != earlier
    });
}

#[test]
#[ignore = "needs Zellij"]
fn a_running_session_goes_on_and_loses_no_event() {
    let sandbox = Sandbox::new();
    let installed = install(&sandbox, BINARY);
    run(&sandbox, &["setup", "--yes", "claude"]);
    let session = Session::start(sandbox, &installed);
    let client = &session.client;
    let sandbox = &session.sandbox;
    let child = |name: &str| json!({"agent_id": name, "agent_type": name});
    for name in ["Alpha", "Beta"] {
        hook(&session, "SubagentStart", child(name));
        call(&session, name, 0);
    }
    client.click("● Alpha");
    client.wait_pane("claude › Alpha");
    let relay = session.processes("relay");
    let elsewhere = faults(sandbox, BINARY);
    assert!(elsewhere["Session test"].contains("start a new one"), "{elsewhere:#?}");

    install(sandbox, BINARY);
    let is_compacting =
        || process::children(relay[0]).iter().any(|(_, line)| line.ends_with("compact"));
    wait::that("the earlier program's compaction to end", || !is_compacting());
    hook(&session, "StopFailure", json!({"error": "overloaded"}));
    // These calls lead to a compaction, in which the new binary ends the old relay.
    let checkpoint = || fs::read(sandbox.path("state/journal/checkpoint.json")).ok();
    let before = checkpoint();
    let mut calls = 1;
    wait::that("a checkpoint", || {
        for id in calls..calls + 10 {
            call(&session, "Alpha", id);
        }
        calls += 10;
        checkpoint() != before
    });
    hook(&session, "SubagentStop", child("Beta"));
    hook(&session, "SubagentStart", child("Gamma"));
    client.wait_rows(&["● Gamma"]);
    wait_for_another_relay(&session, &relay);

    run(sandbox, &["setup", "--yes", "claude"]);
    assert_eq!(faults(sandbox, &installed), BTreeMap::new());
    call(&session, "Gamma", 0);
    hook(&session, "SubagentStart", child("Delta"));
    client.wait_rows(&["● Delta"]);
    client.click("● Gamma");
    client.wait_pane("claude › Gamma");
    client.click_in_panes("Back to main agent");
    client.wait_pane(testkit::zellij::PROMPT);
    session.action("new-tab");
    client.wait_rows(&["▌·"]);
    client.wait_rows(&["● Delta"]);
    client.click("● Alpha");
    client.wait_pane("claude › Alpha");

    assert_nothing_was_lost(sandbox, calls);
}

fn assert_nothing_was_lost(sandbox: &Sandbox, alphas_calls: usize) {
    let history = sandbox.command(BINARY).args(["history", "--json"]).output().unwrap();
    let live = bridge::ps(sandbox.command(BINARY));
    let history = listed(&history, "agents");
    let each = |agents: &[Value], field: &str| -> Value {
        agents.iter().map(|agent| (agent["name"].as_str().unwrap(), agent[field].clone())).collect()
    };
    for agents in [&live, &history] {
        assert_eq!(each(agents, "turn_failed")["claude"], true);
        let statuses = json!({"claude": "running", "Alpha": "running", "Beta": "done",
            "Gamma": "running", "Delta": "running"});
        assert_eq!(each(agents, "status"), statuses);
    }
    let tools = json!({"claude": 0, "Alpha": alphas_calls, "Beta": 1, "Gamma": 1, "Delta": 0});
    assert_eq!(each(&history, "tools"), tools);
}
