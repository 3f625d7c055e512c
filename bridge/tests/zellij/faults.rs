//! Zellij stopped, the disk full, the state folder deleted, the binary replaced, the session ended.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use serde_json::json;
use subagents_core::event::{About, Ending, Event, Fact, Origin, ToolEnd, ToolStart};
use subagents_core::tree::State;
use testkit::zellij::{Client, Session};
use testkit::{Sandbox, bridge, output, process, wait};
use zellij_subagents::store::journal::Journal;
use zellij_subagents::system::clock;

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
    let began = std::time::Instant::now();
    let mut calls = 0;
    while began.elapsed().as_secs() < 60 {
        calls += 1;
        let input = json!({"command": format!("step {calls} {}", "x".repeat(150))});
        let call = json!({
            "agent_id": "Alpha", "tool_name": "Bash", "tool_use_id": calls.to_string(),
            "tool_input": input,
        });
        session.hook(0, "PreToolUse", call.clone());
        session.hook(0, "PostToolUse", call);
        std::thread::sleep(Duration::from_millis(10));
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
fn a_pipe_that_is_no_longer_read_is_replaced() {
    let session = rig::session();
    session.viewable(0, "First");
    session.client.wait_rows(&["First"]);
    let children = process::children(session.processes("relay")[0]);
    let (pipe, _) = children.iter().find(|(_, line)| line.contains(" pipe ")).unwrap();
    process::signal(*pipe, "STOP");
    // More than the pipe's buffer holds.
    let child = |n| json!({"id": n, "name": format!("{n:0>150}"), "status": "running"});
    for pane in 1..=10 {
        session.report(pane, (0..50).map(child).collect());
    }
    session.viewable(0, "Last");
    session.client.wait_rows(&["Last"]);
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
    // Through `cp`, so that no other test's child inherits the file open for writing.
    let install = |sandbox: &Sandbox| {
        assert!(
            sandbox.command("cp").arg(BINARY).arg(sandbox.path("new")).status().unwrap().success()
        );
        fs::rename(sandbox.path("new"), &installed).unwrap();
    };
    install(&sandbox);
    let session = Session::start(sandbox, &installed);
    let relay = session.processes("relay");
    install(&session.sandbox);
    session.viewable(0, "Alpha");
    session.client.click("● Alpha");
    session.client.wait_pane("claude › Alpha");
    wait::that(
        "the new binary's relay",
        || matches!(session.processes("relay")[..], [new] if new != relay[0]),
    );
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
        // Each of the sidebar's requests is a process too, for a moment.
        let started = wait::until(|| match process::descendants(session.server) {
            started if started.len() == 4 => Ok(started),
            _ => Err("a shell, a viewer, the relay and its pipe, and no other".to_owned()),
        });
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
        let (pipe, _) = wait::until(|| process::children(relay).pop().ok_or("no pipe".to_owned()));
        if both {
            process::signal(relay, "KILL");
        }
        process::signal(pipe, "KILL");
        session.running(0, &[name]);
        session.client.wait_rows(&["▾ 1 subagent", name]);
    }
}

const WRITERS: u64 = 64;
const CHILDREN_EACH: u64 = 16;
const CALLS_EACH: u64 = 48;

/// Every 100th child goes on, every 7th fails, and the rest are done.
fn ending(child: u64) -> Option<Ending> {
    if child.is_multiple_of(100) {
        None
    } else if child.is_multiple_of(7) {
        Some(Ending::Failed)
    } else {
        Some(Ending::Done)
    }
}

/// Appends a child's start, its calls and its end, with a pause after each.
fn write_life(journal: &Journal, child: u64) {
    let name = Some(format!("Child {child}"));
    let mut facts = vec![Fact::Start(About { name, ..About::default() })];
    for id in 0..CALLS_EACH {
        facts.push(Fact::ToolStart(ToolStart { id: id.to_string(), ..Default::default() }));
        facts.push(Fact::ToolEnd(ToolEnd { id: id.to_string(), ..Default::default() }));
    }
    if let Some(status) = ending(child) {
        facts.push(Fact::End { status, reason: None });
    }

    let from = Origin {
        session: Some("test".into()),
        pane: Some(0),
        harness: "tool".into(),
        root: "r".into(),
        ..Origin::default()
    };
    for fact in facts {
        let event = Event::new(clock::now(), from.clone(), Some(child.to_string()), fact);
        journal.append(&[event]).unwrap();
        std::thread::sleep(Duration::from_millis(8));
    }
}

