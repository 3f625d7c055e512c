//! Writing: one `write` for a batch, no lock and no wait.

use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use subagents_core::event::{Event, Fact, Origin};
use subagents_core::{Time, limits};

use super::Journal;
use crate::config;
use crate::system::{files, process};

/// More than one retry needs a second rotation within microseconds.
const TRIES: usize = 4;

/// Where no relay compacts the journal, one write in this many bytes starts that. It is no
/// more than a segment, or a file that others seal in time would never reach it.
const COMPACT_EVERY_BYTES: u64 = super::SEGMENT_BYTES;

/// A journal last written this far in the future shows that the clock was set back.
const CLOCK_STEP: Duration = Duration::from_secs(2);

impl Journal {
    /// Records one fact, dated now.
    pub fn note(&self, from: &Origin, agent: Option<String>, fact: Fact) -> io::Result<()> {
        self.append(&[Event::new(self.system.now(), from.clone(), agent, fact)]).map(drop)
    }

    /// For a writer that never reads the journal: it also starts compaction when that is due.
    pub fn append_and_compact(&self, events: &[Event]) -> io::Result<()> {
        let written = self.append(events)?;
        if written.start / COMPACT_EVERY_BYTES != written.end / COMPACT_EVERY_BYTES {
            let _ = process::spawn_detached(&["compact"]);
        }
        Ok(())
    }

    /// Returns roughly where in the current file the events went.
    pub fn append(&self, events: &[Event]) -> io::Result<Range<u64>> {
        if events.is_empty() {
            return Ok(0..0);
        }
        let mut lines = Vec::with_capacity(512 * events.len());
        let content = config::keeps_content(self.system);
        for event in events {
            let bare = (!content)
                .then(|| Event { fact: event.fact.to_store_without_content(), ..event.clone() });
            let line_start = lines.len();
            serde_json::to_writer(&mut lines, bare.as_ref().unwrap_or(event))?;
            if lines.len() - line_start >= limits::EVENT_BYTES {
                return Err(io::Error::other("an event is too long to be read back"));
            }
            lines.push(b'\n');
        }
        let path = self.current();
        for _ in 0..TRIES {
            let mut file = files::open_append(&path)?;
            let before = file.metadata()?;
            if Time::from_system(before.modified()?).since(self.system.now()) > CLOCK_STEP {
                let step =
                    Event::new(self.system.now(), Origin::default(), None, Fact::ClockSetBack);
                lines = [serde_json::to_vec(&step)?, vec![b'\n'], lines].concat();
            }
            file.write_all(&lines)?;
            if fs::metadata(&path).is_ok_and(|current| current.ino() == before.ino()) {
                return Ok(before.len()..before.len() + lines.len() as u64);
            }
        }
        Err(io::Error::other("the journal kept being replaced"))
    }
}
