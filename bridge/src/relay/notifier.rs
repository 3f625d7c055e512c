//! Delivers alerts. Agents' text is only ever an argument, a variable or JSON, never a command.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use nix::libc;

use super::alerts::Alert;
use crate::config::Notify;
use crate::store::problems;
use crate::system::{System, files, tmux};

/// A storm of alerts past this is dropped rather than queued.
const QUEUED: usize = 32;
const COMMAND_WITHIN: Duration = Duration::from_secs(10);

pub struct Delivery {
    pub alert: Alert,
    /// A process in whose terminal the bell can ring.
    pub bell_in: Option<u32>,
    /// For the desktop's notification, and the user's command.
    pub runs_programs: bool,
}

pub fn start(system: System, settings: Notify) -> SyncSender<Delivery> {
    let (queue, deliveries) = mpsc::sync_channel(QUEUED);
    std::thread::spawn(move || {
        for Delivery { mut alert, bell_in, runs_programs } in deliveries {
            if settings.bell
                && let Some(pid) = bell_in
            {
                ring(pid);
            }
            if !runs_programs {
                continue;
            }
            let panes = tmux::panes();
            let pane = alert.terminal.and_then(|pid| tmux::pane_of(&panes, pid));
            alert.tmux_pane = pane.map(|pane| format!("%{}", pane.id));
            if settings.desktop {
                run(system, &mut desktop(&alert), &alert);
            }
            if let [program, arguments @ ..] = &settings.command[..] {
                run(system, Command::new(program).args(arguments), &alert);
            }
        }
    });
    queue
}

/// A plugin cannot ring, but Zellij passes on the bell of the terminal that is in focus. `ps`
/// names that terminal on every system, and `sysinfo` on none.
fn ring(pid: u32) {
    let Ok(found) = Command::new("ps").args(["-o", "tty=", "-p", &pid.to_string()]).output() else {
        return;
    };
    let path = format!("/dev/{}", String::from_utf8_lossy(&found.stdout).trim());
    let terminal =
        OpenOptions::new().write(true).custom_flags(libc::O_NOCTTY | libc::O_NONBLOCK).open(path);
    if let Ok(mut terminal) = terminal {
        let _ = terminal.write_all(b"\x07");
    }
}

fn desktop(alert: &Alert) -> Command {
    if cfg!(target_os = "macos") {
        let script = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
        let mut command = Command::new("osascript");
        command.args(["-e", script, "--", &alert.heading, &alert.text]);
        command
    } else {
        // The body is read as markup, and backslashes as escapes.
        let body = alert
            .text
            .replace('\\', "\\\\")
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        let mut command = Command::new("notify-send");
        command.args(["--app-name", "zellij-subagents", "--", &alert.heading, &body]);
        command
    }
}

fn run(system: System, command: &mut Command, alert: &Alert) {
    command
        .env("SUBAGENT_EVENT", alert.event)
        .env("SUBAGENT_ID", alert.id.to_string())
        .env("SUBAGENT_NAME", &alert.name)
        .env("SUBAGENT_TEXT", &alert.text);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            let program = command.get_program();
            problems::count(system, "notify", &format!("cannot run {program:?}: {error}"));
            return;
        }
    };

    if let Some(input) = child.stdin.take() {
        let _ = files::write_json_line(input, alert);
    }
    if let Ok(mut handle) = waitpid_any::WaitHandle::open(child.id().cast_signed()) {
        let _ = handle.wait_timeout(COMMAND_WITHIN);
        let _ = child.kill();
    }
    let _ = child.wait();
}
