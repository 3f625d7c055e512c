//! The demo's Zellij session, and the throwaway folder that holds all its files.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use subagents_viewer::terminal_columns;

use super::sidebar::{self, quote};
use super::{Server, grant};
use crate::config::Config;
use crate::system::paths::{self, STATE_VARIABLE};
use crate::system::process::{self, Info};
use crate::system::{System, clock, files};

const CACHE_VARIABLE: &str = "XDG_CACHE_HOME";
const WAIT_FOR_WRITERS: Duration = Duration::from_secs(10);
const ONE_TAB: &str = "    tab {\n        pane focus=true\n    }\n";
const OPTIONS: &str = "show_startup_tips false\nshow_release_notes false\nsession_serialization false\non_force_close \"quit\"\n";

/// Runs a session with these tabs, each of which plays its part of the demo.
pub fn run<'a>(
    system: System,
    config: &Config,
    tabs: impl Iterator<Item = &'a String>,
) -> Result<()> {
    super::check_version()?;
    super::check_terminal()?;
    let bridge = process::own_program();
    let folder = tempfile::Builder::new().prefix("zellij-subagents-demo").tempdir()?;
    let home = folder.path();

    let plugin = home.join("sidebar.wasm");
    fs::write(&plugin, sidebar::PLUGIN)?;
    // The grant goes into a cache of the demo's own, so there is nothing to ask or to undo.
    files::replace(&grant::path_in(cache_in(home)), grant::with_grant("", &plugin).as_bytes())?;

    let layout = home.join("demo.kdl");
    let usual = sidebar::layout(&plugin, bridge, config, terminal_columns());
    fs::write(&layout, usual.replace(ONE_TAB, &tabs_in_layout(bridge, home, tabs)) + OPTIONS)?;
    // With no configuration at all, Zellij would write one and open its set-up wizard.
    fs::write(home.join("config.kdl"), "")?;
    let users_config = super::config_dir(system);
    let config_dir = if users_config.join("config.kdl").exists() { &users_config } else { home };

    let session = format!("demo-{}", std::process::id());
    let status = zellij(home, config_dir)
        .args(["--session", &session, "--new-session-with-layout"])
        .arg(&layout)
        .status();
    // A demo that was detached from would otherwise play on with its files gone.
    let _ = zellij(home, config_dir).args(["kill-session", &session]).output();
    let removed = remove(home);
    ensure!(status.context("cannot run zellij")?.success(), "Zellij ended with an error");
    removed.with_context(|| format!("cannot remove {}", home.display()))
}

fn cache_in(home: &Path) -> PathBuf {
    home.join(if cfg!(target_os = "macos") { "Library/Caches" } else { "cache" })
}

fn tabs_in_layout<'a>(
    bridge: &Path,
    home: &Path,
    names: impl Iterator<Item = &'a String>,
) -> String {
    let bridge = quote(&bridge.to_string_lossy());
    let home = quote(&home.to_string_lossy());
    let mut tabs = String::new();
    for (nth, name) in names.enumerate() {
        let name = quote(name);
        let agent = format!(
            "pane name=\"scripted agent\" command={bridge} cwd={home} focus=true {{ args \"demo\" \"--play\" {name}; }}"
        );
        tabs += &format!("    tab name={name} focus={} {{\n        {agent}\n    }}\n", nth == 0);
    }
    tabs
}

/// A `zellij` command that keeps its cache and our state in the demo's folder, `home`.
fn zellij(home: &Path, config_dir: &Path) -> Command {
    let mut command = Command::new(super::PROGRAM);
    command.env("ZELLIJ_CONFIG_DIR", config_dir);
    command.env(CACHE_VARIABLE, cache_in(home));
    if cfg!(target_os = "macos") {
        command.env("HOME", home);
    }
    let state = paths::in_variable(STATE_VARIABLE).unwrap_or_else(|| home.join("state"));
    command.env(STATE_VARIABLE, state);
    command
}

/// Zellij's server and our relay outlive the client, and write as they end. The recorder ends only
/// once its files are gone. So the folder is removed again and again, until they have all ended.
fn remove(home: &Path) -> io::Result<()> {
    clock::wait_until(WAIT_FOR_WRITERS, || {
        let _ = fs::remove_dir_all(home);
        !has_writers(home)
    });
    files::if_present(fs::remove_dir_all(home)).map(drop)
}

fn has_writers(home: &Path) -> bool {
    process::of_user().into_iter().any(|(pid, _)| {
        let program = process::program(pid).unwrap_or_default();
        let variable = if Path::new(&program) == process::own_program() {
            STATE_VARIABLE
        } else if Info::of(pid).is_some_and(|info| Server::of(&info).is_some()) {
            CACHE_VARIABLE
        } else {
            return false;
        };
        process::environment(pid)
            .get(variable)
            .is_some_and(|path| Path::new(path).starts_with(home))
    })
}
