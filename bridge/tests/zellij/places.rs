//! Where each pane works, what ended there unseen, and what it had before a restart.

use serde_json::json;
use testkit::output::listed;
use testkit::zellij::{Client, NAME, PROMPT, Session};
use testkit::{Sandbox, process, wait};

use crate::rig::{self, BACK, BINARY, Reports};

fn in_repositories() -> Session {
    let sandbox = Sandbox::new();
    sandbox.repository("project", "main");
    sandbox.repository("web", "trunk");
    sandbox.git("project", "worktree add ../spike -b try/spike");
    Session::start(sandbox, BINARY)
}

#[test]
#[ignore = "needs Zellij"]
fn a_pane_follows_a_checkout_and_a_cd_and_a_child_says_where_it_differs() {
    let session = in_repositories();
    let client = &session.client;
    let sandbox = &session.sandbox;
    client.wait_rows(&["project · main", "▌·"]);
    client.submit("git checkout -b fix-login");
    client.wait_rows(&["project · fix-login", "▌·"]);
    client.submit("cd ../web");
    client.wait_rows(&["web · trunk", "▌·"]);

    session.hook(
        0,
        "SessionStart",
        json!({"cwd": sandbox.project(), "session_title": "Audit auth flow"}),
    );
    let child = json!({"agent_id": "a", "agent_type": "Explore", "cwd": sandbox.path("spike")});
    session.hook(0, "SubagentStart", child);
    client.wait_rows(&[
        "project · fix-login",
        "Audit auth flow",
        "▾",
        "Explore",
        "on try/spike (worktree)",
    ]);
    sandbox.git("project", "checkout -b hotfix");
    client.wait_rows(&["project · hotfix", "Audit auth flow"]);

    let names = |words: &[&str]| {
        let found = sandbox.command(BINARY).args(["history", "--json"]).args(words).output();
        Vec::from_iter(listed(&found.unwrap(), "agents").iter().map(|agent| agent["name"].clone()))
    };
    assert_eq!(names(&["--project", "."]), ["Explore", "claude"]);
    assert_eq!(names(&["audit", "hotfix"]), ["claude"]);
    let child = session.wait_status("Explore", "running");
    assert_eq!(
        [&child["repo"], &child["branch"], &child["worktree"]],
        ["project", "try/spike", "spike"]
    );
}

#[test]
#[ignore = "needs Zellij"]
fn an_unseen_ending_is_marked_through_a_detach_until_a_visit() {
    let mut session = rig::session();
    let end = |session: &Session, name: &str, event| {
        session.viewable(0, name);
        session.hook(0, event, json!({"agent_id": name, "error": "overloaded"}));
    };
    session.hook(0, "UserPromptSubmit", json!({"prompt": "Go"}));
    session.client.wait_rows(&["● claude"]);
    end(&session, "Watched", "StopFailure");
    wait::that("the ending to count as seen", || {
        session.wait_status("Watched", "failed")["unseen"].is_null()
    });
    session.action("new-tab");
    session.client.wait_rows(&["▌·"]);
    session.wait_told();
    session.client.detach();
    end(&session, "Lint", "StopFailure");
    end(&session, "Docs", "SubagentStop");
    session.hook(0, "Stop", json!({}));
    session.hook(0, "SessionEnd", json!({}));
    session.client = session.attach();
    session.client.wait_rows(&["1 failed"]);
    session.client.wait_rows(&["✗ claude", "Lint: overloaded"]);
    // The turn's line also counts the failure that was seen.
    session.client.wait_rows(&["1 ✓ 2 ✗"]);
    assert_eq!(session.wait_status("Lint", "failed")["unseen"], "failed");
    session.client.click("✗ claude");
    session.client.wait_no_row("✗");
    session.client.wait_rows(&["While you were away:", "Lint: overloaded"]);
    wait::that("all to count as seen", || {
        session.ps().iter().all(|agent| agent["unseen"].is_null())
    });
}

#[test]
#[ignore = "needs Zellij"]
fn the_key_for_who_needs_me_gets_past_a_tab_whose_sidebar_is_hidden() {
    let session = rig::configured(rig::IN_COLUMNS);
    session.hook(0, "UserPromptSubmit", json!({"prompt": "Go"}));
    session.client.wait_rows(&["● claude"]);
    session.client.keybind('s');
    session.client.wait_until("the sidebar to hide", || !session.client.text().contains("Agents"));
    session.action("new-tab");
    session.client.wait_rows(&["▌·"]);
    session.wait_told();
    session.hook(0, "Stop", json!({}));
    session.client.wait_rows(&["✓ claude"]);
    session.client.keybind('w');
    wait::that("the ending to count as seen", || {
        session.ps().iter().all(|agent| agent["unseen"].is_null())
    });
}

#[test]
#[ignore = "needs Zellij"]
fn a_resurrected_pane_returns_to_its_parents_folder_and_offers_to_resume() {
    let mut sandbox = Sandbox::new();
    let claude = sandbox.script("bin/claude", "echo \"resumed $* in ${PWD##*/}\"; read _");
    sandbox.prefer(claude).repository("web", "main");
    let mut session = Session::start(sandbox, BINARY);
    let web = session.sandbox.path("web");
    session.hook(0, "SessionStart", json!({"cwd": web, "session_title": "Audit auth flow"}));
    session.viewable(0, "Explore");
    session.client.click("Explore");
    session.client.wait_pane(BACK);
    session.action("save-session");
    let family = process::descendants(session.server);
    process::signal(session.server, "KILL");
    for pid in family {
        process::signal(pid, "KILL");
    }
    session.client.0.wait_exit();

    session.client = Client::spawn(session.sandbox.command("zellij").args(["attach", NAME]));
    let client = &session.client;
    client.wait_rows(&["Resume Audit auth flow"]);
    client.send("\r");
    client.wait_pane("claude --resume conversation");
    client.wait_pane(PROMPT);
    client.submit("echo now-in-${PWD##*/}");
    client.wait_pane("now-in-web");
    assert!(!client.text().contains("resumed"));
    client.click("Resume Audit");
    client.wait_rows(&["[y Yes]"]);
    client.answer("[y Yes]", "y");
    client.wait_pane("resumed --resume conversation in");
}

#[test]
#[ignore = "needs Zellij"]
fn a_conversation_that_is_resumed_in_an_earlier_pane_shows_there_at_once() {
    let session = Session::start(Sandbox::new(), BINARY);
    let client = &session.client;
    session.action("new-pane");
    let title = json!({"session_title": "Audit auth flow"});
    session.hook(1, "SessionStart", title.clone());
    client.wait_rows(&["·", "Audit auth flow"]);
    session.hook(1, "SessionEnd", json!({}));
    client.wait_no_row("○ Audit auth flow");

    // The relay reads the move and all that follows it at once, as when it is busy.
    let relay = session.processes("relay")[0];
    process::signal(relay, "STOP");
    session.hook(0, "SessionStart", title);
    process::signal(relay, "CONT");
    client.wait_rows(&["○ Audit auth flow", "·"]);
}
