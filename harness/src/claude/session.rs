//! `sessions/PID.json`, in which each running Claude Code says what it is doing.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::files::read_small;
use crate::past::list_folder;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Session {
    pub pid: u32,
    pub session_id: String,
    /// `waiting` while a dialog is open.
    pub status: Option<String>,
    pub status_updated_at: i64,
    /// Only a background session has one.
    pub job_id: Option<String>,
    /// No terminal is attached to this background session.
    pub unwatched: bool,
    pub spare: bool,
    /// The background session into which this one was moved.
    pub parked_job_id: Option<String>,
}

impl Session {
    pub fn read(home: &Path, process: u32) -> Option<Self> {
        read_small(&path(home, process))
    }

    pub fn all(home: &Path) -> impl Iterator<Item = Self> {
        list_folder(home.join("sessions")).into_iter().filter_map(|file| read_small(&file))
    }
}

pub fn path(home: &Path, process: u32) -> PathBuf {
    home.join(format!("sessions/{process}.json"))
}
