//! A child's view in its parent's place, and the parent never lost.

use serde_json::{Value, json};
use testkit::zellij::{Client, PROMPT, Session};
use testkit::{process, wait};

use crate::rig::{self, BACK, Reports};

const HALF_TYPED: &str = "echo half-typed";

/// A parent with something half typed, and two children that have views.
fn parent_in(session: &Session, pane: u32) {
    session.client.wait_pane(PROMPT);
    session.client.send(HALF_TYPED);
    session.client.wait_pane(HALF_TYPED);
    session.viewable(pane, "Alpha");
    session.viewable(pane, "Beta");
    session.client.wait_rows(&["Read Alpha.txt", "Beta", "Read Beta.txt"]);
}

fn parent() -> Session {
    let session = rig::session();
    parent_in(&session, 0);
    session
}

#[track_caller]
fn view(client: &Client, child: &str) {
    client.click(&format!("● {child}"));
    wait_view(client, child);
}

#[track_caller]
fn wait_view(client: &Client, child: &str) {
    client.wait_pane(&format!("claude › {child}"));
    client.wait_until("the mark on its row", || {
        client.sidebar().iter().any(|row| row.contains(child) && row.contains("on view"))
    });
}

/// Each terminal's place, size and state, in the order of their ids.
fn shape(session: &Session) -> Vec<Value> {
    let fields = [
        "id",
        "tab_name",
        "pane_x",
        "pane_y",
        "pane_rows",
        "pane_columns",
        "is_floating",
        "is_fullscreen",
        "is_suppressed",
    ];
    let mut panes = session.terminals();
    panes.sort_by_key(|pane| pane["id"].as_u64());
    for pane in &mut panes {
        *pane = fields.iter().map(|field| (*field, pane[field].clone())).collect();
    }
    panes
}

#[track_caller]
fn wait_restored(session: &Session, before: &[Value]) {
    wait::until(|| {
        let now = shape(session);
        let viewers = session.processes("viewer");
        if now == before && viewers.is_empty() {
            Ok(())
        } else {
            Err(format!("{now:?} is not {before:?}, or {viewers:?} run"))
        }
    });
    session.client.wait_no_row("on view");
}

fn viewer_pane(session: &Session) -> Value {
    let is_viewer = |pane: &Value| {
        pane["terminal_command"].as_str().is_some_and(|command| command.contains(" viewer "))
    };
    wait::until(|| session.terminals().into_iter().find(is_viewer).ok_or("no viewer".to_owned()))
}

#[test]
#[ignore = "needs Zellij"]
fn every_way_in_and_back_leaves_the_parent_as_it_was() {
    let session = parent();
    let client = &session.client;
    let before = shape(&session);
    let tab_bar = || client.text().lines().next().unwrap().to_owned();
    let tab_before = tab_bar();
    let ways_back: [&dyn Fn(); 6] = [
        &|| client.click_in_panes(BACK),
        &|| client.send("b"),
        &|| client.keybind('q'),
        &|| client.click("● claude"),
        &|| process::signal(session.processes("viewer")[0], "KILL"),
        &|| client.send("\x10x"),
    ];
    for go_back in ways_back {
        view(client, "Alpha");
        view(client, "Beta");
        client.wait_pane("Read Beta.txt");
        assert_eq!(tab_bar(), tab_before);
        assert_eq!(session.processes("viewer").len(), 1);
        go_back();
        wait_restored(&session, &before);
        client.wait_pane(HALF_TYPED);
    }
    client.keybind('a');
    client.wait_rows(&["›● claude"]);
    client.send("jj\r");
    wait_view(client, "Alpha");

    session.asks(0, None, "make deploy");
    client.wait_pane("make deploy");
    client.wait_rows(&["? claude", "Allow Bash: make deploy"]);
    session.hook(0, "SubagentStop", json!({"agent_id": "Alpha"}));
    client.wait_pane("done");
    client.click_in_panes(BACK);
    wait_restored(&session, &before);
}

