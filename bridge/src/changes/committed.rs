//! Files as a repository's last commit has them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::Time;
use subagents_core::event::Missing;

use super::disk::{Content, Found};
use super::lines::NextVersion;
use crate::system::git::{Entry, Git, Objects};

pub struct Commit {
    /// When it was made, to the second.
    pub at: Time,
    entries: HashMap<PathBuf, Entry>,
    objects: Objects,
}

impl Commit {
    /// `HEAD`, which must exist, for the files at these paths.
    pub fn head(git: &Git, paths: &[&Path]) -> Result<Self> {
        let at = Time(git.time_of_head()?.saturating_mul(1_000_000));
        Ok(Self { at, entries: git.entries("HEAD", paths)?, objects: git.objects()? })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.entries.contains_key(path)
    }

    pub fn read(&mut self, path: &Path) -> Result<Found> {
        let Some(entry) = self.entries.get(path) else { return Ok(Found::Absent) };
        if !entry.is_plain_file() {
            return Ok(Found::UNSEEN);
        }
        Ok(match self.objects.read(&entry.id)? {
            Some(bytes) => Found::File(Content { bytes, mode: entry.mode & 0o777 }),
            None => Found::Unread(Missing::TooLarge),
        })
    }
}

/// Hands a committed file to a weave.
pub fn with_version<T>(file: &Found, take: impl FnOnce(NextVersion) -> T) -> T {
    let version = file.content().map(Content::version);
    let hash = super::chain::hash_of(&version);
    take(NextVersion::new(file.bytes().to_vec(), hash))
}
