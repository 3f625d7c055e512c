//! What `setup` installs, in real Zellij.

use testkit::wait;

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
    // Ages come in whole seconds, so set-up is done again until it is clearly the later.
    wait::that("doctor to ask for a restart", || {
        user.sandbox.write("home/.gemini/settings.json", "{}");
        user.ok(&["setup", "--yes", "gemini"]);
        must_restart()
    });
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
