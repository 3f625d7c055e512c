//! Writing: one `write` for a batch, no lock and no wait.

use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use subagents_core::event::{Event, Fact};

use super::Journal;
use crate::{config, files, process};

/// More than one retry needs a second rotation within microseconds.
const TRIES: usize = 4;

/// Where no relay or reader compacts the journal, one write in this many bytes starts that.
const COMPACT_EVERY_BYTES: u64 = 8 << 20;

impl Journal {
    /// For a writer that never reads the journal.
    pub fn append_and_tend(&self, events: &[Event]) -> io::Result<()> {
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
        let content = config::keeps_content();
        for event in events {
            let bare = (!content).then(|| without_content(event));
            serde_json::to_writer(&mut lines, bare.as_ref().unwrap_or(event))?;
            lines.push(b'\n');
        }
        let path = self.current();
        for _ in 0..TRIES {
            let mut file = files::open_append(&path)?;
            file.write_all(&lines)?;
            let written = file.metadata()?;
            if fs::metadata(&path).is_ok_and(|current| current.ino() == written.ino()) {
                return Ok(written.len().saturating_sub(lines.len() as u64)..written.len());
            }
        }
        Err(io::Error::other("the journal kept being replaced"))
    }
}

/// A question keeps its words, since a person has to answer it.
fn without_content(event: &Event) -> Event {
    let mut fact = event.fact.clone().without_content();
    if let (Fact::Question(bare), Fact::Question(asked)) = (&mut fact, &event.fact) {
        bare.text.clone_from(&asked.text);
    }
    Event { fact, ..event.clone() }
}
