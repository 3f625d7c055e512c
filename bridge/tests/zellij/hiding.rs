//! Hiding and showing the sidebar, and the rail.

use std::ops::RangeInclusive;

use serde_json::Value;
use testkit::zellij::{Client, PROMPT, Session};
use testkit::{Pty, Sandbox};

use crate::rig::{self, BINARY, IN_COLUMNS, Reports, focused};

const FLEXIBLE: &str = "[sidebar]\nwidth = \"26%\"\n";

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Area {
    id: u64,
    x: u64,
    y: u64,
    columns: u64,
    rows: u64,
}

/// Where each terminal is, in the order of their ids.
fn areas(session: &Session) -> Vec<Area> {
    let mut areas = Vec::new();
    for pane in session.terminals() {
        let number = |key: &str| pane[key].as_u64().unwrap();
        areas.push(Area {
            id: number("id"),
            x: number("pane_x"),
            y: number("pane_y"),
            columns: number("pane_columns"),
            rows: number("pane_rows"),
        });
    }
    areas.sort_unstable();
    areas
}

fn started_at(columns: u16) -> Session {
    let mut sandbox = Sandbox::new();
    Session::prepare(&mut sandbox, BINARY);
    let mut start = sandbox.command(BINARY);
    start.args(["start", "--yes", "--", "--session", "test"]);
    let session = Session::adopt(Client(Pty::spawn(&start, columns, 40)), sandbox, BINARY);
    session.client.wait_for(PROMPT);
    session
}

/// Waits until the sidebar has such a width, with the terminals right beside it.
#[track_caller]
fn wait_width(session: &Session, wanted: RangeInclusive<u64>) {
    session.client.wait_until(&format!("a sidebar of {wanted:?} columns"), || {
        // A closed member of a stack keeps the place that it last had.
        let shown = session.terminals().into_iter().filter(|pane| pane["is_suppressed"] == false);
        let edge = shown.filter_map(|pane| pane["pane_x"].as_u64()).min();
        edge.is_some_and(|edge| wanted.contains(&edge))
    });
}

#[track_caller]
fn wait_shown(client: &Client, shown: bool) {
    client.wait_until(&format!("shown to be {shown}"), || {
        client.sidebar().concat().contains("[Tabs]") == shown
    });
}

#[test]
#[ignore = "needs Zellij"]
fn a_hidden_sidebar_gives_up_its_room_and_comes_back_to_the_same_layout() {
    let session = rig::configured(IN_COLUMNS);
    let client = &session.client;
    let spans = || -> Vec<_> {
        let span = |pane: &Value| ["pane_x", "pane_columns"].map(|key| pane[key].as_u64().unwrap());
        session.terminals().iter().filter(|pane| pane["is_floating"] == false).map(span).collect()
    };
    for opening in ["focus-next-pane", "new-pane", "new-pane", "new-pane --floating --name afloat"]
    {
        session.action(opening);
        let before = spans();
        client.keybind('s');
        client.wait_until("every pane to widen", || {
            spans().iter().zip(&before).all(|([_, now], [_, was])| now > was)
        });
        client.keybind('s');
        client.wait_until("the panes to stand as they did", || spans() == before);
        client.wait_rows(&["Agents"]);
    }
    client.wait_pane("afloat");
}

#[test]
#[ignore = "needs Zellij"]
fn showing_the_sidebar_beside_a_stack_leaves_the_keyboard_where_it_was() {
    let session = rig::configured(IN_COLUMNS);
    let client = &session.client;
    client.send("\x10s");
    client.wait_rows(&["Pane #1", "▌· Pane #2"]);
    client.keybind('s');
    client.wait_rows(&["Showing the sidebar"]);
    client.keybind('s');
    client.wait_until("the sidebar to hide", || !client.sidebar().concat().contains("[Tabs]"));
    client.keybind('s');
    client.wait_rows(&["[Tabs]"]);
    client.wait_until("the focus to return", || focused(&session) == [1]);
    client.submit("echo typed-$((6 * 7))");
    client.wait_pane("typed-42");
}

#[test]
#[ignore = "needs Zellij"]
fn a_width_in_percent_narrows_to_the_rail_and_keeps_sizes_and_stacks_made_by_hand() {
    let session = rig::configured(FLEXIBLE);
    let client = &session.client;
    for action in [
        "new-pane -d right",
        "resize increase left",
        "new-pane --stacked",
        "focus-pane-id 0",
        "new-pane -d down",
        "resize increase up",
    ] {
        session.action(action);
    }
    session.running(0, &["One", "Two"]);
    client.wait_rows(&["Two"]);
    let before = areas(&session);
    client.keybind('s');
    client.wait_rows(&[" ●2"]);
    assert!(areas(&session)[0].x < 10, "{:?}", areas(&session));
    client.click("●2");
    client.wait_until("the click to focus its pane", || focused(&session) == [0]);
    client.keybind('s');
    client.wait_until("the panes to stand as they did", || areas(&session) == before);

    client.resize(70, 24);
    client.wait_rows(&["▌●2"]);
    client.resize(130, 40);
    client.wait_rows(&["Two"]);
}

#[test]
#[ignore = "needs Zellij"]
fn a_narrow_terminal_gets_the_rail_which_opens_over_its_tab() {
    let session = started_at(70);
    let client = &session.client;
    session.running(0, &["One"]);
    client.wait_rows(&["▌●1"]);
    wait_width(&session, 5..=8);
    let before = areas(&session);
    let openers: [&dyn Fn(); 2] = [&|| client.keybind('a'), &|| client.click("≡")];
    for open in openers {
        open();
        client.wait_for("└ ● One");
        client.send("q");
        client.wait_rows(&["▌●1"]);
        client.wait_until("the panes to stand as they did", || areas(&session) == before);
    }
    client.submit("echo typed-$((6 * 7))");
    client.wait_for("typed-42");
}

