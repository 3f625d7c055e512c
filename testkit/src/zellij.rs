//! A real Zellij session with the sidebar, in a sandbox of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::{Pty, Sandbox, process, sandbox, wait};

pub const NAME: &str = "test";
pub const PROMPT: &str = "ready>";
pub const SIZE: (u16, u16) = (130, 40);
/// The sidebar's columns, without the line beside it.
const SIDEBAR: u16 = 33;
/// Keeps Zellij's welcome screens away.
pub const CONFIG: &str = "show_startup_tips false\nshow_release_notes false\n";
/// Zellij's record of what each plugin may do, below a sandbox's root.
pub const GRANTS: &str = if cfg!(target_os = "macos") {
    "home/Library/Caches/org.Zellij-Contributors.Zellij/permissions.kdl"
} else {
    "home/.cache/zellij/permissions.kdl"
};

pub struct Session {
    pub client: Client,
    pub name: String,
    pub server: u32,
    pub bridge: PathBuf,
    pub sandbox: Sandbox,
}

/// One attached terminal.
pub struct Client(pub Pty);

impl Session {
    /// Runs `start`, and returns once the sidebar is connected and the shell is at its prompt.
    pub fn start(mut sandbox: Sandbox, bridge: impl AsRef<Path>) -> Self {
        Self::prepare(&mut sandbox, &bridge);
        let mut start = sandbox.command(bridge.as_ref());
        start.args(["start", "--yes", "--", "--session", NAME]);
        let session = Self::adopt(Client::spawn(&start), sandbox, bridge);
        session.client.wait_ready();
        session
    }

    pub fn prepare(sandbox: &mut Sandbox, bridge: impl AsRef<Path>) {
        sandbox::require("zellij");
        sandbox.prefer(bridge).write("home/.bashrc", format!("PS1='{PROMPT} '\n"));
        if !sandbox.path("home/.config/zellij/config.kdl").exists() {
            sandbox.write("home/.config/zellij/config.kdl", CONFIG);
        }
    }

    /// Takes charge of a session that `client` has just started.
    pub fn adopt(client: Client, sandbox: Sandbox, bridge: impl AsRef<Path>) -> Self {
        let mut session =
            Self { client, name: NAME.into(), server: 0, bridge: bridge.as_ref().into(), sandbox };
        session.find_server();
        session
    }

    /// A server forks on its way to the background. The last of them starts the panes.
    pub fn find_server(&mut self) {
        // Of a fork that is exiting, `ps` has only the name, in brackets.
        let is_pane = |line: &str| !line.contains("--server") && !line.starts_with(['[', '(']);
        let has_panes = |pid: &u32| process::children(*pid).iter().any(|(_, line)| is_pane(line));
        self.server = wait::until(|| {
            let servers = process::matching(&format!("--server {}", self.sandbox.root().display()));
            servers
                .into_iter()
                .find(has_panes)
                .ok_or_else(|| format!("Zellij has not started:\n{}", self.client.text()))
        });
    }

    pub fn zellij(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command("zellij");
        command.args(arguments).env("ZELLIJ_SESSION_NAME", &self.name).stdin(Stdio::null());
        command
    }

    /// `zellij action …`, split at spaces. Now and then Zellij's probe misses a live session.
    #[track_caller]
    pub fn action(&self, words: &str) -> String {
        let output = wait::until(|| {
            let output = self.zellij(&["action"]).args(words.split(' ')).output().expect("zellij");
            let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
            if complaint.contains("no active session") { Err(complaint) } else { Ok(output) }
        });
        assert!(output.status.success(), "{words}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// As `list-panes` describes them. Now and then it prints nothing, and is asked again.
    pub fn panes(&self) -> Vec<Value> {
        wait::until(|| {
            serde_json::from_str(&self.action("list-panes --json --all")).map_err(|e| e.to_string())
        })
    }

    pub fn terminals(&self) -> Vec<Value> {
        self.panes().into_iter().filter(|pane| pane["is_plugin"] == false).collect()
    }

    /// Waits until the relay has had what the sidebar told it so far.
    pub fn wait_told(&self) {
        let mut quiet = 0;
        wait::that("the sidebar's requests to end", || {
            quiet = if self.processes("tell").is_empty() { quiet + 1 } else { 0 };
            std::thread::sleep(std::time::Duration::from_millis(100));
            quiet >= 5
        });
    }

    pub fn attach(&self) -> Client {
        self.join("attach")
    }

    /// A read-only client.
    pub fn watch(&self) -> Client {
        self.join("watch")
    }

    fn join(&self, how: &str) -> Client {
        let spawn = || Client::spawn(self.sandbox.command("zellij").args([how, &self.name]));
        let mut client = spawn();
        wait::until(|| {
            // Its probe missed the session, as in `action`.
            if client.0.has_exited() {
                client = spawn();
            }
            let screen = client.text();
            if screen.contains("[Tabs]") { Ok(()) } else { Err(screen) }
        });
        client
    }

    /// The bridge, with the environment of a process in `pane`.
    pub fn bridge_in(&self, pane: u32) -> Command {
        let mut command = self.sandbox.command(&self.bridge);
        command.env("ZELLIJ_SESSION_NAME", NAME).env("ZELLIJ_PANE_ID", pane.to_string());
        command
    }

    /// The server's children whose command line has this word.
    pub fn processes(&self, word: &str) -> Vec<u32> {
        let children = process::children(self.server).into_iter();
        children
            .filter(|(_, line)| line.split(' ').any(|part| part == word))
            .map(|(pid, _)| pid)
            .collect()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The screen at the end:\n{}", self.client.text());
            eprintln!("The server's processes:\n{}", process::tree(self.server));
        }
        for server in process::matching(&format!("--server {}", self.sandbox.root().display())) {
            let family = process::descendants(server);
            process::signal(server, "KILL");
            for pid in family {
                process::signal(pid, "KILL");
            }
        }
    }
}

impl Client {
    pub fn spawn(command: &Command) -> Self {
        Self(Pty::spawn(command, SIZE.0, SIZE.1))
    }

