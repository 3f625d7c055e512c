//! All that knows Zellij: its servers, panes, commands and files.

pub mod demo;
pub mod grant;
pub mod install;
pub mod launch;
pub mod layout;
pub mod pane;
mod server;
pub mod sidebar;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub use self::server::Server;
use crate::system::paths;
use crate::system::{Paths, System};

pub const PROGRAM: &str = "zellij";
pub const OLDEST: (u32, u32) = (0, 45);
const HOW_TO_GET: &str = "Get it from https://zellij.dev, or with `cargo install --locked zellij`.";

pub fn is_installed() -> bool {
    which::which(PROGRAM).is_ok()
}

/// The version of the `zellij` on the PATH. A version before `OLDEST` would load the sidebar and
/// freeze, so it is an error.
pub fn check_version() -> Result<String> {
    let output = Command::new(PROGRAM).arg("--version").stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("`zellij` is not on the PATH. {HOW_TO_GET}"))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let version = printed.split_whitespace().last().unwrap_or_default();
    let found = major_and_minor(version)
        .with_context(|| format!("`zellij --version` printed `{}`", printed.trim()))?;

    let (major, minor) = OLDEST;
    let needed = format!("the sidebar needs {major}.{minor} or newer");
    ensure!(found >= OLDEST, "Zellij {version} is too old: {needed}. {HOW_TO_GET}");
    Ok(version.to_owned())
}

fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split('.');
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next()?.parse().ok()?;
    Some((major, minor))
}

/// Without a terminal, Zellij neither starts nor gives up.
pub(crate) fn check_terminal() -> Result<()> {
    ensure!(io::stdin().is_terminal(), "Zellij needs a terminal, and stdin is not one");
    Ok(())
}

fn own_folder(base: PathBuf) -> PathBuf {
    base.join(if cfg!(target_os = "macos") { "org.Zellij-Contributors.Zellij" } else { "zellij" })
}

/// The folder in which Zellij looks for `config.kdl` and `layouts`. It takes the first that exists.
pub fn config_dir(system: System) -> PathBuf {
    let in_home = system.paths.home.join(".config/zellij");
    let by_platform = if cfg!(target_os = "macos") {
        own_folder(system.paths.home.join("Library/Application Support"))
    } else {
        own_folder(system.paths.config_home.clone())
    };
    let in_order = [&in_home, &by_platform, &system.paths.zellij_for_all_users];
    let existing = in_order.into_iter().find(|folder| folder.exists()).cloned();
    let fresh = if cfg!(target_os = "macos") { in_home } else { by_platform };
    paths::in_variable("ZELLIJ_CONFIG_DIR").or(existing).unwrap_or(fresh)
}

/// On macOS, Zellij ignores the XDG variables.
fn cache_home(system: System) -> PathBuf {
    let Paths { home, cache_home, .. } = system.paths;
    if cfg!(target_os = "macos") { home.join("Library/Caches") } else { cache_home.clone() }
}
