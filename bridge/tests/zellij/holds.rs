//! A request is held back from its harness's dialog only while a person can see it in the sidebar.

use serde_json::json;
use testkit::wait;
use testkit::zellij::Session;

use crate::rig::{self, Reports};

/// A stand-in for Claude Code. Its child asks once for each new file `ask-N`.
fn stand_in(sandbox: &testkit::Sandbox) -> std::path::PathBuf {
    let payload = |event| {
        json!({"hook_event_name": event, "session_id": "s", "agent_id": "Asker", "agent_type": "Asker",
            "tool_name": "Bash", "tool_input": {"command": "touch made.txt"}})
    };
    let [start, settle, request] =
        ["SubagentStart", "PreToolUse", "PermissionRequest"].map(payload);
    let script = format!(
        "export CLAUDE_CODE_SESSION_ATTENDED=1
        echo '{start}' | zellij-subagents hook claude
        for n in 1 2 3 4; do
            until [ -e ask-$n ]; do sleep 0.1; done
            echo '{settle}' | zellij-subagents hook claude
            echo '{request}' | zellij-subagents hook claude >reply
            mv reply reply-$n
        done
        read -r _"
    );
    sandbox.script("bin/claude", &script.replace("zellij-subagents", rig::BINARY))
}

fn start(config: &str) -> Session {
    let session = rig::configured(config);
    session.client.submit(&stand_in(&session.sandbox).to_string_lossy());
    session.client.wait_rows(&["● Asker"]);
    session
}

fn ask(session: &Session, number: usize) {
    session.wait_told();
    session.sandbox.write(format!("project/ask-{number}"), "");
}

fn is_held(session: &Session) -> bool {
    session.ps().iter().any(|agent| agent["can"][0] == "answer")
}

#[track_caller]
fn wait_let_go(session: &Session, number: usize) {
    let reply = format!("project/reply-{number}");
    wait::that("the hook to end", || session.sandbox.path(&reply).exists());
    assert_eq!(session.sandbox.read(reply), "", "letting go allows nothing");
    assert!(!is_held(session));
}

#[test]
#[ignore = "needs Zellij"]
fn nothing_is_held_in_focus_or_with_nobody_attached() {
    let mut session = start("");
    ask(&session, 1);
    wait_let_go(&session, 1);

    session.action("new-tab --name second");
    session.client.wait_rows(&["second", "▌·"]);
    ask(&session, 2);
    wait::that("a held request", || is_held(&session));
    session.client.detach();
    wait_let_go(&session, 2);
    ask(&session, 3);
    wait_let_go(&session, 3);
}

#[test]
#[ignore = "needs Zellij"]
fn a_view_in_front_keeps_a_request_held_and_hiding_the_sidebar_lets_go() {
    let session = start(rig::IN_COLUMNS);
    let client = &session.client;
    client.click("● Asker");
    client.wait_pane(rig::BACK);
    ask(&session, 1);
    wait::that("a held request", || is_held(&session));
    client.wait_pane("a Answer");
    client.click_in_panes(rig::BACK);
    wait_let_go(&session, 1);

    session.action("new-pane --direction down");
    client.wait_rows(&["▌·"]);
    ask(&session, 2);
    wait::that("a held request", || is_held(&session));
    client.keybind('s');
    client.wait_rows(&["Showing the sidebar"]);
    client.keybind('s');
    wait_let_go(&session, 2);
}

#[test]
fn watch_holds_a_request_only_while_somebody_is_at_its_terminal() {
    let sandbox = testkit::Sandbox::new();
    let watch = testkit::Pty::spawn(sandbox.command(rig::BINARY).arg("watch"), 60, 24);
    let _agent = testkit::Pty::spawn(&sandbox.command(stand_in(&sandbox)), 60, 24);
    let is_held = || {
        testkit::bridge::ps(sandbox.command(rig::BINARY))
            .iter()
            .any(|agent| agent["can"][0] == "answer")
    };
    let lets_go_after = |number: u32, keys: &str| {
        watch.wait_for("[Agents]");
        sandbox.write(format!("project/ask-{number}"), "");
        wait::that("a held request", is_held);
        watch.send(keys);
        let reply = sandbox.path(format!("project/reply-{number}"));
        wait::that("the hook to let go", || reply.exists());
        assert_eq!(sandbox.read(reply), "");
    };
    let come_back_from_history = || {
        watch.wait_for("[History]");
        watch.send("\t");
    };
    watch.wait_for("● Asker");

    let focus_lost = "\x1b[O";
    lets_go_after(1, focus_lost);
    watch.send("\t");
    come_back_from_history();
    lets_go_after(2, "\t");
    come_back_from_history();
    lets_go_after(3, "q");
}