#[test]
#[ignore = "needs Zellij"]
fn sixty_four_writers_and_a_relay_killed_at_random_lose_nothing() {
    let session = rig::session();
    let journal = &Journal::in_state(session.sandbox.state());
    let compact = || session.sandbox.command(BINARY).arg("compact").spawn().unwrap();
    let mut kills = 0;
    let mut compaction = compact();
    std::thread::scope(|scope| {
        let mut writers = Vec::new();
        for writer in 0..WRITERS {
            writers.push(scope.spawn(move || {
                for child in writer * CHILDREN_EACH..(writer + 1) * CHILDREN_EACH {
                    write_life(journal, child);
                }
            }));
        }
        while !writers.iter().all(|writer| writer.is_finished()) {
            std::thread::sleep(Duration::from_millis(300 + (kills * 7919) % 900));
            for relay in session.processes("relay") {
                process::signal(relay, "KILL");
                kills += 1;
            }
            journal.rotate_past(0).unwrap();
            if compaction.try_wait().unwrap().is_some() {
                compaction = compact();
            }
        }
    });
    assert!(compaction.wait().unwrap().success() && compact().wait().unwrap().success());
    assert!(
        kills > 0 && !session.sandbox.path("state/journal/00000000.ndjson").exists(),
        "the faults happened"
    );

    let expected: BTreeMap<_, _> = (0..WRITERS * CHILDREN_EACH)
        .map(|n| (format!("Child {n}"), json!(ending(n).map_or(State::Running, State::from))))
        .collect();
    let mut history = session.sandbox.command(BINARY);
    history.args(["history", "--json", "--limit", "2000"]);
    let history = output::listed(&history.output().unwrap(), "agents");
    for agents in [&session.ps(), &history] {
        let statuses: BTreeMap<_, _> = agents
            .iter()
            .filter(|agent| agent["depth"] == 1)
            .map(|child| (child["name"].as_str().unwrap().to_owned(), child["status"].clone()))
            .collect();
        assert_eq!(statuses, expected);
    }
    assert!(history.iter().all(|agent| agent["depth"] == 0 || agent["tools"] == CALLS_EACH));
    session.client.wait_rows(&["▾ 11 subagents"]);
    for n in 0..=10 {
        session.client.wait_rows(&[&format!("Child {}", n * 100)]);
    }
}

#[test]
#[ignore = "needs Zellij and user namespaces"]
fn a_disk_that_fills_and_recovers_costs_only_what_was_reported_meanwhile() {
    let mut sandbox = Sandbox::new();
    Session::prepare(&mut sandbox, BINARY);
    let script = r#"mount -t tmpfs -o size=2m disk "$ZELLIJ_SUBAGENTS_STATE_DIR" &&
        exec zellij-subagents start --yes -- --session test"#;
    let mut unshare = sandbox.command("unshare");
    let client = Client::spawn(unshare.args(["--map-root-user", "--mount", "sh", "-c", script]));
    let mut session = Session::adopt(client, sandbox, BINARY);
    session.client.wait_ready();
    let disk = format!("/proc/{}/root{}", session.server, session.sandbox.state().display());
    session.sandbox.set("ZELLIJ_SUBAGENTS_STATE_DIR", &disk);
    session.viewable(0, "Before");
    session.client.wait_rows(&["Before"]);
    let relay = session.processes("relay");

    let ballast = format!("{disk}/ballast");
    let full = fs::write(&ballast, vec![0; 4 << 20]).unwrap_err();
    assert_eq!(full.kind(), std::io::ErrorKind::StorageFull);
    // More than the journal's last page has room for, so one line is torn and the rest are lost.
    for call in 0..30 {
        let call =
            json!({"agent_id": "Before", "tool_name": "Bash", "tool_use_id": call.to_string()});
        assert_eq!(bridge::hook(session.bridge_in(0), "conversation", "PreToolUse", call), "");
    }
    let journal = fs::read_to_string(format!("{disk}/journal/current.ndjson")).unwrap();
    assert!(journal.matches("tool_start").count() < 30, "the disk took every call");
    session.wait_status("Before", "running");
    session.client.click("● Before");
    session.client.wait_pane("claude › Before");

    fs::remove_file(ballast).unwrap();
    session.viewable(0, "After");
    session.client.wait_rows(&["Before", "", "After"]);
    assert_eq!(session.processes("relay"), relay, "the same relay saw it through");
}

#[test]
#[ignore = "needs Zellij and user namespaces"]
fn with_no_file_watches_left_the_relay_still_follows() {
    let mut sandbox = Sandbox::new();
    Session::prepare(&mut sandbox, BINARY);
    // The limit is set in a namespace of the test's own, and touches nothing else.
    let script = "echo 0 >/proc/sys/user/max_inotify_watches && exec zellij-subagents start --yes -- --session test";
    let client =
        Client::spawn(sandbox.command("unshare").args(["--map-root-user", "sh", "-c", script]));
    let session = Session::adopt(client, sandbox, BINARY);
    session.client.wait_ready();
    for name in ["First", "Second"] {
        session.running(0, &[name]);
        session.client.wait_rows(&["▾ 1 subagent", name]);
    }
    let descriptors =
        fs::read_dir(format!("/proc/{}/fdinfo", session.processes("relay")[0])).unwrap();
    for entry in descriptors.flatten() {
        let info = fs::read_to_string(entry.path()).unwrap_or_default();
        assert!(!info.contains("inotify wd"));
    }
}
