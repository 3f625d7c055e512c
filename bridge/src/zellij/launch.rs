//! Starting Zellij with the sidebar, from files of our own.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use subagents_viewer::terminal_columns;

use super::sidebar::{self, quote};
use crate::config::Config;
use crate::system::paths;
use crate::system::paths::STATE_VARIABLE;
use crate::system::{System, files, process};
use crate::zellij::grant;

const WITHOUT_TERMINAL: [&str; 6] =
    ["--create-background", "-b", "--version", "-V", "--help", "-h"];
const ONE_TAB: &str = "    tab {\n        pane focus=true\n    }\n";
const OPTIONS: &str = "show_startup_tips false\nshow_release_notes false\nsession_serialization false\non_force_close \"quit\"\n";

/// A throwaway session with these tabs, each of which plays its part of the demo.
pub fn demo<'a>(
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
    files::replace(&grant::path_in(demo_cache(home)), grant::with_grant("", &plugin).as_bytes())?;

    let layout = home.join("demo.kdl");
    let usual = sidebar::layout(&plugin, bridge, config, terminal_columns());
    fs::write(&layout, usual.replace(ONE_TAB, &demo_tabs(bridge, home, tabs)) + OPTIONS)?;
    // With no configuration at all, Zellij would write one and open its set-up wizard.
    fs::write(home.join("config.kdl"), "")?;
    let users_config = super::config_dir(system);
    let config_dir = if users_config.join("config.kdl").exists() { &users_config } else { home };

    let session = format!("demo-{}", std::process::id());
    let status = demo_zellij(home, config_dir)
        .args(["--session", &session, "--new-session-with-layout"])
        .arg(&layout)
        .status();
    // A demo that was detached from would otherwise play on with its files gone.
    let _ = demo_zellij(home, config_dir).args(["kill-session", &session]).output();
    ensure!(status.context("cannot run zellij")?.success(), "Zellij ended with an error");
    Ok(())
}

fn demo_cache(home: &Path) -> PathBuf {
    home.join(if cfg!(target_os = "macos") { "Library/Caches" } else { "cache" })
}

fn demo_tabs<'a>(bridge: &Path, home: &Path, names: impl Iterator<Item = &'a String>) -> String {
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
fn demo_zellij(home: &Path, config_dir: &Path) -> Command {
    let mut command = Command::new(super::PROGRAM);
    command.env("ZELLIJ_CONFIG_DIR", config_dir);
    command.env("XDG_CACHE_HOME", demo_cache(home));
    if cfg!(target_os = "macos") {
        command.env("HOME", home);
    }
    let state = paths::in_variable(STATE_VARIABLE).unwrap_or_else(|| home.join("state"));
    command.env(STATE_VARIABLE, state);
    command
}

/// Replaces this process with Zellij. `may_grant` is asked whether we may edit Zellij's file of
/// grants. If we may not, Zellij asks for the permissions by itself.
pub fn start(
    system: System,
    config: &Config,
    arguments: &[OsString],
    may_grant: impl FnOnce(&Path) -> Result<bool>,
) -> Result<()> {
    super::check_version()?;
    if !arguments.iter().any(|word| WITHOUT_TERMINAL.iter().any(|option| word == option)) {
        super::check_terminal()?;
    }

    let plugin = sidebar::install_plugin(system)?;
    let bridge = process::installed_program()?;
    let layout = layout_path(system);
    write(&layout, &sidebar::layout(&plugin, &bridge, config, terminal_columns()))?;

    let grants = grant::path(system);
    let granted = files::if_present(fs::read_to_string(&grants))?.unwrap_or_default();
    if !grant::is_granted(&granted, &plugin) && may_grant(&grants)? {
        write(&grants, &grant::with_grant(&granted, &plugin))?;
    }

    let error = Command::new(super::PROGRAM)
        .arg("--new-session-with-layout")
        .arg(layout)
        .args(arguments)
        .exec();
    Err(error).context("cannot run zellij")
}

/// The layout that `start` writes for its session.
pub(super) fn layout_path(system: System) -> PathBuf {
    system.paths.data.join("subagents.kdl")
}

fn write(path: &Path, text: &str) -> Result<()> {
    files::replace(path, text.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))
}
