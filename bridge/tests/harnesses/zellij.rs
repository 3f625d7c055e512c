//! What `setup` installs, in real Zellij.

use serde_json::Value;
use testkit::{wait, zellij};

use crate::kit::User;
use crate::screen::Screen;

#[test]
#[ignore = "needs Zellij"]
fn doctor_reaches_the_sidebar_and_names_a_harness_that_needs_a_restart() {
    let mut user = User::with_programs();
    user.script("gemini", "[ $# = 0 ] || exit; echo started; read _");
    user.ok(&["setup", "--yes", "pi"]);
    let screen = Screen::open(&user, "subagents");
    screen.pty.submit("zellij-subagents doctor | grep Sidebar; gemini");
    screen.pty.wait_for("Sidebar: a test row reached it");
    screen.pty.wait_for("started");
    assert!(!(user.ok(&["history"]) + &user.ok(&["ps"])).contains("doctor's test"));
    let must_restart = || user.doctor().iter().any(|check| check["fix"] == "Restart Gemini CLI.");
    assert!(!must_restart());
    // Ages come in whole seconds, so set-up is done again until it is clearly later than
    // the harness's start.
    wait::that("doctor to ask for a restart", || {
        user.sandbox.write("home/.gemini/settings.json", "{}");
        user.ok(&["setup", "--yes", "gemini"]);
        must_restart()
    });

    let mut other = User::with_programs();
    other.script("gemini", "true");
    other.ok(&["setup", "--yes", "gemini"]);
    assert!(other.doctor().iter().all(|check| check["fix"] != "Restart Gemini CLI."));
}

#[test]
#[ignore = "needs Zellij"]
fn the_users_own_layouts_keep_their_panes_and_have_the_sidebar_in_new_tabs() {
    let bar = r#"pane size=1 borderless=true { plugin location="tab-bar"; }"#;
    let layouts = [
        format!("layout {{\n  {bar}\n  pane\n}}\n"),
        format!(
            "layout {{\n  default_tab_template {{\n    {bar}\n    children // mine\n  }}\n  tab name=\"one\"\n}}\n"
        ),
        "layout {\r\n  tab split_direction=\"vertical\" { pane; pane; }\r\n}".to_owned(),
    ];
    for layout in layouts {
        let user = User::with_programs();
        user.sandbox.write("home/.config/zellij/layouts/mine.kdl", &layout);
        user.ok(&["setup", "--yes", "pi", "--layout", "mine"]);
        let screen = Screen::open(&user, "mine");
        screen.pty.send("zellij-subagents task Marker running; zellij action new-tab\r");
        screen.loses("task Marker");
        screen.pty.wait_rows(&["Tab #2"]);
        screen.pty.wait_for("ready>");
        screen.pty.wait_rows(&["Marker"]);
    }
}

#[derive(PartialEq)]
enum Sidebar {
    Installed,
    Absent,
}

/// For each tab, its terminals from the top, with a star on the one that has the focus.
fn terminals_with(layout: &str, sidebar: Sidebar) -> Vec<String> {
    let user = User::with_programs();
    user.sandbox.write("home/.config/zellij/layouts/mine.kdl", layout);
    if sidebar == Sidebar::Installed {
        user.ok(&["setup", "--yes", "pi", "--layout", "mine"]);
    }
    let screen = match sidebar {
        Sidebar::Installed => Screen::open(&user, "mine"),
        Sidebar::Absent => Screen::bare(&user, "mine"),
    };
    let action = |words: &[&str]| {
        let mut command = user.sandbox.command("zellij");
        command.env("ZELLIJ_SESSION_NAME", zellij::NAME).arg("action").args(words);
        command.output().unwrap().stdout
    };
    action(&["new-tab"]);
    let mut terminals = wait::until(|| {
        let listed = action(&["list-panes", "--json", "--all"]);
        let mut panes: Vec<Value> =
            serde_json::from_slice(&listed).map_err(|error| error.to_string())?;
        panes.retain(|pane| pane["is_plugin"] == false);
        let focused = panes.iter().filter(|pane| pane["is_focused"] == true).count();
        if focused == 2 { Ok(panes) } else { Err(format!("a focus in each tab: {panes:#?}")) }
    });
    drop(screen);

    terminals.sort_by_key(|pane| [&pane["tab_position"], &pane["pane_y"]].map(Value::as_u64));
    let describe = |pane: &Value| {
        let size = if pane["pane_rows"] == 1 { "thin" } else { "tall" };
        let star = if pane["is_focused"] == true { "*" } else { "" };
        format!("{} {size}{star}", pane["tab_position"])
    };
    terminals.iter().map(describe).collect()
}

#[test]
#[ignore = "needs Zellij"]
fn the_sidebar_moves_no_first_focus_and_takes_no_terminal_away() {
    for (below, tab, expected) in [
        ("pane size=1 borderless=true", "tab", ["0 tall*", "0 thin", "1 tall*", "1 thin"]),
        ("bare size=1", "tab { pane; }", ["0 tall*", "0 thin", "1 tall*", "1 thin"]),
        ("pane size=\"30%\"", "tab", ["0 tall*", "0 tall", "1 tall*", "1 tall"]),
    ] {
        let layout = format!(
            "layout {{
                pane_template name=\"bare\" borderless=true
                default_tab_template {{
                    children
                    {below}
                }}
                {tab}
            }}"
        );
        assert_eq!(terminals_with(&layout, Sidebar::Absent), expected, "{layout}");
        assert_eq!(terminals_with(&layout, Sidebar::Installed), expected, "{layout}");
    }
}

#[test]
#[ignore = "needs Zellij"]
fn widths_in_percent_of_the_users_own_keep_their_proportions() {
    let user = User::with_programs();
    let layout = "layout {
        pane split_direction=\"vertical\" {
            pane size=\"80%\"
            pane { size \"20%\"; }
        }
    }";
    let file = user.sandbox.write("home/.config/zellij/layouts/mine.kdl", layout);
    user.ok(&["setup", "--yes", "pi", "--layout", "mine"]);
    let screen = Screen::open(&user, "mine");
    let mut list = user.sandbox.command("zellij");
    list.env("ZELLIJ_SESSION_NAME", zellij::NAME).args(["action", "list-panes", "--json", "--all"]);
    let mut panes: Vec<Value> = wait::until(|| {
        serde_json::from_slice(&list.output().unwrap().stdout).map_err(|error| error.to_string())
    });
    drop(screen);
    panes.retain(|pane| pane["is_plugin"] == false);
    let widths: Vec<_> = panes.iter().map(|pane| pane["pane_columns"].as_u64().unwrap()).collect();
    assert!(matches!(widths[..], [76..=78, 18..=20]), "{widths:?}");

    user.sandbox.write(&file, user.sandbox.read(&file) + "\n");
    user.ok(&["uninstall", "--yes"]);
    assert_eq!(user.sandbox.read(&file), format!("{layout}\n"));
}
