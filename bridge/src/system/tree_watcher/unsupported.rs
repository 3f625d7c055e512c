//! Where the system does not tell of each write, no watcher can be made.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::TreeEvent;

pub enum TreeWatcher {}

impl TreeWatcher {
    pub fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn add(&mut self, _folder: &Path) -> io::Result<()> {
        match *self {}
    }

    pub fn remove(&mut self, _folder: &Path) {
        match *self {}
    }

    pub fn wait(&self, _limit: Duration) {
        match *self {}
    }

    pub fn read(&mut self) -> Vec<TreeEvent> {
        match *self {}
    }
}