    /// The keybinds are named only once the relay has welcomed the sidebar.
    pub fn wait_ready(&self) {
        self.wait_for(PROMPT);
        self.wait_for("use the keyboard");
    }

    fn columns(&self, start: u16, width: u16) -> Vec<String> {
        self.screen().rows(start, width).map(|row| row.trim_end().to_owned()).collect()
    }

    pub fn sidebar(&self) -> Vec<String> {
        self.columns(0, SIDEBAR)
    }

    /// What is beside the sidebar.
    pub fn panes(&self) -> String {
        self.columns(SIDEBAR + 1, self.screen().size().1.get() - SIDEBAR - 1).join("\n")
    }

    /// Waits until consecutive lines of the sidebar contain these texts, one each.
    #[track_caller]
    pub fn wait_rows(&self, wanted: &[&str]) {
        self.wait_until(&format!("the rows {wanted:?}"), || {
            self.sidebar()
                .windows(wanted.len())
                .any(|rows| rows.iter().zip(wanted).all(|(row, text)| row.contains(text)))
        });
    }

    #[track_caller]
    pub fn wait_no_row(&self, text: &str) {
        self.wait_until(&format!("no row with {text:?}"), || {
            let sidebar = self.sidebar().join("\n");
            sidebar.contains("Agents") && !sidebar.contains(text)
        });
    }

    #[track_caller]
    pub fn wait_pane(&self, text: &str) {
        self.wait_until(&format!("{text:?} in a pane"), || self.panes().contains(text));
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        wait::until(|| if holds() { Ok(()) } else { Err(format!("{what}:\n{}", self.text())) });
    }

    /// Where a text begins in the sidebar, counted from 1 as mouse reports are. A harness may show
    /// the same text in its pane before the row does, so that is never taken for it.
    #[track_caller]
    pub fn find(&self, text: &str) -> (usize, usize) {
        self.find_within(text, 0, SIDEBAR)
    }

    #[track_caller]
    pub fn find_in_panes(&self, text: &str) -> (usize, usize) {
        self.find_within(text, SIDEBAR, self.screen().size().1.get() - SIDEBAR)
    }

    #[track_caller]
    fn find_within(&self, text: &str, start: u16, width: u16) -> (usize, usize) {
        wait::until(|| {
            let found = self.columns(start, width).into_iter().zip(1..).find_map(|(line, row)| {
                Some((usize::from(start) + line[..line.find(text)?].chars().count() + 1, row))
            });
            found.ok_or_else(|| format!("{text:?} is not where it belongs:\n{}", self.text()))
        })
    }

    #[track_caller]
    pub fn click(&self, text: &str) {
        self.click_at(self.find(text));
    }

    #[track_caller]
    pub fn click_in_panes(&self, text: &str) {
        self.click_at(self.find_in_panes(text));
    }

    pub fn click_at(&self, (column, row): (usize, usize)) {
        self.send(&format!("\x1b[<0;{column};{row}M\x1b[<0;{column};{row}m"));
    }

    #[track_caller]
    pub fn hover(&self, text: &str) {
        let (column, row) = self.find(text);
        self.send(&format!("\x1b[<35;{column};{row}M"));
    }

    #[track_caller]
    pub fn detach(&mut self) {
        self.send("\x0fd");
        self.0.wait_exit();
    }

    /// Presses Alt, Shift and a letter.
    pub fn keybind(&self, letter: char) {
        self.send(&format!("\x1b{}", letter.to_ascii_uppercase()));
    }
}

impl std::ops::Deref for Client {
    type Target = Pty;

    fn deref(&self) -> &Pty {
        &self.0
    }
}
