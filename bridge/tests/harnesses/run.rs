//! `run`: the command cannot tell that it is wrapped, and its row tells the truth.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use nix::sys::signal::Signal;
use serde_json::json;
use testkit::{Pty, process, wait};
use zellij_subagents::system::process::Info;

use crate::kit::{User, succeeded, text};

/// Starts a shell script and reads the first line that it prints.
fn start(user: &User, name: &str, script: &str) -> (Child, String) {
    let mut command = user.command(&["run", "--name", name, "--", "sh", "-c", script]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (child, line.trim().to_owned())
}

#[test]
fn input_output_and_exit_status_pass_through() {
    let user = User::new();
    let output = user.feed(
        &["run", "--", "sh", "-c", r"cat; printf '\033[1m\377 last'; echo oops >&2; exit 7"],
        "in\r\n",
    );
    assert_eq!(output.stdout, b"in\r\n\x1b[1m\xff last");
    assert_eq!(output.stderr, b"oops\n");
    assert_eq!(output.status.code(), Some(7));
    let row = user.wait_for("sh", "failed");
    assert_eq!(text(&row["reason"]), "exit status 7");
    assert_eq!(text(&row["activity"]), "\u{fffd} last");
    assert_eq!(row["depth"], 0);
}

#[test]
fn a_flood_of_output_arrives_whole_and_does_not_flood_the_journal() {
    let user = User::new();
    let output = user.output(&["run", "--", "seq", "1000000"]);
    assert_eq!(output.stdout.len(), 6_888_896);
    assert!(user.journal().len() < output.stdout.len() / 4);
    assert_eq!(user.agent("seq")["activity"], "1000000");
}

#[test]
fn signals_reach_the_command_and_its_death_is_ours() {
    let user = User::new();
    let (mut trapping, _) =
        start(&user, "traps", "trap 'exit 42' USR1; echo ready; while :; do sleep 1 & wait; done");
    process::signal(trapping.id(), "USR1");
    assert_eq!(trapping.wait().unwrap().code(), Some(42));
    let (mut plain, _) = start(&user, "dies", "echo ready; exec sleep 600");
    process::signal(plain.id(), "TERM");
    assert_eq!(plain.wait().unwrap().signal(), Some(Signal::SIGTERM as i32));
    assert_eq!(user.agent("dies")["status"], "cancelled");
}

#[test]
fn killing_run_kills_the_command_and_the_row_is_lost() {
    let user = User::new();
    let (mut child, pid) = start(&user, "doomed", "echo $$; exec sleep 600");
    process::signal(child.id(), "KILL");
    child.wait().unwrap();
    wait::that("the command to die", || Info::of(pid.parse().unwrap()).is_none());
    user.wait_for("doomed", "lost");
}

#[test]
fn a_reader_that_goes_away_is_felt_by_the_command() {
    let user = User::new();
    let (mut child, _) = start(&user, "yes", "exec yes");
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::SIGPIPE as i32));
}

#[test]
fn what_the_command_leaves_running_keeps_its_output_and_does_not_hold_us() {
    let user = User::new();
    let (mut child, _) =
        start(&user, "leaves", "echo ready; (until [ -e go ]; do sleep 0.05; done; echo late) &");
    assert!(child.wait().unwrap().success());
    user.sandbox.write("project/go", "");
    assert_eq!(std::io::read_to_string(child.stdout.take().unwrap()).unwrap(), "late\n");
}

#[test]
fn the_command_can_read_the_terminal_and_gives_it_back() {
    let user = User::new();
    let mut shell = user.sandbox.command("sh");
    shell.args([
        "-c",
        "zellij-subagents run -- sh -c 'read a; echo got $a'; read b; echo then $b; read _",
    ]);
    let pty = Pty::spawn(&shell, 80, 10);
    pty.send("one\r");
    pty.wait_for("got one");
    pty.send("two\r");
    pty.wait_for("then two");
}

#[test]
fn a_run_inside_a_run_nests_in_and_outside_zellij() {
    for session in ["work", ""] {
        let mut user = User::new();
        user.sandbox.set("ZELLIJ_SESSION_NAME", session);
        let inner = [
            "zellij-subagents",
            "run",
            "--name",
            "inner",
            "--",
            "zellij-subagents",
            "task",
            "leaf",
            "done",
        ];
        user.ok(&[&["run", "--name", "outer", "--"], &inner[..]].concat());
        assert_eq!(user.tree(), ["outer: done", "  inner: done", "    leaf: done"]);
    }
}

#[test]
fn it_stands_under_the_child_whose_tool_called_it() {
    let user = User::new();
    for (agent, command) in [("a", "ls"), ("b", "zellij-subagents run -- true")] {
        let call = json!({
            "agent_id": agent, "agent_type": agent,
            "tool_name": "Bash", "tool_use_id": agent, "tool_input": {"command": command},
        });
        user.hook("PreToolUse", call);
    }
    user.ok(&["run", "--", "true"]);
    assert_eq!(user.agent("true")["parent"], user.agent("b")["id"]);
}

#[test]
fn a_missing_command_is_named_and_a_broken_journal_is_not_felt() {
    let mut user = User::new();
    let output = user.output(&["run", "--", "no-such-program"]);
    assert_eq!(output.status.code(), Some(127));
    assert!(
        text(&user.agent("no-such-program")["reason"]).contains("cannot run `no-such-program`")
    );
    let blocked = user.sandbox.write("a-file", "");
    user.sandbox.set("ZELLIJ_SUBAGENTS_STATE_DIR", blocked);
    let output = user.output(&["run", "--", "echo", "fine"]);
    assert_eq!(succeeded(&output), "fine\n");
    assert_eq!(output.stderr, b"");
}

#[test]
#[ignore = "slow"]
fn cancel_ends_one_command_even_if_it_ignores_the_request() {
    let user = User::new();
    let (mut stubborn, helper) =
        start(&user, "stubborn", "trap '' TERM; sleep 600 & echo $!; wait");
    let (mut sibling, _) = start(&user, "sibling", "echo ready; read _; true");
    user.act(&["cancel", &user.id("stubborn", "running")]);
    assert_eq!(stubborn.wait().unwrap().signal(), Some(Signal::SIGKILL as i32));
    wait::that("its helper to die", || Info::of(helper.parse().unwrap()).is_none());
    assert_eq!(user.tree(), ["stubborn: cancelled", "sibling: running"]);
    assert!(sibling.wait().unwrap().success());
}
