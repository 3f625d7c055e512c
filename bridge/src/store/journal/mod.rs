//! The journal: append-only NDJSON, and the single source of truth.
//!
//! Writers append to `current.ndjson` without a lock. Compaction renames it to a numbered
//! segment; a writer that finds it renamed writes again, which the reducer does not mind.

mod append;
mod read;

use std::fs;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use subagents_core::Time;
use subagents_core::event::{Event, Fact, Origin};
use subagents_harness::AgentFact;

pub use self::read::{Cursor, Line, Progress, parse_line};
use crate::system::{Paths, System, files};

const SEGMENT_BYTES: u64 = 4 << 20;
/// How much of the journal is kept while the history cannot take it in.
const KEPT_BYTES: u64 = 64 << 20;
/// Past this size, a writer that can send its events again later is refused.
const FULL_BYTES: u64 = 2 * KEPT_BYTES;
/// Sealed segments kept after every local reader is done with them, for a node's host.
const SPARE_SEGMENTS: u64 = 4;

#[derive(Clone)]
pub struct Journal {
    system: System,
    folder: PathBuf,
}

struct SegmentSize {
    number: u64,
    /// The size of this segment, all newer segments and the current file together.
    cumulative_bytes: u64,
}

impl Journal {
    pub fn new(system: System) -> Self {
        Self { system, folder: system.paths.journal() }
    }

    /// The journal of another state folder than this user's.
    pub fn in_state(state: PathBuf) -> Self {
        Self::new(System::at(Paths { config_home: state.clone(), state, ..Paths::default() }))
    }

    pub fn folder(&self) -> &PathBuf {
        &self.folder
    }

    /// The file that writers append to.
    pub fn current(&self) -> PathBuf {
        self.folder.join("current.ndjson")
    }

    fn segment(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number:08}.ndjson"))
    }

    /// The numbers of the sealed segments, in order.
    fn segments(&self) -> io::Result<Vec<u64>> {
        let entries = files::if_present(fs::read_dir(&self.folder))?.into_iter().flatten();
        let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let mut numbers: Vec<u64> =
            names.filter_map(|name| name.strip_suffix(".ndjson")?.parse().ok()).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// The wanted events after `cursor`, in time order.
    pub fn events(
        &self,
        cursor: &mut Cursor,
        wanted: impl Fn(&Event) -> bool,
    ) -> io::Result<Vec<Event>> {
        let mut events = Vec::new();
        self.read(cursor, |event, _| {
            if wanted(&event) {
                events.push(event);
            }
            ControlFlow::Continue(())
        })?;
        Ok(in_time_order(events))
    }

    /// Seals the current file if it has grown large.
    pub fn rotate_if_due(&self) -> io::Result<()> {
        self.rotate_past(SEGMENT_BYTES)
    }

    pub fn rotate_past(&self, bytes: u64) -> io::Result<()> {
        // The size is checked again under the lock, since another process may just have rotated.
        let is_due = || fs::metadata(self.current()).is_ok_and(|file| file.len() > bytes);
        if is_due()
            && let Some(_lock) = files::try_lock(&self.folder.join("rotate.lock"))?
            && is_due()
        {
            let next = self.segments()?.last().map_or(0, |last| last + 1);
            fs::rename(self.current(), self.segment(next))?;
        }
        Ok(())
    }

    /// Seals everything so far and then a blank segment, so that all of it can be trimmed.
    pub fn seal(&self) -> io::Result<()> {
        self.rotate_past(0)?;
        files::open_append(&self.current())?.write_all(b"\n")?;
        self.rotate_past(0)
    }

    /// The sealed segments, the newest first.
    fn sizes(&self) -> io::Result<Vec<SegmentSize>> {
        let mut cumulative_bytes = fs::metadata(self.current()).map_or(0, |file| file.len());
        let mut sizes = Vec::new();
        for number in self.segments()?.into_iter().rev() {
            cumulative_bytes += fs::metadata(self.segment(number)).map_or(0, |file| file.len());
            sizes.push(SegmentSize { number, cumulative_bytes });
        }
        Ok(sizes)
    }

    /// Fails if the journal is full. For a writer that could outrun the history.
    pub fn check_room(&self) -> io::Result<()> {
        let bytes = self.sizes()?.last().map_or(0, |oldest| oldest.cumulative_bytes);
        if bytes <= FULL_BYTES {
            return Ok(());
        }
        let reason =
            format!("it holds over {} MiB that the history has yet to take in", FULL_BYTES >> 20);
        let problem = format!("refused a snapshot or a node's events: {reason}");
        super::problems::count(self.system, "Journal", &problem);
        Err(io::Error::other(format!("{reason}; `zellij-subagents history` does that")))
    }

    /// Deletes the oldest segments past `KEPT_BYTES`, as far as `done`. Returns whether the journal
    /// was past that size.
    pub fn drop_excess(&self, done: Cursor) -> io::Result<bool> {
        let sizes = self.sizes()?;
        let newest_excess = sizes.iter().skip(1).find(|size| size.cumulative_bytes > KEPT_BYTES);
        let Some(excess) = newest_excess else { return Ok(false) };
        self.trim_sparing(Cursor { segment: done.segment.min(excess.number + 1), ..done }, 0)?;
        Ok(true)
    }

    /// Deletes the segments that a reader at `done` no longer needs, less a few spare ones.
    pub fn trim(&self, done: Cursor) -> io::Result<()> {
        self.trim_sparing(done, SPARE_SEGMENTS)
    }

    /// The last segment always stays, since it gives the current file its number.
    pub fn trim_sparing(&self, done: Cursor, spare: u64) -> io::Result<()> {
        let segments = self.segments()?;
        let Some((last, older)) = segments.split_last() else { return Ok(()) };
        let first_kept = done.segment.min((last + 1).saturating_sub(spare));
        for number in older.iter().filter(|number| **number < first_kept) {
            files::if_present(fs::remove_file(self.segment(*number)))?;
        }
        Ok(())
    }
}

/// The event as it is stored with `content = false`.
pub fn without_content(event: &Event) -> Event {
    Event { fact: event.fact.to_store_without_content(), ..event.clone() }
}

pub fn stamp(at: Time, from: &Origin, facts: impl IntoIterator<Item = AgentFact>) -> Vec<Event> {
    stamp_each(at, facts.into_iter().map(|(agent, fact)| (from.clone(), agent, fact)))
}

/// Stamps facts a microsecond apart, so that their order survives any later shuffling.
pub fn stamp_each(
    at: Time,
    facts: impl Iterator<Item = (Origin, Option<String>, Fact)>,
) -> Vec<Event> {
    facts
        .zip(at.and_moments_after())
        .map(|((from, agent, fact), at)| Event::new(at, from, agent, fact))
        .collect()
}

/// Sorts events by time, and drops duplicates.
pub fn in_time_order(mut events: Vec<Event>) -> Vec<Event> {
    events.sort_by_key(|event| event.at);
    let mut distinct: Vec<Event> = Vec::with_capacity(events.len());
    for event in events {
        let mut same_moment = distinct.iter().rev().take_while(|other| other.at == event.at);
        if !same_moment.any(|other| *other == event) {
            distinct.push(event);
        }
    }
    distinct
}
