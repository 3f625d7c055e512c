//! Writing: one `write` for a batch, no lock and no wait.

use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use subagents_core::event::Event;

use super::Journal;
use crate::files;

/// More than one retry needs a second rotation within microseconds.
const TRIES: usize = 4;

impl Journal {
    /// Returns roughly where in the current file the events went.
    pub fn append(&self, events: &[Event]) -> io::Result<Range<u64>> {
        if events.is_empty() {
            return Ok(0..0);
        }
        let mut lines = Vec::with_capacity(512 * events.len());
        for event in events {
            serde_json::to_writer(&mut lines, event)?;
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
