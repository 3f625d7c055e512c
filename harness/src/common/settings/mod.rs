//! What `setup` must write for a harness, as data.

mod edit;
pub mod hooks;
pub mod json;
pub mod yaml;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use semver::Version;
use subagents_core::Time;

pub use self::edit::{Edit, decode, inspect, line_at, newline_of};
use crate::Environment;

pub const NAME: &str = "zellij-subagents";

/// How a harness is connected.
pub struct Integration {
    /// The folder of the harness's settings.
    pub home: fn(&Environment) -> PathBuf,
    pub parts: fn(home: &Path, bridge: &Path, Installed) -> Vec<Part>,
    /// What in the harness's own settings keeps the parts from working, with its fix.
    pub obstacle: fn(&Environment, home: &Path, WrittenAt) -> Result<Option<Obstacle>>,
}

/// Gives the harness's version, if that can be found out. It may have to start the harness.
pub type Installed<'a> = &'a dyn Fn() -> Option<Version>;

/// When `setup` last wrote a file.
pub type WrittenAt<'a> = &'a dyn Fn(&Path) -> Option<Time>;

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
    Entry(Box<dyn Edit>),
    /// The file is ours, and the installed version of its harness cannot use it.
    Absent,
}

impl Part {
    pub fn whole(path: PathBuf, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path, content: Content::Whole(bytes.into()) }
    }

    pub fn entry(path: PathBuf, edit: impl Edit + 'static) -> Self {
        Self { path, content: Content::Entry(Box::new(edit)) }
    }

    pub fn absent(self) -> Self {
        Self { content: Content::Absent, ..self }
    }

    /// A source file, told where the bridge is.
    pub fn source(path: PathBuf, bridge: &Path, source: &str) -> Self {
        // A JSON string is also a string in TypeScript and in Python.
        let quoted = serde_json::Value::from(bridge.to_string_lossy()).to_string();
        Self::whole(path, source.replace("\"@BRIDGE@\"", &quoted))
    }

    /// The files of an extension, in a folder of our name.
    pub fn extension(parent: &Path, bridge: &Path, files: &[(&str, &str)]) -> Vec<Self> {
        let folder = parent.join(NAME);
        files.iter().map(|(name, source)| Self::source(folder.join(name), bridge, source)).collect()
    }
}

/// The shell command of a hook. Some harnesses block a tool when its hook fails, so a bridge
/// that is missing or has crashed must look like one with nothing to say.
pub fn hook_command(bridge: &Path, harness: &str) -> String {
    bridge_command(bridge, "hook", harness) + hooks::HARMLESS
}

pub fn bridge_command(bridge: &Path, command: &str, harness: &str) -> String {
    format!(
        "{} {command} {harness}",
        shlex::try_quote(&bridge.to_string_lossy()).unwrap_or_default()
    )
}
