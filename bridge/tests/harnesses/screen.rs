//! Zellij as a user starts it after `setup`, with one shell.

use testkit::zellij::{self, Client};
use testkit::{process, sandbox};

use crate::kit::User;

pub struct Screen<'a> {
    user: &'a User,
    pub pty: Client,
}

impl<'a> Screen<'a> {
    pub fn open(user: &'a User, layout: &str) -> Self {
        let screen = Self::bare(user, layout);
        screen.pty.wait_ready();
        screen
    }

    /// The layout need have no sidebar.
    pub fn bare(user: &'a User, layout: &str) -> Self {
        sandbox::require("zellij");
        let config = format!("{}session_name \"{}\"\n", zellij::CONFIG, zellij::NAME);
        user.sandbox.write("home/.config/zellij/config.kdl", config);
        user.sandbox.write("home/.bashrc", format!("PS1='{} '\n", zellij::PROMPT));
        let mut start = user.sandbox.command("zellij");
        start
            .args(["--layout", layout])
            .env_remove("ZELLIJ_SESSION_NAME")
            .env_remove("ZELLIJ_PANE_ID");
        let screen = Self { user, pty: Client::spawn(&start) };
        screen.pty.wait_for(zellij::PROMPT);
        screen
    }

    /// Waits until the text is nowhere on the screen.
    #[track_caller]
    pub fn loses(&self, gone: &str) {
        self.pty.wait_until(&format!("no {gone:?}"), || !self.pty.text().contains(gone));
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        let sandbox = &self.user.sandbox;
        let server_command = format!("--server {}", sandbox.root().display());
        // A harness may outlive the hang-up that ending the session gives it.
        for pid in process::matching(&server_command).into_iter().flat_map(process::descendants) {
            process::signal(pid, "KILL");
        }
        let _ = sandbox.command("zellij").args(["kill-session", zellij::NAME]).output();
        for pid in process::matching(&server_command) {
            process::signal(pid, "KILL");
        }
        let _ = sandbox.command("zellij").args(["delete-session", zellij::NAME]).output();
    }
}