#[test]
#[ignore = "needs Zellij"]
fn floating_panes_over_a_view_never_cost_the_parent() {
    let session = parent();
    let client = &session.client;
    session.action("new-pane --floating --x 100 --y 25 --width 25 --height 8");
    let before = shape(&session);
    let viewer_id = || viewer_pane(&session)["id"].to_string();
    for way in ["back", "killed", "closed", "hidden again and closed"] {
        view(client, "Alpha");
        let viewer = viewer_id();
        session.action("toggle-floating-panes");
        // The sidebar keeps the tab open while the parent is parked apart from its viewer.
        let is_sidebar =
            |pane: &Value| pane["plugin_url"].as_str().is_some_and(|url| url.starts_with("file:"));
        let is_guarded =
            || session.panes().iter().any(|pane| is_sidebar(pane) && pane["is_selectable"] == true);
        wait::that("the guard", is_guarded);
        match way {
            "back" => client.keybind('q'),
            "killed" => process::signal(session.processes("viewer")[0], "KILL"),
            "closed" => _ = session.action(&format!("close-pane --pane-id {viewer}")),
            _ => {
                session.action("toggle-floating-panes");
                wait::that("the guard to end", || !is_guarded());
                session.action(&format!("close-pane --pane-id {viewer}"));
            }
        }
        wait_restored(&session, &before);
        wait::that("the guard to end", || !is_guarded());
        client.wait_pane(HALF_TYPED);
    }
}

#[test]
#[ignore = "needs Zellij"]
fn a_floating_or_stacked_parent_keeps_its_place() {
    for arrangement in ["new-pane --floating --x 40 --width 85", "new-pane --stacked"] {
        let session = rig::session();
        session.action(arrangement);
        session.client.wait_rows(&[" ·", "▌·"]);
        parent_in(&session, 1);
        let before = shape(&session);
        view(&session.client, "Alpha");
        let viewer = viewer_pane(&session);
        for field in ["pane_x", "pane_y", "pane_rows", "pane_columns", "is_floating"] {
            assert_eq!(viewer[field], before[1][field], "{field} with {arrangement:?}");
        }
        session.client.click_in_panes(BACK);
        wait_restored(&session, &before);
        session.client.wait_pane(HALF_TYPED);

        // The parent also comes back if the viewer is out of sight when it is killed.
        view(&session.client, "Beta");
        session.action("focus-pane-id 0");
        session.client.wait_rows(&["▌·"]);
        process::signal(session.processes("viewer")[0], "KILL");
        session.client.wait_no_row("on view");
        wait::that("two panes", || session.terminals().len() == 2);
        session.client.click("● claude");
        session.client.wait_pane(HALF_TYPED);
    }
}

#[test]
#[ignore = "needs Zellij"]
fn a_fullscreen_parent_stays_fullscreen() {
    let session = parent();
    for action in ["new-pane", "focus-pane-id 0", "toggle-fullscreen"] {
        session.action(action);
    }
    session.client.wait_for("FULLSCREEN");
    let before = shape(&session);
    // The sidebar is out of sight, so the view is opened with an access key.
    session.with_key(&session.key("view"), &["view", "Alpha"]).unwrap();
    session.client.wait_for("claude › Alpha");
    assert_eq!(viewer_pane(&session)["is_fullscreen"], true);
    session.client.click_in_panes(BACK);
    session.client.wait_for(HALF_TYPED);
    wait::that("the parent as it was", || shape(&session) == before);
}

#[test]
#[ignore = "needs Zellij"]
fn floating_panes_end_a_view_in_a_stack() {
    let session = rig::session();
    session.action("new-pane --stacked");
    session.client.wait_rows(&[" ·", "▌·"]);
    parent_in(&session, 1);
    view(&session.client, "Alpha");
    session.action("new-pane --floating --x 100 --y 25 --width 25 --height 8");
    session.client.wait_pane(HALF_TYPED);
}

