//! Where the recorder keeps texts. A file that no agent may have changed stays out of the history:
//! its last version is only on the shelf, which is gone when the recorder ends.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::Result;
use subagents_core::event::{EditKind, FileEdit, Missing, Version};
use subagents_history::{History, StoredStep};
use tempfile::SpooledTempFile;

use super::feed::Number;
use crate::changes::disk::{Content, Found, Stamp};
use crate::store::HistoryStore;
use crate::system::System;

/// The shelf moves to a file with no name at this size. With `content = false` it is full instead.
const SHELF_IN_MEMORY: usize = 4 << 20;
const SHELF_BYTES: usize = 256 << 20;

/// A file as it was, without its bytes.
#[derive(Clone, PartialEq)]
pub enum State {
    Absent,
    File(Version),
    Unread(Missing),
}

/// A file as it was last read.
pub struct Known {
    pub state: State,
    pub stamp: Option<Stamp>,
    /// The last event that this reading takes in.
    pub last_event: Number,
    /// How many times it has changed with no call naming it.
    pub unnamed_changes: u32,
}

pub struct Store {
    stored: HistoryStore,
    shelf: SpooledTempFile,
    shelf_bytes: usize,
    /// By its hash, where a text starts on the shelf, and its length.
    places: HashMap<String, (usize, usize)>,
    /// A file of a watched checkout that is not here is as git has it, or does not exist.
    pub known: HashMap<PathBuf, Known>,
}

impl State {
    pub fn of(found: &Found) -> Self {
        match found {
            Found::Absent => Self::Absent,
            Found::File(content) => Self::File(content.version()),
            Found::Unread(why) => Self::Unread(*why),
        }
    }
}

impl From<&Option<Version>> for State {
    fn from(version: &Option<Version>) -> Self {
        version.clone().map_or(Self::Absent, Self::File)
    }
}

impl Store {
    pub fn open(system: System) -> Result<Self> {
        Ok(Self {
            stored: HistoryStore::open(system)?,
            shelf: SpooledTempFile::new_in(SHELF_IN_MEMORY, &system.paths.state),
            shelf_bytes: 0,
            places: HashMap::new(),
            known: HashMap::new(),
        })
    }

    pub fn keeps_content(&self) -> bool {
        self.stored.keeps_content
    }

    pub fn stored(&mut self) -> &mut HistoryStore {
        &mut self.stored
    }

    pub fn history(&mut self) -> &mut History {
        &mut self.stored.history
    }

    /// A text for which there is no room is left out, and its file's next change has no diff.
    pub fn shelve(&mut self, state: &State, text: &[u8]) {
        let State::File(Version { sha256, .. }) = state else { return };
        let room = if self.keeps_content() { SHELF_BYTES } else { SHELF_IN_MEMORY };
        if self.places.contains_key(sha256) || self.shelf_bytes + text.len() >= room {
            return;
        }
        let start = SeekFrom::Start(self.shelf_bytes as u64);
        if self.shelf.seek(start).and_then(|_| self.shelf.write_all(text)).is_ok() {
            self.places.insert(sha256.clone(), (self.shelf_bytes, text.len()));
            self.shelf_bytes += text.len();
        }
    }

    pub fn save(&mut self, step: &StoredStep, before: &Found, after: &Found) -> Result<()> {
        let mut texts = Vec::new();
        for (version, found) in [(&step.file.before, before), (&step.file.after, after)] {
            if !self.keeps_content() {
                self.shelve(&version.into(), found.bytes());
            } else if version.is_some() {
                texts.push(found.bytes());
            }
        }
        Ok(self.stored.history.store_step(step, &texts)?)
    }

    /// A file before one change to it, and after the same change or a later one.
    pub fn ends_of(&mut self, first: &FileEdit, last: &FileEdit) -> Result<(Found, Found)> {
        let state =
            |file: &FileEdit, version: &Option<Version>, absent_if: EditKind| match file.missing {
                Some(why) if !file.has_versions() && file.kind != absent_if => State::Unread(why),
                _ => version.into(),
            };
        let before = self.found(&state(first, &first.before, EditKind::Created))?;
        Ok((before, self.found(&state(last, &last.after, EditKind::Deleted))?))
    }

    pub fn found(&mut self, state: &State) -> Result<Found> {
        let Version { sha256, mode } = match state {
            State::Absent => return Ok(Found::Absent),
            State::Unread(why) => return Ok(Found::Unread(*why)),
            State::File(version) => version,
        };
        let text = match self.places.get(sha256) {
            Some(&(start, length)) => {
                let mut text = vec![0; length];
                self.shelf.seek(SeekFrom::Start(start as u64))?;
                self.shelf.read_exact(&mut text)?;
                Some(text)
            }
            None => self.stored.history.text_reader().text(sha256)?,
        };
        Ok(text.map_or(Found::Unread(Missing::NotKept), |bytes| {
            Found::File(Content { bytes, mode: *mode })
        }))
    }
}
