//! A remote child is placed, viewed and acted on as a local one is.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;
use testkit::bridge::{running, snapshot};
use testkit::sandbox::files_below;
use testkit::{Pty, Sandbox, process, wait};

use crate::rig::{Machine, Remote, Running};

#[test]
fn agents_stand_under_the_pane_of_their_shell_for_as_long_as_it_is_open() {
    let host = Sandbox::new();
    let far = Remote::enrolled_by(&host);
    far.write("project/it's here.json", snapshot([running("Seated")]));
    let mut shell = host.bridge(r#"node shell far -- sh -c "zellij-subagents report <\"it's here.json\"; read line; exit 7""#);
    shell
        .env("ZELLIJ_SESSION_NAME", "work")
        .env("ZELLIJ_PANE_ID", "3")
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    let mut shell = Running(shell.spawn().unwrap());
    far.running(&["Elsewhere"]);
    assert_eq!(host.wait_agent("Seated", "pane", 3)["session"], "work");
    assert!(host.wait_agent("Elsewhere", "node", "far")["pane"].is_null());

    drop(shell.0.stdin.take());
    assert_eq!(shell.0.wait().unwrap().code(), Some(7));
    assert_eq!(host.wait_agent("Seated", "pane", ())["status"], "running");
}

#[test]
fn a_remote_child_is_answered_steered_and_cancelled() {
    let host = Sandbox::new();
    let far = Remote::enrolled_by(&host);
    let _watching = host.keep_watching();
    far.hook("SubagentStart", json!({"agent_id": "scout", "agent_type": "Scout"}));
    let command = format!("echo {}; rm -r the-end", "long ".repeat(60));
    let call = json!({
        "agent_id": "scout", "tool_name": "Bash", "tool_use_id": "t",
        "tool_input": {"command": command},
    });
    let mut asking = far.bridge("ask 'Deploy now?'");
    let mut asking = Running(asking.stdout(Stdio::null()).spawn().unwrap());
    let asker = wait::until(|| {
        host.ps()
            .into_iter()
            .find(|agent| agent["question"] == "Deploy now?")
            .ok_or("no question".into())
    });
    assert!(
        host.with_edit_key(&format!("answer {} yes", asker["id"])).unwrap().starts_with("Allowed")
    );
    assert!(asking.0.wait().unwrap().success());

    host.wait_agent("Scout", "status", "running");
    host.with_edit_key("steer scout 'Skip the vendored code'").unwrap();
    wait::that("the message", || {
        far.hook("PostToolUse", call.clone()).contains("Skip the vendored code")
    });
    host.wait_agent("Scout", "steering", "delivered");

    std::thread::scope(|scope| {
        scope.spawn(|| far.hook("PermissionRequest", call.clone()));
        host.wait_agent("Scout", "status", "waiting");
        assert!(host.with_edit_key("answer scout").unwrap().contains("rm -r the-end"));
        host.with_edit_key("cancel scout").unwrap();
    });
    wait::that("the cancellation", || {
        far.hook("PreToolUse", call.clone()).contains(r#""continue":false"#)
    });
    host.wait_agent("Scout", "status", "cancelled");
    assert!(host.run("history").unwrap().contains("Scout"));
}

#[test]
fn a_command_run_by_a_remote_agent_is_its_child_and_is_lost_with_its_process() {
    let host = Sandbox::new();
    let far = Remote::enrolled_by(&host);
    let _watching = host.keep_watching();
    let mut run = far.bridge("run --name Outer -- zellij-subagents run --name Inner -- cat");
    let run = Running(run.stdin(Stdio::piped()).spawn().unwrap());
    let outer = host.wait_agent("Outer", "status", "running");
    host.wait_agent("Inner", "parent", outer["id"].clone());
    process::signal(run.0.id(), "KILL");
    host.wait_agent("Outer", "status", "lost");
}

#[test]
fn the_viewer_follows_a_remote_transcript_and_keeps_no_copy() {
    let host = Sandbox::new();
    let far = Remote::enrolled_by(&host);
    let reply = |text: &str| {
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}})
            .to_string()
            + "\n"
    };
    let filler = reply(&"filler ".repeat(100)).repeat(1000);
    let transcript =
        far.write("talk/subagents/agent-scout.jsonl", filler + &reply("Only in the transcript"));
    let start = json!({
        "agent_id": "scout", "agent_type": "Scout", "transcript_path": far.path("talk.jsonl"),
    });
    far.hook("SubagentStart", start);
    host.wait_agent("Scout", "view", "viewer");

    let terminal = Pty::spawn(&host.bridge("watch scout"), 90, 30);
    terminal.wait_for("Scout");
    terminal.send("\r");
    terminal.wait_for("Only in the transcript");
    let mut transcript = std::fs::OpenOptions::new().append(true).open(transcript).unwrap();
    transcript.write_all(reply("And then some more").as_bytes()).unwrap();
    terminal.wait_for("And then some more");
    let copies = || files_below(&host.path("state/door/mirrors"));
    assert!(!copies().is_empty());
    terminal.send("q");
    wait::that("the copy to go", || copies().is_empty());
}

#[test]
fn a_remote_childs_diff_is_here_and_its_undo_is_there() {
    let host = Sandbox::new();
    let far = Remote::enrolled_by(&host);
    far.write("project/a.txt", "old\r\n");
    far.hook("SubagentStart", json!({"agent_id": "scout", "agent_type": "Scout"}));
    let call = json!({"agent_id": "scout", "cwd": far.project(), "tool_name": "Write", "tool_use_id": "t",
        "tool_input": {"file_path": "a.txt", "content": "new\n"}});
    far.hook("PreToolUse", call.clone());
    far.write("project/a.txt", "new\n");
    far.hook("PostToolUse", call);
    far.hook("SubagentStop", json!({"agent_id": "scout"}));
    host.wait_agent("Scout", "lines", json!({"added": 1, "removed": 1}));
    assert!(host.run("diff scout").unwrap().ends_with("@@ -1 +1 @@\n-old\r\n+new"));
    assert!(host.with_edit_key("undo scout --yes").unwrap_err().contains("on the node far"));
    assert_eq!(far.read("project/a.txt"), "new\n");
}
