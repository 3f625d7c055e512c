//! The notes that one hook leaves for a later one, a file each.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use subagents_harness::{Notes, values};

use crate::config;
use crate::system::{System, files};

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct HookNotes {
    pub system: System,
    pub harness: &'static str,
}

impl HookNotes {
    /// The notes are below the journal's folder, since a sandbox may let a hook write nowhere else.
    fn folder(&self) -> PathBuf {
        self.system.paths.journal().join(self.harness)
    }

    fn path(&self, key: &[&str]) -> PathBuf {
        self.folder().join(values::id_of(key))
    }
}

impl Notes for HookNotes {
    fn leave(&self, key: &[&str], text: &str) {
        if let Ok(mut file) = files::create(&self.path(key)) {
            let _ = file.write_all(text.as_bytes());
        }
    }

    fn read(&self, key: &[&str]) -> Option<String> {
        // An empty note is still being written.
        fs::read_to_string(self.path(key)).ok().filter(|text| !text.is_empty())
    }

    fn claim(&self, key: &[&str]) -> bool {
        files::create_new(&self.path(key)).is_ok()
    }

    fn remove_old(&self) {
        files::remove_older(&self.folder(), KEPT_FOR);
    }

    fn may_hold_content(&self) -> bool {
        config::keeps_content(self.system)
    }
}
