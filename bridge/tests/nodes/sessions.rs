//! Other sessions and unplaced nodes, in the Agents list of a real Zellij.

use serde_json::json;
use testkit::output::succeeded;
use testkit::zellij::{Client, Session};
use testkit::{Sandbox, bridge, process, wait};

use crate::rig::{BINARY, Machine, Remote};

/// Starts a second session whose first pane, not the focused one, reports a child called `Other`.
fn other_session(session: &Session) -> (Client, impl Fn(&str)) {
    let other = Client::spawn(&session.sandbox.bridge("start --yes -- --session other"));
    other.wait_ready();
    let mut split = session.zellij(&["action", "new-pane", "--name", "second"]);
    assert!(split.env("ZELLIJ_SESSION_NAME", "other").output().unwrap().status.success());
    other.wait_for("second");
    let report = |status: &str| {
        let mut report = session.bridge_in(0);
        report.arg("report").env("ZELLIJ_SESSION_NAME", "other");
        let other = json!({"id": "o", "name": "Other", "status": status});
        succeeded(&process::feed(&mut report, bridge::snapshot([other])));
    };
    report("running");
    (other, report)
}

/// Types into whichever pane has the focus, and sees which that is.
fn assert_in_first_pane_of_other(client: &Client) {
    client.wait_for("second");
    client.wait_rows(&["▌", "▾ 1 subagent"]);
    client.send("echo in-$ZELLIJ_SESSION_NAME-$ZELLIJ_PANE_ID\r");
    client.wait_for("in-other-0");
}

#[test]
#[ignore = "needs Zellij"]
fn selecting_a_row_of_another_session_switches_to_its_pane() {
    let session = Session::start(Sandbox::new(), BINARY);
    let _other = other_session(&session);
    session.client.click("Agents   Ended");
    session.client.wait_rows(&["Session other", "script", "▾ 1 subagent", "Other"]);
    session.client.click("● Other");
    assert_in_first_pane_of_other(&session.client);
}

#[test]
#[ignore = "needs Zellij"]
fn who_needs_me_goes_to_another_session() {
    let session = Session::start(Sandbox::new(), BINARY);
    let (_other, report) = other_session(&session);
    report("waiting");
    session.client.wait_rows(&["1 waiting"]);
    session.client.keybind('w');
    assert_in_first_pane_of_other(&session.client);
}

#[test]
#[ignore = "needs Zellij"]
fn a_nodes_other_agents_are_listed_under_its_name_until_the_session_ends() {
    let session = Session::start(Sandbox::new(), BINARY);
    let far = Remote::enrolled_by(&session.sandbox);
    let client = &session.client;
    far.hook("SubagentStart", json!({"agent_id": "scout", "agent_type": "Scout"}));
    client.wait_rows(&["No agents in this session."]);
    client.click("Agents   Ended");
    client.wait_rows(&["Node far", "claude", "▾ 1 subagent", "Scout"]);
    client.click("● Scout");
    client.wait_pane("claude › Scout");
    client.click_in_panes("Back to main agent");
    client.wait_pane(testkit::zellij::PROMPT);

    let link = far.link_pid();
    session.zellij(&["kill-session", &session.name]).output().unwrap();
    wait::that("the link to end", || !process::is_alive(link));
}