#[test]
#[ignore = "needs Zellij"]
fn a_parent_that_exits_while_hidden_leaves_no_dead_pane() {
    let session = parent();
    let shell = session.processes("/bin/bash")[0];
    session.action("new-pane");
    view(&session.client, "Alpha");
    process::signal(shell, "KILL");
    session.client.wait_pane("lost");
    session.client.send("b");
    wait::that(
        "only the other pane",
        || matches!(&session.terminals()[..], [pane] if pane["id"] == 1),
    );
}

#[test]
#[ignore = "needs Zellij"]
fn a_view_outlasts_a_reload_a_killed_relay_and_a_detach() {
    let mut session = parent();
    let before = shape(&session);
    view(&session.client, "Alpha");
    rig::reload_plugin(&session);
    session.viewable(0, "Gamma");
    session.client.wait_rows(&["Gamma"]);
    rig::kill_relay(&session);
    session.viewable(0, "Delta");
    session.client.wait_rows(&["Delta"]);
    wait_view(&session.client, "Alpha");
    session.client.detach();
    session.client = session.attach();
    view(&session.client, "Beta");
    session.client.click_in_panes(BACK);
    wait_restored(&session, &before);
    session.client.wait_pane(HALF_TYPED);
}

#[test]
#[ignore = "needs Zellij"]
fn two_clients_clicking_at_once_share_one_viewer() {
    let session = parent();
    let first = &session.client;
    let second = &session.attach();
    second.wait_rows(&["Read Beta.txt"]);
    let before = shape(&session);
    let row = first.find("● Alpha");
    for _ in 0..5 {
        for client in [first, second] {
            client.click_at(row);
        }
        for client in [first, second] {
            wait_view(client, "Alpha");
        }
        assert_eq!(session.terminals().len(), 2);
        assert_eq!(session.processes("viewer").len(), 1);
        for client in [first, second] {
            client.keybind('q');
        }
        wait_restored(&session, &before);
        second.wait_pane(HALF_TYPED);
    }
}

#[test]
#[ignore = "needs Zellij"]
fn each_pane_has_its_own_view() {
    let session = parent();
    session.action("new-pane --direction down");
    session.viewable(1, "Gamma");
    session.client.wait_rows(&["Read Gamma.txt"]);
    view(&session.client, "Alpha");
    view(&session.client, "Gamma");
    session.client.send("b");
    wait::that("one viewer", || session.processes("viewer").len() == 1);
    wait_view(&session.client, "Alpha");
}

#[test]
#[ignore = "needs Zellij"]
fn two_hundred_switches_leak_nothing() {
    let session = parent();
    let client = &session.client;
    let before = shape(&session);
    for _ in 0..100 {
        client.click("● Alpha");
        client.click_in_panes(BACK);
        client.wait_pane(HALF_TYPED);
    }
    // Then as fast as a mouse can report.
    let rows = ["● Alpha", "● Beta"].map(|row| client.find(row));
    for _ in 0..20 {
        for row in rows {
            client.click_at(row);
        }
        client.keybind('q');
    }
    wait::until(|| {
        // Each press starts a process, so pressing on and on would keep the storm up.
        if !session.processes("viewer").is_empty() {
            client.keybind('q');
        }
        let children = process::children(session.server);
        let shape = shape(&session);
        let is_over = client.panes().contains(HALF_TYPED) && children.len() == 2 && shape == before;
        if is_over { Ok(()) } else { Err(format!("{children:#?}\n{shape:?}\n{}", client.text())) }
    });
    wait_restored(&session, &before);
}

#[test]
#[ignore = "needs Zellij"]
fn a_resurrected_session_has_a_shell_where_the_view_was() {
    let mut session = parent();
    view(&session.client, "Alpha");
    session.action("save-session");
    process::signal(session.server, "KILL");
    session.client.0.wait_exit();
    let mut attach = session.sandbox.command("zellij");
    session.client = Client::spawn(attach.args(["attach", "--force-run-commands", "test"]));
    session.find_server();
    session.client.wait_pane("Here is a shell in its place");
    session.client.wait_pane(PROMPT);
    session.client.wait_rows(&["No agents yet"]);
}
