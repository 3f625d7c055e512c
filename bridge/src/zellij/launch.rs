//! Starting Zellij with the sidebar, from files of our own.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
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
    let (home, session) = (folder.path(), format!("demo-{}", std::process::id()));

    let plugin = home.join("sidebar.wasm");
    fs::write(&plugin, sidebar::PLUGIN)?;
    // The grant goes into a cache of the demo's own, so there is nothing to ask or to undo.
    let cache = home.join(if cfg!(target_os = "macos") { "Library/Caches" } else { "cache" });
    files::replace(&grant::path_in(cache.clone()), grant::with_grant("", &plugin).as_bytes())?;

    let tab = |(nth, name): (usize, &String)| {
        let (name, bridge) = (quote(name), quote(&bridge.to_string_lossy()));
        let agent = format!(
            "pane name=\"scripted agent\" command={bridge} focus=true {{ args \"demo\" \"--play\" {name}; }}"
        );
        format!("    tab name={name} focus={} {{\n        {agent}\n    }}\n", nth == 0)
    };
    let tabs: String = tabs.enumerate().map(tab).collect();
    let layout = home.join("demo.kdl");
    fs::write(
        &layout,
        sidebar::layout(&plugin, bridge, config, terminal_columns()).replace(ONE_TAB, &tabs)
            + OPTIONS,
    )?;
    // With no configuration at all, Zellij would write one and open its set-up wizard.
    fs::write(home.join("config.kdl"), "")?;
    let config_dir =
        Some(super::config_dir(system)).filter(|folder| folder.join("config.kdl").exists());

    let zellij = || {
        let mut command = Command::new("zellij");
        command.env("ZELLIJ_CONFIG_DIR", config_dir.as_deref().unwrap_or(home));
        command.env("XDG_CACHE_HOME", &cache);
        command.envs(cfg!(target_os = "macos").then_some(("HOME", home)));
        let state = paths::in_variable(STATE_VARIABLE).unwrap_or_else(|| home.join("state"));
        command.env(STATE_VARIABLE, state);
        command
    };
    let status =
        zellij().args(["--session", &session, "--new-session-with-layout"]).arg(&layout).status();
    // A demo that was detached from would otherwise play on with its files gone.
    let _ = zellij().args(["kill-session", &session]).output();
    ensure!(status.context("cannot run zellij")?.success(), "Zellij ended with an error");
    Ok(())
}

/// Becomes Zellij. Unless `may_grant` agrees to our editing that file, Zellij asks by itself.
pub fn start(
    system: System,
    config: &Config,
    arguments: &[OsString],
    may_grant: impl FnOnce(&Path) -> Result<bool>,
) -> Result<()> {
    super::check_version()?;
    if !arguments.iter().any(|word| WITHOUT_TERMINAL.iter().any(|it| word == it)) {
        super::check_terminal()?;
    }
    let write = |path: &Path, text: String| {
        files::replace(path, text.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))
    };
    let (plugin, layout) =
        (sidebar::install_plugin(system)?, system.paths.data.join("subagents.kdl"));
    let bridge = process::installed_program()?;
    write(&layout, sidebar::layout(&plugin, &bridge, config, terminal_columns()))?;
    let grants = grant::path(system);
    let granted = files::if_present(fs::read_to_string(&grants))?.unwrap_or_default();
    if !grant::is_granted(&granted, &plugin) && may_grant(&grants)? {
        write(&grants, grant::with_grant(&granted, &plugin))?;
    }
    let mut zellij = Command::new("zellij");
    Err(zellij.arg("--new-session-with-layout").arg(layout).args(arguments).exec())
        .context("cannot run zellij")
}
