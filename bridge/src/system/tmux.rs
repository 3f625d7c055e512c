//! The tmux server that this process runs under.

use std::env;
use std::process::{Command, Stdio};

use super::process;

const FORMAT: &str = "#{pane_id}\t#{pane_pid}\t#{window_active_clients}\t#{pane_active}\t\
    #{window_zoomed_flag}\t#{session_name}:#{window_index}.#{pane_index} #{window_name}\t\
    #{?#{==:#{pane_title},#{host}},,#{pane_title}}";

#[derive(Clone)]
pub struct Pane {
    pub id: u32,
    pid: u32,
    /// Such as `work:1.0 api`, followed by its title if it has one.
    pub name: String,
    /// It is on the screen of an attached client.
    pub is_in_sight: bool,
    /// That client's keyboard is in it.
    pub has_keyboard: bool,
}

pub fn is_inside() -> bool {
    env::var_os("TMUX").is_some()
}

/// Empty outside tmux.
pub fn panes() -> Vec<Pane> {
    if !is_inside() {
        return Vec::new();
    }
    let listed = run(&["list-panes", "-a", "-F", FORMAT]);
    listed.lines().filter_map(parse).collect()
}

fn parse(line: &str) -> Option<Pane> {
    let [id, pid, clients, active, zoomed, name, title] =
        line.splitn(7, '\t').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let is_shown = clients != "0";
    Some(Pane {
        id: id.strip_prefix('%')?.parse().ok()?,
        pid: pid.parse().ok()?,
        name: format!("{name} {title}").trim_end().to_owned(),
        is_in_sight: is_shown && (active == "1" || zoomed == "0"),
        has_keyboard: is_shown && active == "1",
    })
}

/// The pane that a process runs in. A window that several sessions share is listed for each.
pub fn pane_of(panes: &[Pane], pid: u32) -> Option<&Pane> {
    if panes.is_empty() {
        return None;
    }
    process::lineage(pid).find_map(|info| panes.iter().find(|pane| pane.pid == info.pid))
}

pub fn go_to(pane: u32) {
    let target = format!("%{pane}");
    for command in ["select-window", "select-pane", "switch-client"] {
        run(&[command, "-t", &target]);
    }
}

/// Gives its output, which is empty if it failed. Without `-u`, tmux may turn tabs into `_`.
fn run(words: &[&str]) -> String {
    let output = Command::new("tmux").arg("-u").args(words).stdin(Stdio::null()).output();
    String::from_utf8_lossy(&output.map(|output| output.stdout).unwrap_or_default()).into_owned()
}
