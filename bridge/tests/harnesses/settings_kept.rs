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
    let (mut user, model) = (User::with_programs(), Model::start(Script::default()));
    OpenCode::V1.prepare(&mut user.sandbox, &model);
    let file = "home/.config/opencode/opencode.json";
    let mut settings: Value = serde_json::from_str(&user.sandbox.read(file)).unwrap();
    (settings["theme"], settings["keybinds"]) = ("nord".into(), json!({"command_list": "ctrl+o"}));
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
    let (file, ran) = ("home/.codex/hooks.json", user.sandbox.path("ran"));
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

/// The terminals' places from the sidebar's edge, and which has the focus.
fn open_panes(user: &User, screen: &Screen, count: usize) -> (Vec<Value>, Option<u64>) {
    (1..count).for_each(|_| screen.pty.send("\x1bn"));
    screen.pty.wait_until("the new panes", || screen.pty.text().matches("ready>").count() == count);
    let mut list = user.sandbox.command("zellij");
    list.args(["action", "list-panes", "--json", "--all"]).env("ZELLIJ_SESSION_NAME", "test");
    let panes: Vec<Value> = wait::until(|| {
        serde_json::from_slice(&list.output().unwrap().stdout).map_err(|it| it.to_string())
    });
    let sidebar = panes.iter().find(|it| it["plugin_url"].to_string().contains("zellij-subagents"));
    let terminals = panes.iter().filter(|it| it["is_plugin"] == false);
    (
        terminals.map(|it| json!([it["pane_y"], it["pane_rows"], it["is_focused"]])).collect(),
        sidebar.and_then(|it| it["pane_columns"].as_u64()),
    )
}

#[test]
#[ignore = "needs Zellij"]
fn a_layout_with_swap_layouts_arranges_its_panes_as_it_did() {
    let user = User::with_programs();
    let dump = |what| {
        succeeded(
            &user.sandbox.command("zellij").args(["setup", what, "default"]).output().unwrap(),
        )
    };
    let files =
        [("mine.kdl", dump("--dump-layout")), ("mine.swap.kdl", dump("--dump-swap-layout"))];
    files.iter().for_each(|(name, text)| {
        drop(user.sandbox.write(format!("home/.config/zellij/layouts/{name}"), text));
    });
    let arranged = |count| open_panes(&user, &Screen::bare(&user, "mine"), count);
    let before = [1, 3].map(|count| (arranged(count).0, Some(34)));
    user.ok(&["setup", "--yes", "pi", "--layout", "mine"]);
    assert_eq!([1, 3].map(arranged), before);

    let screen = Screen::open(&user, "mine");
    let shown = open_panes(&user, &screen, 2);
    screen.pty.keybind('s');
    screen.loses("Agents");
    screen.pty.keybind('s');
    screen.pty.wait_rows(&["Agents"]);
    assert!(screen.pty.sidebar().concat().contains("Tab #1") && shown.1 == Some(34));
    drop(screen);
    user.ok(&["uninstall", "--yes"]);
    files.iter().for_each(|(name, text)| {
        assert_eq!(user.sandbox.read(format!("home/.config/zellij/layouts/{name}")), *text);
    });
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
