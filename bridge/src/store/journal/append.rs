//! Writing: one `write` for a batch, no lock and no wait.

use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use subagents_core::event::{Event, Fact, Origin};
use subagents_core::{Time, limits};

use super::{Journal, without_content};
use crate::config;
use crate::store::warden;
use crate::system::{files, process};

/// More than one retry needs a second rotation within microseconds.
const TRIES: usize = 4;

/// Where no relay compacts the journal, a writer starts compaction each time the file grows by this
/// much. It is at most a segment, or a file that others seal in time would never reach it.
const COMPACT_EVERY_BYTES: u64 = super::SEGMENT_BYTES;

/// A journal last written this far in the future shows that the clock was set back.
const CLOCK_STEP: Duration = Duration::from_secs(2);

impl Journal {
    /// Records one fact, dated now.
    pub fn note(&self, from: &Origin, agent: Option<String>, fact: Fact) -> io::Result<()> {
        self.append(&[Event::new(self.system.now(), from.clone(), agent, fact)])?;
        Ok(())
    }

    /// Appends, and starts compaction if it is due. For a writer that never reads the journal.
    pub fn append_and_compact(&self, events: &[Event]) -> io::Result<()> {
        let written = self.append(events)?;
        if written.start / COMPACT_EVERY_BYTES != written.end / COMPACT_EVERY_BYTES {
            let _ = process::spawn_detached(&["compact"]);
        }
        Ok(())
    }

    /// Returns roughly where in the current file the events went.
    pub fn append(&self, events: &[Event]) -> io::Result<Range<u64>> {
        let written = self.write(events)?;
        warden::summon(self.system, events);
        Ok(written)
    }

    fn write(&self, events: &[Event]) -> io::Result<Range<u64>> {
        if events.is_empty() {
            return Ok(0..0);
        }
        let mut lines = self.encode(events)?;
        let path = self.current();
        for _ in 0..TRIES {
            let mut file = files::open_append(&path)?;
            let before = file.metadata()?;
            if Time::from_system(before.modified()?).since(self.system.now()) > CLOCK_STEP {
                let set_back =
                    Event::new(self.system.now(), Origin::default(), None, Fact::ClockSetBack);
                lines = [serde_json::to_vec(&set_back)?, vec![b'\n'], lines].concat();
            }
            file.write_all(&lines)?;

            // If the file was sealed meanwhile, its readers may have moved on without these lines.
            if fs::metadata(&path).is_ok_and(|current| current.ino() == before.ino()) {
                return Ok(before.len()..before.len() + lines.len() as u64);
            }
        }
        Err(io::Error::other("the journal kept being replaced"))
    }

    fn encode(&self, events: &[Event]) -> io::Result<Vec<u8>> {
        let mut lines = Vec::with_capacity(512 * events.len());
        let keeps_content = config::keeps_content(self.system);
        for event in events {
            let line_start = lines.len();
            if keeps_content {
                serde_json::to_writer(&mut lines, event)?;
            } else {
                serde_json::to_writer(&mut lines, &without_content(event))?;
            }
            if lines.len() - line_start >= limits::EVENT_BYTES {
                return Err(io::Error::other("an event is too long to be read back"));
            }
            lines.push(b'\n');
        }
        Ok(lines)
    }
}
