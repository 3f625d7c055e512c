//! Connecting Zellij and each harness to the bridge, and undoing that, without harm to the
//! user's own files.

pub mod doctor;
pub mod edits;
mod plan;
mod receipts;
mod write;
pub mod zellij;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use self::plan::{Change, Plan};
pub use self::receipts::Receipts;
use crate::adapters::{self, Adapter};

pub const NAME: &str = "zellij-subagents";

/// How a harness is connected.
pub struct Integration {
    /// The folder of the harness's settings.
    pub home: fn() -> PathBuf,
    pub parts: fn(home: &Path, bridge: &Path) -> Vec<Part>,
    /// What in the harness's own settings keeps the parts from working, with its fix.
    pub obstacle: fn(home: &Path) -> Result<Option<Obstacle>>,
}

pub struct Obstacle {
    pub what: String,
    pub fix: String,
}

impl Obstacle {
    pub fn hooks_off(setting: &str, file: &Path) -> Self {
        Self {
            what: "its hooks are turned off".into(),
            fix: format!("Remove `{setting}` from {}.", file.display()),
        }
    }
}

/// One file that set-up touches.
pub struct Part {
    pub path: PathBuf,
    pub content: Content,
}

pub enum Content {
    /// The file is ours.
    Whole(Vec<u8>),
    /// The file is the user's, and has an entry of ours.
    Entry(Box<dyn edits::Edit>),
}

impl Part {
    pub fn whole(path: PathBuf, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path, content: Content::Whole(bytes.into()) }
    }

    pub fn entry(path: PathBuf, edit: impl edits::Edit + 'static) -> Self {
        Self { path, content: Content::Entry(Box::new(edit)) }
    }

    /// The files of an extension, in a folder of our name, told where the bridge is.
    pub fn extension(parent: &Path, bridge: &Path, files: &[(&str, &str)]) -> Vec<Self> {
        // A JSON string is also a string in TypeScript and in Python.
        let quoted = serde_json::Value::from(bridge.to_string_lossy()).to_string();
        let part = |(name, source): &(&str, &str)| {
            Self::whole(parent.join(NAME).join(name), source.replace("\"@BRIDGE@\"", &quoted))
        };
        files.iter().map(part).collect()
    }
}

impl Integration {
    pub fn home(&self) -> PathBuf {
        (self.home)()
    }
}

/// Every harness that has something to install.
pub fn harnesses() -> impl Iterator<Item = (&'static Adapter, &'static Integration)> {
    adapters::ALL.iter().filter_map(|adapter| Some((*adapter, adapter.integration.as_ref()?)))
}

/// Its program is on the PATH, or it has been used here.
pub fn is_found(adapter: &Adapter, integration: &Integration) -> bool {
    integration.home().is_dir() || is_on_path(adapter)
}

fn is_on_path(adapter: &Adapter) -> bool {
    adapter.programs.iter().any(|program| on_path(program).next().is_some())
}

/// This program, by its name on the PATH if it has one: a package manager keeps that name, and
/// moves the file behind it at each upgrade.
pub fn bridge() -> Result<PathBuf> {
    let own = env::current_exe().and_then(std::fs::canonicalize);
    let own = own.context("cannot tell where this program is")?;
    let is_own =
        |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|real| real == own);
    Ok(on_path(NAME).find(is_own).unwrap_or(own))
}

fn on_path(program: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().map(move |folder| folder.join(program)).filter(|path| path.is_file())
}

/// The shell command of a hook. Some harnesses block a tool when its hook fails, so a bridge
/// that is missing or has crashed must look like one with nothing to say.
pub fn hook_command(bridge: &Path, harness: &str) -> String {
    bridge_command(bridge, "hook", harness) + edits::hooks::HARMLESS
}

fn bridge_command(bridge: &Path, command: &str, harness: &str) -> String {
    format!(
        "{} {command} {harness}",
        shlex::try_quote(&bridge.to_string_lossy()).unwrap_or_default()
    )
}
