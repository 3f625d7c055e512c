//! The state of a node's link and where it resumes. Only the holder of the links writes it.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use subagents_core::Time;
use subagents_core::event::Process;

use super::skew::Skew;
use crate::store::journal::Cursor;
use crate::system::{System, files, process};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The first attempt has neither failed nor caught up.
    #[default]
    Connecting,
    Online,
    Offline,
}

impl Phase {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Connecting => "connecting",
            Self::Online => "online",
            Self::Offline => "offline",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkState {
    pub(super) holder: Option<Process>,
    pub(super) phase: Phase,
    pub since: Time,
    /// When the link last failed, and why.
    pub last_error: Option<(Time, String)>,
    /// The version of the node's bridge.
    pub version: Option<String>,
    /// How many of the node's events were unreadable or past a limit.
    pub refused: u64,
    /// The prefix that `cursor` belongs to.
    pub(super) command: Vec<String>,
    pub(super) cursor: Cursor,
    /// The latest stamp pulled, by the node's clock, and the skew that it was stored with.
    pub(super) newest: Option<(Time, Skew)>,
    pub(super) skew: Skew,
}

fn path(system: System, name: &str) -> PathBuf {
    system.paths.control().join("links").join(format!("{name}.json"))
}

impl LinkState {
    /// An unreadable file means pulling again from the start, which doubles nothing.
    pub fn of(system: System, name: &str) -> Self {
        files::read_json(&path(system, name)).unwrap_or_default()
    }

    pub(super) fn save(&self, system: System, name: &str) -> io::Result<()> {
        files::write_json(&path(system, name), self)
    }

    /// None if nothing holds the link.
    pub fn phase(&self) -> Option<Phase> {
        if process::is_gone(self.holder?) { None } else { Some(self.phase) }
    }

    /// How far the node's clock is ahead of ours.
    pub fn clock_ahead_millis(&self) -> i64 {
        self.skew.0 / -1000
    }
}
