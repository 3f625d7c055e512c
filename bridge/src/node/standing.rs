//! How a node's link stands and where it resumes. Only the holder of the links writes it.

use std::fs;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use subagents_core::event::Process;
use subagents_core::time::Time;

use super::skew::Skew;
use crate::journal::Cursor;
use crate::{files, paths, process};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The first attempt has not failed, nor caught up.
    #[default]
    Connecting,
    Online,
    Offline,
}

impl Phase {
    pub fn word(self) -> &'static str {
        match self {
            Self::Connecting => "connecting",
            Self::Online => "online",
            Self::Offline => "offline",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    pub(super) holder: Option<Process>,
    pub(super) phase: Phase,
    pub since: Time,
    pub last_error: Option<(Time, String)>,
    /// Of the bridge there.
    pub version: Option<String>,
    /// How many of its events were unreadable or past a limit.
    pub refused: u64,
    /// The prefix that `cursor` belongs to.
    pub(super) command: Vec<String>,
    pub(super) cursor: Cursor,
    /// The latest stamp pulled, by the node's clock, and the skew that it was stored with.
    pub(super) newest: Option<(Time, Skew)>,
    pub(super) skew: Skew,
}

fn path(name: &str) -> PathBuf {
    paths::door().join("links").join(format!("{name}.json"))
}

impl Standing {
    /// Pulling again from the start doubles nothing, so that is what an unreadable file means.
    pub fn of(name: &str) -> Self {
        fs::read(path(name))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default()
    }

    pub(super) fn save(&self, name: &str) -> io::Result<()> {
        files::replace(&path(name), &serde_json::to_vec(self)?)
    }

    /// None if nothing holds the link.
    pub fn phase(&self) -> Option<Phase> {
        self.holder.filter(|holder| !process::is_gone(*holder)).map(|_| self.phase)
    }

    /// How far the node's clock is ahead of ours.
    pub fn clock_ahead_millis(&self) -> i64 {
        self.skew.0 / -1000
    }
}
