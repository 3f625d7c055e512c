//! What `setup` installs, in real Zellij.

use testkit::{Pty, sandbox, wait};

use crate::kit::User;

const SIDEBAR: u16 = 34;

/// Zellij as a user starts it after `setup`, with one shell.
pub struct Screen<'a> {
    user: &'a User,
    pub pty: Pty,
}

impl<'a> Screen<'a> {
    pub fn open(user: &'a User, layout: &str) -> Self {
        sandbox::require("zellij");
        let quiet =
            "show_startup_tips false\nshow_release_notes false\nsession_serialization false\n";
        user.sandbox.write("home/.config/zellij/config.kdl", quiet);
        user.sandbox.write("home/.bashrc", "PS1='ready> '\n");
        let mut zellij = user.sandbox.command("zellij");
        zellij
            .args(["--layout", layout])
            .env_remove("ZELLIJ_SESSION_NAME")
            .env_remove("ZELLIJ_PANE_ID");
        let screen = Self { user, pty: Pty::spawn(&zellij, 170, 45) };
        screen.pty.wait_for("ready>");
        screen.sidebar_shows("Agents");
        screen
    }

    fn sidebar(&self) -> Vec<String> {
        self.pty.screen().rows(0, SIDEBAR).collect()
    }

    /// Waits for the text in the sidebar, and gives its row.
    #[track_caller]
    pub fn sidebar_shows(&self, wanted: &str) -> usize {
        wait::until(|| {
            let row = self.sidebar().iter().position(|row| row.contains(wanted));
            row.ok_or_else(|| format!("{wanted:?} in the sidebar of\n{}", self.pty.text()))
        })
    }

    /// Waits until the text is nowhere on the screen.
    #[track_caller]
    pub fn loses(&self, gone: &str) {
        wait::until(|| {
            Some(self.pty.text()).filter(|text| text.contains(gone)).map_or(Ok(()), Err)
        });
    }

    #[track_caller]
    pub fn sidebar_loses(&self, gone: &str) {
        wait::that(&format!("{gone:?} to leave the sidebar"), || {
            !self.sidebar().concat().contains(gone)
        });
    }

    /// Clicks the first place on the screen that has the text.
    #[track_caller]
    pub fn click(&self, wanted: &str) {
        self.pty.wait_for(wanted);
        let screen = self.pty.text();
        let place =
            |(row, line): (usize, &str)| Some((line[..line.find(wanted)?].chars().count(), row));
        let (column, row) = screen.lines().enumerate().filter_map(place).min().unwrap();
        self.pty.send(&format!("\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m", column + 2, row + 1));
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        // The sandbox has its own socket folder, so this is our one session.
        let _ = self.user.sandbox.command("zellij").args(["kill-all-sessions", "--yes"]).output();
    }
}

#[test]
#[ignore = "needs Zellij"]
fn doctor_reaches_the_sidebar_and_names_a_harness_that_needs_a_restart() {
    let mut user = User::with_programs();
    user.script("gemini", "echo started; read _");
    user.ok(&["setup", "--yes", "pi"]);
    let screen = Screen::open(&user, "subagents");
    screen.pty.submit("zellij-subagents doctor | grep Sidebar; gemini");
    screen.pty.wait_for("Sidebar: a test row reached it");
    screen.pty.wait_for("started");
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
        screen.pty.submit("zellij-subagents task Marker running; zellij action new-tab");
        screen.loses("new-tab");
        screen.pty.wait_for("ready>");
        screen.sidebar_shows("Marker");
    }
}
