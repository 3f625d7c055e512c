//! Zellij stopped, the state folder deleted, the binary replaced, the session ended.

use std::fs;

use serde_json::json;
use testkit::zellij::Session;
use testkit::{Sandbox, process, wait};

use crate::rig::{self, BINARY, Reports};

fn resident_kib(pid: u32) -> u64 {
    let output = std::process::Command::new("ps")
        .args(["-o", "rss=", "-p", &pid.to_string()])
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap().trim().parse().unwrap()
}

#[test]
#[ignore = "needs Zellij"]
fn a_stopped_zellij_holds_up_nothing_and_catches_up() {
    let session = rig::session();
    session.viewable(0, "Alpha");
    session.client.wait_rows(&["Alpha"]);
    let relay = session.processes("relay")[0];
    let before = resident_kib(relay);
    process::signal(session.server, "STOP");
    // A minute, so that the pipe's buffer fills and every time-out of ours has passed.
    let (began, mut calls) = (std::time::Instant::now(), 0);
    while began.elapsed().as_secs() < 60 {
        calls += 1;
        let input = json!({"command": format!("step {calls} {}", "x".repeat(150))});
        let call = json!({"agent_id": "Alpha", "tool_name": "Bash", "tool_use_id": calls.to_string(), "tool_input": input});
        session.hook(0, "PreToolUse", call.clone());
        session.hook(0, "PostToolUse", call);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    session.viewable(0, "Last");
    session.hook(0, "SubagentStop", json!({"agent_id": "Alpha"}));
    assert!(
        process::descendants(session.server).len() <= 4,
        "a shell, the relay, its pipe and at most one compaction"
    );
    assert!(
        resident_kib(relay) < before + 8 * 1024,
        "from {before} KiB to {}",
        resident_kib(relay)
    );
    process::signal(session.server, "CONT");
    session.client.wait_rows(&["▾ 1 subagent", "└ ● Last", "Read Last.txt"]);
}

#[test]
#[ignore = "needs Zellij"]
fn a_deleted_state_folder_loses_no_live_row() {
    let session = rig::session();
    session.viewable(0, "Before");
    session.client.wait_rows(&["Before"]);
    wait::that("the folder to be deleted", || fs::remove_dir_all(session.sandbox.state()).is_ok());
    session.viewable(0, "After");
    session.client.wait_rows(&["Before", "", "After"]);
    session.wait_status("Before", "running");
    rig::kill_relay(&session);
    session.viewable(0, "Later");
    session.client.wait_rows(&["Before", "", "After", "", "Later"]);
}

#[test]
#[ignore = "needs Zellij"]
fn the_binary_can_be_replaced_under_a_running_session() {
    let sandbox = Sandbox::new();
    let installed = sandbox.path("zellij-subagents");
    // Through `cp`, so that no other test's child inherits it open for writing.
    let install = |sandbox: &Sandbox| {
        assert!(
            sandbox.command("cp").arg(BINARY).arg(sandbox.path("new")).status().unwrap().success()
        );
        fs::rename(sandbox.path("new"), &installed).unwrap();
    };
    install(&sandbox);
    let session = Session::start(sandbox, &installed);
    session.viewable(0, "Alpha");
    install(&session.sandbox);
    session.client.click("● Alpha");
    session.client.wait_pane("claude › Alpha");
    rig::kill_relay(&session);
    session.viewable(0, "Beta");
    session.client.wait_rows(&["Beta"]);
}

#[test]
#[ignore = "needs Zellij"]
fn no_process_outlives_its_session_however_that_ends() {
    for killed in [false, true] {
        let session = rig::session();
        session.viewable(0, "Alpha");
        session.client.click("● Alpha");
        session.client.wait_pane(rig::BACK);
        let started = process::descendants(session.server);
        assert_eq!(started.len(), 4, "a shell, a viewer, the relay and its pipe");
        if killed {
            process::signal(session.server, "KILL");
        } else {
            session.client.send("\x11");
        }
        wait::that("every process to end", || !started.iter().any(|pid| process::is_alive(*pid)));
        assert_eq!(session.wait_status("Alpha", "lost")["reason"], "its session ended");
    }
}

#[test]
#[ignore = "needs Zellij"]
fn killing_the_relay_with_its_pipe_or_the_pipe_alone_loses_nothing() {
    let session = rig::session();
    for (name, both) in [("First", true), ("Second", false)] {
        let relay = session.processes("relay")[0];
        let pipe = wait::until(|| process::children(relay).pop().ok_or("no pipe".to_owned())).0;
        both.then_some(relay)
            .into_iter()
            .chain([pipe])
            .for_each(|pid| process::signal(pid, "KILL"));
        session.running(0, &[name]);
        session.client.wait_rows(&["▾ 1 subagent", name]);
    }
}
