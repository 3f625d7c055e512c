//! A request is held back from its harness's dialog only while a person can see it in the sidebar
//! or in `watch`.

use std::time::Duration;

use serde_json::json;
use testkit::zellij::Session;
use testkit::{Pty, Sandbox, bridge, process, wait};

use crate::rig::{self, Reports};

/// A stand-in for Claude Code. Its child asks once for each new file `ask-N`.
fn stand_in(sandbox: &Sandbox) -> std::path::PathBuf {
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

/// `watch`, and the stand-in in another terminal.
struct Watched {
    watch: Pty,
    _agent: Pty,
    sandbox: Sandbox,
}

impl Watched {
    fn start() -> Self {
        let sandbox = Sandbox::new();
        let watch = Pty::spawn(sandbox.command(rig::BINARY).arg("watch"), 60, 24);
        let agent = Pty::spawn(&sandbox.command(stand_in(&sandbox)), 60, 24);
        watch.wait_for("● Asker");
        Self { watch, _agent: agent, sandbox }
    }

    fn ask(&self) {
        self.sandbox.write("project/ask-1", "");
        wait::that("a held request", || {
            let agents = bridge::ps(self.sandbox.command(rig::BINARY));
            agents.iter().any(|agent| agent["can"][0] == "answer")
        });
    }

    fn reply(&self) -> String {
        let reply = self.sandbox.path("project/reply-1");
        wait::that("the hook to end", || reply.exists());
        self.sandbox.read(reply)
    }
}

#[test]
fn watch_lets_go_as_it_loses_the_focus_quits_or_is_stopped() {
    let endings: [fn(&Pty); 3] = [
        |watch| watch.send("\x1b[O"),
        |watch| watch.send("q"),
        |watch| process::signal(watch.pid(), "STOP"),
    ];
    for end in endings {
        let watched = Watched::start();
        watched.ask();
        end(&watched.watch);
        assert_eq!(watched.reply(), "", "letting go allows nothing");
    }
}

#[test]
fn away_from_its_list_watch_says_who_waits_and_keeps_the_request() {
    let places = [("\t", "[History]"), ("gv", "Back to the list"), ("gc", "Review"), ("?", "Help")];
    for (keys, shown) in places {
        let watched = Watched::start();
        let watch = &watched.watch;
        watch.send(keys);
        watch.wait_for(shown);
        watched.ask();
        watch.wait_for("? Asker is waiting: Alt+Shift+w");
        watch.send("\x1bW");
        watch.wait_for("›└ ? Asker");
        watch.send("a");
        watch.answer("[y Allow]", "y");
        assert!(watched.reply().contains("allow"), "from {shown}");
    }
}

#[test]
#[ignore = "needs Zellij"]
fn a_detached_sessions_request_is_held_for_watch_until_somebody_attaches_to_its_pane() {
    let mut session = start("");
    let watch = Pty::spawn(session.sandbox.command(rig::BINARY).arg("watch"), 60, 24);
    watch.wait_for("● Asker");
    ask(&session, 1);
    wait_let_go(&session, 1);

    session.client.detach();
    // Zellij tells the sidebar of a detach a moment later.
    std::thread::sleep(Duration::from_secs(2));
    ask(&session, 2);
    wait::that("a held request", || is_held(&session));
    let _client = session.attach();
    wait_let_go(&session, 2);
}
