//! After `setup`, and after `uninstall`, the real programs do all that they did before.

use serde_json::{Value, json};
use testkit::harness::Harness;
use testkit::harness::codex::Codex;
use testkit::harness::opencode::{self, OpenCode};
use testkit::{Model, Pty, Script, wait};

use crate::kit::{User, connect, succeeded};
use crate::screen::Screen;

#[test]
#[ignore = "needs OpenCode"]
fn opencodes_keys_in_its_general_settings_keep_working() {
    let mut user = User::with_programs();
    let model = Model::start(Script::default());
    OpenCode::V1.prepare(&mut user.sandbox, &model);
    let file = "home/.config/opencode/opencode.json";
    let mut settings: Value = serde_json::from_str(&user.sandbox.read(file)).unwrap();
    settings["theme"] = "nord".into();
    settings["keybinds"] = json!({"command_list": "ctrl+o"});
    user.sandbox.write(file, settings.to_string());
    for words in [&["setup", "--yes", "opencode"][..], &["uninstall", "--yes"]] {
        user.ok(words);
        let screen = Pty::spawn(&user.sandbox.command("opencode"), 100, 30);
        screen.wait_for(opencode::READY);
        screen.wait_for("ctrl+o commands");
    }
}

#[test]
#[ignore = "needs Codex"]
fn a_codex_hook_that_follows_ours_runs_after_uninstall() {
    let (user, _model) =
        connect("codex", |sandbox, model| Codex.prepare(sandbox, model), Script::default());
    let file = "home/.codex/hooks.json";
    let ran = user.sandbox.path("ran");
    let mut hooks: Value = serde_json::from_str(&user.sandbox.read(file)).unwrap();
    let own =
        json!({"hooks": [{"type": "command", "command": format!("touch {}", ran.display())}]});
    hooks["hooks"]["UserPromptSubmit"].as_array_mut().unwrap().push(own);
    user.sandbox.write(file, hooks.to_string());
    for first in [true, false] {
        let screen = Pty::spawn(&user.sandbox.command("codex"), 100, 30);
        Codex.wait_ready(&screen, first);
        screen.submit("Hello");
        wait::that("the user's hook to run", || std::fs::remove_file(&ran).is_ok());
        assert!(!first || user.ok(&["uninstall", "--yes"]).contains("Restart Zellij"));
    }
}

struct Arrangement {
    /// Each terminal's top row, its height, and whether it has the focus.
    terminals: Vec<Value>,
    sidebar_width: Option<u64>,
}

/// Opens panes until there are `count` terminals.
fn open_panes(user: &User, screen: &Screen, count: usize) -> Arrangement {
    for _ in 1..count {
        screen.pty.send("\x1bn");
    }
    screen.pty.wait_until("the new panes", || screen.pty.text().matches("ready>").count() == count);

    let mut list = user.sandbox.command("zellij");
    list.args(["action", "list-panes", "--json", "--all"]).env("ZELLIJ_SESSION_NAME", "test");
    let panes: Vec<Value> = wait::until(|| {
        serde_json::from_slice(&list.output().unwrap().stdout).map_err(|error| error.to_string())
    });
    let mut arrangement = Arrangement { terminals: Vec::new(), sidebar_width: None };
    for pane in panes {
        if pane["is_plugin"] == false {
            arrangement.terminals.push(json!([
                pane["pane_y"],
                pane["pane_rows"],
                pane["is_focused"]
            ]));
        } else if pane["plugin_url"].to_string().contains("zellij-subagents") {
            arrangement.sidebar_width = pane["pane_columns"].as_u64();
        }
    }
    arrangement
}

#[test]
#[ignore = "needs Zellij"]
fn a_layout_with_swap_layouts_arranges_its_panes_as_it_did() {
    let user = User::with_programs();
    let mut files = Vec::new();
    for (name, option) in [("mine.kdl", "--dump-layout"), ("mine.swap.kdl", "--dump-swap-layout")] {
        let dump = user.sandbox.command("zellij").args(["setup", option, "default"]).output();
        let text = succeeded(&dump.unwrap());
        files
            .push((user.sandbox.write(format!("home/.config/zellij/layouts/{name}"), &text), text));
    }
    let counts = [1, 3];
    let before = counts.map(|count| open_panes(&user, &Screen::bare(&user, "mine"), count));

    user.ok(&["setup", "--yes", "pi", "--layout", "mine"]);
    for (count, before) in counts.into_iter().zip(before) {
        // This waits for the sidebar. A Zellij that is killed while that loads can lose its grants.
        let after = open_panes(&user, &Screen::open(&user, "mine"), count);
        assert_eq!(after.terminals, before.terminals);
        assert_eq!(after.sidebar_width, Some(34));
    }

    let screen = Screen::open(&user, "mine");
    assert_eq!(open_panes(&user, &screen, 2).sidebar_width, Some(34));
    screen.pty.keybind('s');
    screen.loses("Agents");
    screen.pty.keybind('s');
    screen.pty.wait_rows(&["Agents"]);
    assert!(screen.pty.sidebar().concat().contains("Tab #1"));
    drop(screen);

    user.ok(&["uninstall", "--yes"]);
    for (path, text) in files {
        assert_eq!(user.sandbox.read(path), text);
    }
}

#[test]
#[ignore = "needs Zellij"]
fn sidebars_that_load_together_are_not_asked_for_the_permission_that_they_have() {
    const TABS: usize = 8;
    let user = User::with_programs();
    let tabs = "tab { pane; }\n".repeat(TABS);
    let layout = format!("layout {{\ndefault_tab_template {{\nchildren\n}}\n{tabs}}}\n");
    user.sandbox.write("home/.config/zellij/layouts/mine.kdl", layout);
    user.ok(&["setup", "--yes", "pi", "--layout", "mine"]);

    let screen = Screen::open(&user, "mine");
    for tab in 1..=TABS {
        screen.pty.send(&format!("\x14{tab}"));
        // Only this tab's own sidebar marks this tab's pane.
        screen.pty.wait_rows(&[&format!("Tab #{tab}"), "▌·"]);
    }
}

#[test]
#[ignore = "needs Zellij"]
fn the_sidebar_loads_from_any_folder_that_zellij_is_told_of() {
    let mut user = User::with_programs();
    let odd = user.sandbox.path(r"CORP\zoe c#dev a%20b?é");
    let settings = format!(
        "{}session_name \"test\"\nlayout_dir {:?}\n",
        testkit::zellij::CONFIG,
        user.sandbox.path("layouts")
    );
    let settings = user.sandbox.write("elsewhere.kdl", settings);
    user.sandbox.set("XDG_DATA_HOME", odd).set("ZELLIJ_CONFIG_FILE", settings);
    user.ok(&["setup", "--yes", "pi"]);
    assert!(user.sandbox.path("layouts/subagents.kdl").exists());
    let screen = Screen::open(&user, "subagents");
    screen.pty.submit("zellij-subagents task Marker running");
    screen.pty.wait_rows(&["Marker"]);
    screen.pty.keybind('s');
    screen.loses("Agents");
}

#[test]
#[ignore = "needs Zellij"]
fn start_passes_on_what_needs_no_terminal() {
    assert!(User::with_programs().ok(&["start", "--", "--version"]).starts_with("zellij 0."));
}