#[test]
#[ignore = "needs Zellij"]
fn one_key_hides_and_shows_the_sidebar_of_every_tab() {
    for config in ["", IN_COLUMNS] {
        let session = rig::configured(config);
        let client = &session.client;
        let visit = |tab: u32, shown| {
            session.action(&format!("go-to-tab {tab}"));
            client.wait_for(&format!("in-tab-{tab}"));
            wait_shown(client, shown);
        };
        client.submit("echo in-tab-$((1))");
        session.action("new-tab");
        client.wait_rows(&["▌· Pane", ""]);
        client.wait_until("a new shell", || {
            !client.text().contains("in-tab") && client.text().contains(PROMPT)
        });
        client.submit("echo in-tab-$((2))");
        client.wait_for("in-tab-2");
        session.wait_told();
        let before = areas(&session);
        client.keybind('d');
        wait_shown(client, false);
        visit(1, false);
        session.wait_told();
        client.keybind('d');
        wait_shown(client, true);
        visit(2, true);
        client.wait_until("the panes to stand as they did", || areas(&session) == before);
    }
}

#[test]
#[ignore = "needs Zellij"]
fn a_hidden_sidebar_does_not_keep_its_tab() {
    let session = rig::configured(IN_COLUMNS);
    let client = &session.client;
    session.action("new-tab --name second");
    client.wait_rows(&["second", "▌·"]);
    client.keybind('s');
    wait_shown(client, false);
    client.submit("exit");
    client
        .wait_until("the tab to close", || session.action("query-tab-names").lines().count() == 1);
    wait_shown(client, true);
}

#[test]
#[ignore = "needs Zellij"]
fn the_default_fits_the_terminal_and_keeps_sizes_and_stacks_made_by_hand() {
    for (columns, width) in [(80, 33), (130, 34), (200, 42)] {
        let session = started_at(columns);
        let client = &session.client;
        client.wait_ready();
        session.running(0, &["Rename the rotation keys"]);
        client.wait_rows(&["Rename the"]);
        wait_width(&session, width..=width);
        for action in [
            "new-pane -d right",
            "resize increase left",
            "new-pane -d down",
            "resize increase up",
            "move-focus left",
            "new-pane --stacked",
        ] {
            session.action(action);
        }
        client.wait_rows(&["Pane #4"]);
        let before = areas(&session);

        client.keybind('s');
        wait_shown(client, false);
        wait_width(&session, 5..=12);
        // The second and third panes do not touch the sidebar, so only rounding moves them.
        for (now, was) in areas(&session)[1..3].iter().zip(&before[1..3]) {
            assert!(now.x.abs_diff(was.x) <= 1 && now.rows == was.rows, "{now:?}, {was:?}");
        }
        client.keybind('s');
        client.wait_until("the panes to stand as they did", || areas(&session) == before);
        assert_eq!(focused(&session), [3]);
    }
}

#[test]
#[ignore = "needs Zellij"]
fn the_default_keeps_its_place_and_width_through_swap_layouts_and_new_terminal_sizes() {
    let session = rig::session();
    let client = &session.client;
    session.action("new-pane");
    client.keybind('s');
    wait_width(&session, 8..=8);
    for action in ["next-swap-layout", "new-pane", "next-swap-layout", "previous-swap-layout"] {
        session.action(action);
        wait_width(&session, 8..=8);
        assert!(areas(&session).iter().all(|area| area.columns > 30), "{:?}", areas(&session));
    }
    client.keybind('s');
    wait_width(&session, 34..=34);

    for (columns, width) in [(80, 33), (200, 42), (130, 34)] {
        client.resize(columns, 40);
        wait_width(&session, width..=width);
        session.action("next-swap-layout");
        wait_width(&session, width..=width);
    }
}

#[test]
#[ignore = "needs Zellij"]
fn a_width_made_by_hand_and_a_pane_in_full_screen_outlast_hiding() {
    let session = rig::session();
    let client = &session.client;
    for action in ["new-pane -d right", "move-focus left", "resize decrease left"] {
        session.action(action);
    }
    wait_width(&session, 40..=41);
    let before = areas(&session);
    session.action("toggle-fullscreen");
    for width in [8, before[0].x] {
        client.keybind('s');
        client.wait_until("the sidebar to resize behind the pane", || {
            let panes = session.panes();
            let is_sidebar = |pane: &&Value| pane["plugin_url"].to_string().contains(".wasm");
            panes.iter().find(is_sidebar).is_some_and(|pane| pane["pane_columns"] == width)
                && panes.iter().any(|pane| pane["is_fullscreen"] == true)
        });
    }
    session.action("toggle-fullscreen");
    client.wait_until("the panes to stand as they did", || areas(&session) == before);
}

#[test]
#[ignore = "needs Zellij"]
fn a_new_tab_scrolls_to_its_own_pane() {
    let session = rig::session();
    let names: Vec<_> = (0..60).map(|number| format!("Child {number}")).collect();
    session.running(0, &names.iter().map(String::as_str).collect::<Vec<_>>());
    session.client.wait_rows(&["Child 1"]);
    session.action("new-tab --name second");
    session.client.wait_rows(&["Child 59"]);
    session.client.wait_rows(&["second", "▌·"]);
}
