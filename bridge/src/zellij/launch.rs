//! Starting Zellij with the sidebar, from files of our own.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use subagents_viewer::terminal_columns;

use super::sidebar;
use crate::config::Config;
use crate::system::{System, files, process};
use crate::zellij::grant;

const WITHOUT_TERMINAL: [&str; 6] =
    ["--create-background", "-b", "--version", "-V", "--help", "-h"];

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
