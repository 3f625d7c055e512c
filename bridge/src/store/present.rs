//! The registry as of now: a checkpoint, plus the journal since.

use std::fs;
use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use subagents_core::Time;
use subagents_core::event::{Event, Fact};
use subagents_core::registry::{Changed, Registry};
use subagents_core::tree::ENDINGS_KEPT;

use crate::config;
use crate::store::journal::{Cursor, Journal};
use crate::system::{System, files, process};

const CHECKPOINT_VERSION: u32 = 1;
/// A checkpoint is due once the journal past it is this long, and longer than the checkpoint.
const CHECKPOINT_AFTER_BYTES: u64 = 32 << 10;
/// Keeps memory flat while a long backlog is read.
const FORGET_EVERY_EVENTS: u64 = 20_000;

#[derive(Serialize, Deserialize)]
struct Checkpoint<R> {
    v: u32,
    /// Of the program that wrote it.
    #[serde(default)]
    build: String,
    cursor: Cursor,
    skipped: u64,
    registry: R,
}

#[derive(Deserialize)]
struct Version {
    v: u32,
}

pub struct Present {
    system: System,
    build: &'static str,
    pub journal: Journal,
    pub registry: Registry,
    /// How many journal lines could not be read.
    pub skipped: u64,
    cursor: Cursor,
    saved: Cursor,
    saved_bytes: u64,
    unsaved_bytes: u64,
    /// The checkpoint on disk is a newer program's, and is left alone.
    outdated: bool,
    /// The journal was deleted, and nothing has been written since.
    awaits_new_journal: bool,
}

impl Present {
    /// Reads only; it writes nothing.
    pub fn load(system: System) -> Result<Self> {
        let mut present = Self {
            system,
            build: process::own_build(),
            journal: Journal::new(system),
            registry: Registry::default(),
            skipped: 0,
            cursor: Cursor::default(),
            saved: Cursor::default(),
            saved_bytes: 0,
            unsaved_bytes: 0,
            outdated: false,
            awaits_new_journal: false,
        };
        present.restore();
        present.catch_up(|_, _| {})?;
        Ok(present)
    }

    /// Applies what has been appended since the last call.
    pub fn catch_up(&mut self, mut seen: impl FnMut(&Event, Changed)) -> Result<()> {
        let mut count = 0;
        loop {
            let progress = self.journal.read(&mut self.cursor, |event, _| {
                seen(&event, self.registry.apply(&event));
                count += 1;
                if count % FORGET_EVERY_EVENTS == 0 {
                    self.registry.forget(event.at.min(self.system.now()));
                    seen(&event, Changed::Everything);
                }
                ControlFlow::Continue(())
            });
            let folder = self.journal.folder().display();
            let progress =
                progress.with_context(|| format!("cannot read the journal in {folder}"))?;
            self.skipped += progress.skipped;
            self.unsaved_bytes += progress.bytes;
            // A checkpoint written as the folder is being deleted goes with it, so another is due
            // once the new journal has begun.
            let has_begun = self.awaits_new_journal && progress.bytes > 0;
            if progress.is_remade || has_begun {
                self.awaits_new_journal = progress.bytes == 0;
                // The old journal now exists only in our registry, so make a checkpoint due.
                self.unsaved_bytes += CHECKPOINT_AFTER_BYTES + self.saved_bytes + 1;
            }
            // What was missed is in the checkpoint of whoever deleted it.
            if !progress.gap || !self.restore() {
                return Ok(());
            }
        }
    }

    pub fn is_checkpoint_due(&self) -> bool {
        self.unsaved_bytes > CHECKPOINT_AFTER_BYTES.max(self.saved_bytes)
    }

    /// Without a checkpoint readers are only slower, so a failure is not reported.
    pub fn save_if_due(&mut self) {
        if self.is_checkpoint_due() {
            let _ = self.save();
        }
    }

    pub fn forget(&mut self) {
        self.registry.forget(self.system.now());
        self.unsaved_bytes = 0;
    }

    /// Forgets the past, and writes a checkpoint.
    pub fn save(&mut self) -> Result<()> {
        self.forget();
        if self.outdated {
            return Ok(());
        }
        if !config::keeps_content(self.system) {
            self.registry.erase_content();
        }
        let (cursor, skipped, registry) = (self.cursor, self.skipped, &self.registry);
        let (v, build) = (CHECKPOINT_VERSION, self.build.to_owned());
        let bytes = serde_json::to_vec(&Checkpoint { v, build, cursor, skipped, registry })?;
        let path = self.checkpoint_path();
        files::replace(&path, &bytes)
            .with_context(|| format!("cannot write {}", path.display()))?;
        (self.saved, self.saved_bytes) = (cursor, bytes.len() as u64);
        Ok(self.journal.rotate_if_due()?)
    }

    /// How far the checkpoint on disk reaches. The journal must be kept from here on.
    pub fn saved_cursor(&self) -> Cursor {
        self.saved
    }

    /// Takes the checkpoint on disk if it is newer than the last one that we knew.
    fn restore(&mut self) -> bool {
        let Ok(text) = fs::read_to_string(self.checkpoint_path()) else { return false };
        match serde_json::from_str::<Checkpoint<Registry>>(&text) {
            Ok(saved) if saved.v == CHECKPOINT_VERSION && saved.cursor != self.saved => {
                (self.cursor, self.saved) = (saved.cursor, saved.cursor);
                (self.registry, self.skipped) = (saved.registry, saved.skipped);
                (self.saved_bytes, self.unsaved_bytes) = (text.len() as u64, 0);
                if saved.build != self.build {
                    let _ = self.read_again();
                }
                true
            }
            _ => {
                let version = serde_json::from_str::<Version>(&text).map_or(0, |file| file.v);
                self.outdated = version > CHECKPOINT_VERSION;
                false
            }
        }
    }

    /// A process from before an upgrade writes checkpoints without the facts that it cannot read.
    /// So the last events before one are applied again, as far back as no agent was forgotten.
    fn read_again(&mut self) -> io::Result<()> {
        let written = Time::from_system(fs::metadata(self.checkpoint_path())?.modified()?);
        let mut cursor =
            Cursor { segment: self.saved.segment.saturating_sub(1), ..Cursor::default() };
        let progress = self.journal.read(&mut cursor, |event, after| {
            if after > self.saved {
                return ControlFlow::Break(());
            }
            if event.at >= written - ENDINGS_KEPT && event.fact != Fact::ClockSetBack {
                self.registry.apply(&event);
            }
            ControlFlow::Continue(())
        })?;
        // Its count of unreadable lines includes those facts.
        self.skipped = self.skipped.min(progress.skipped);
        self.unsaved_bytes += progress.bytes;
        Ok(())
    }

    fn checkpoint_path(&self) -> PathBuf {
        self.journal.folder().join("checkpoint.json")
    }
}
