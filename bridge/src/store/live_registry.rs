//! The registry as of now: a checkpoint, plus the journal since.

use std::fs;
use std::io::{self, BufWriter, Seek};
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
const WRITE_BUFFER_BYTES: usize = 32 << 10;

#[derive(Serialize, Deserialize)]
struct Checkpoint<R> {
    v: u32,
    /// The build of the program that wrote the checkpoint.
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

/// The registry, kept up with the journal.
pub struct LiveRegistry {
    system: System,
    build: &'static str,
    pub journal: Journal,
    pub registry: Registry,
    /// How many journal lines could not be read.
    pub skipped: u64,
    cursor: Cursor,
    /// How far the checkpoint on disk reaches.
    saved: Cursor,
    /// The size of the checkpoint on disk.
    saved_bytes: u64,
    /// How much of the journal has been read since the last checkpoint.
    unsaved_bytes: u64,
    /// The checkpoint on disk is a newer program's, and is left alone.
    outdated: bool,
    /// The journal was deleted, and nothing has been written since.
    awaits_new_journal: bool,
}

impl LiveRegistry {
    /// Writes nothing.
    pub fn load(system: System) -> Result<Self> {
        let mut live = Self {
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
        live.restore();
        live.catch_up(|_, _| {})?;
        Ok(live)
    }

    /// Applies what has been appended since the last call.
    pub fn catch_up(&mut self, mut seen: impl FnMut(&Event, Changed)) -> Result<()> {
        self.read(|event, changed, _| seen(event, changed))
    }

    /// As `catch_up`, but `seen` is spared the events that only say again what is known.
    pub fn catch_up_on_news(&mut self, mut seen: impl FnMut(&Event, Changed)) -> Result<()> {
        self.read(|event, changed, is_news| {
            if is_news {
                seen(event, changed);
            }
        })
    }

    fn read(&mut self, mut seen: impl FnMut(&Event, Changed, bool)) -> Result<()> {
        let mut count = 0;
        loop {
            let progress = self.journal.read(&mut self.cursor, |event, _| {
                let is_restatement = self.registry.is_restatement(&event);
                let changed = self.registry.apply(&event);
                seen(&event, changed, !is_restatement || !matches!(changed, Changed::Group(_)));
                count += 1;
                if count % FORGET_EVERY_EVENTS == 0 {
                    self.registry.forget(event.at.min(self.system.now()));
                    seen(&event, Changed::Everything, true);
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

            // Whoever deleted the segments that we missed left their events in a checkpoint.
            let is_restored = progress.has_gap && self.restore();
            if !is_restored {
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

    /// Drops the agents that ended long ago, and starts the count towards the next checkpoint.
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

        let checkpoint = Checkpoint {
            v: CHECKPOINT_VERSION,
            build: self.build.to_owned(),
            cursor: self.cursor,
            skipped: self.skipped,
            registry: &self.registry,
        };
        let path = self.checkpoint_path();
        // The allocator would keep the room that the whole text took.
        let written = files::replace_with(&path, |file| {
            let mut buffered = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
            serde_json::to_writer(&mut buffered, &checkpoint)?;
            buffered.into_inner()?.stream_position()
        });
        self.saved_bytes = written.with_context(|| format!("cannot write {}", path.display()))?;
        self.saved = self.cursor;
        Ok(self.journal.rotate_if_due()?)
    }

    /// How far the checkpoint on disk reaches. The journal must be kept from here on.
    pub fn saved_cursor(&self) -> Cursor {
        self.saved
    }

    /// Loads the checkpoint on disk, unless it is the one that we last knew. Returns whether it was
    /// loaded.
    fn restore(&mut self) -> bool {
        let Ok(text) = fs::read_to_string(self.checkpoint_path()) else { return false };
        let checkpoint = match serde_json::from_str::<Checkpoint<Registry>>(&text) {
            Ok(found) if found.v == CHECKPOINT_VERSION && found.cursor != self.saved => found,
            _ => {
                let version = serde_json::from_str::<Version>(&text).map_or(0, |file| file.v);
                self.outdated = version > CHECKPOINT_VERSION;
                return false;
            }
        };

        self.cursor = checkpoint.cursor;
        self.saved = checkpoint.cursor;
        self.registry = checkpoint.registry;
        self.skipped = checkpoint.skipped;
        self.saved_bytes = text.len() as u64;
        self.unsaved_bytes = 0;
        if checkpoint.build != self.build {
            let _ = self.read_again();
        }
        true
    }

    /// A process from before an upgrade writes checkpoints without the facts that it cannot read.
    /// So the events before such a checkpoint are applied again, as far back as no agent was
    /// forgotten.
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
        // The checkpoint counted those facts as unreadable lines.
        self.skipped = self.skipped.min(progress.skipped);
        self.unsaved_bytes += progress.bytes;
        Ok(())
    }

    fn checkpoint_path(&self) -> PathBuf {
        self.journal.folder().join("checkpoint.json")
    }
}
