//! Reading on from where a reader last stopped, across compactions.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};
use subagents_core::Time;
use subagents_core::event::{self, Event};
use subagents_core::id::fingerprint;
use subagents_history::NewerLine;

use super::Journal;
use crate::system::files;

/// We write no longer line, so a longer one is foreign.
const LINE_BYTES: u64 = subagents_core::limits::EVENT_BYTES as u64;
const LINE_START: &[u8] = br#"{"v":"#;

/// A place in the journal. The default is its beginning.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cursor {
    pub segment: u64,
    pub offset: u64,
    /// A hash of the file's first bytes, by which a deleted and remade journal is noticed.
    pub mark: u32,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub bytes: u64,
    /// Torn, foreign or newer lines.
    pub skipped: u64,
    /// Segments that this reader had not finished have been deleted.
    pub has_gap: bool,
    /// The whole journal was deleted since the cursor was taken.
    pub is_remade: bool,
}

/// What a line holds, unless it is torn or foreign.
#[expect(clippy::large_enum_variant, reason = "nearly every line is an event")]
pub enum Line {
    Event(Event),
    Newer(NewerLine),
}

/// What every version of an event has.
#[derive(Deserialize)]
struct Envelope {
    v: u8,
    at: Time,
}

impl Journal {
    /// Hands over every event after `cursor`, each with the cursor just past it, until there
    /// are no more or `take` breaks. An event can be in the journal twice.
    pub fn read(
        &self,
        cursor: &mut Cursor,
        mut take: impl FnMut(Event, Cursor) -> ControlFlow<()>,
    ) -> io::Result<Progress> {
        self.read_lines(cursor, |line, after| match line {
            Line::Event(event) => take(event, after),
            Line::Newer(_) => ControlFlow::Continue(()),
        })
    }

    /// Like `read`, but also hands over the lines that only a newer program can read.
    pub fn read_lines(
        &self,
        cursor: &mut Cursor,
        mut take: impl FnMut(Line, Cursor) -> ControlFlow<()>,
    ) -> io::Result<Progress> {
        let mut progress = Progress::default();
        loop {
            // The current file is opened before the segments are listed. If the list then has no
            // segment with the cursor's number, the open file is the one that the cursor is in.
            let current = files::if_present(File::open(self.current()))?;
            let segments = self.segments()?;
            let current_number = segments.last().map_or(0, |last| last + 1);
            if cursor.segment > current_number {
                progress.is_remade = true;
                *cursor = Cursor::default();
            }

            let Some(&segment) = segments.iter().find(|number| **number >= cursor.segment) else {
                if let Some(file) = current {
                    let _ = read_file(file, cursor, &mut progress, &mut take)?;
                } else if cursor.offset > 0 {
                    progress.is_remade = true;
                    cursor.offset = 0;
                }
                return Ok(progress);
            };
            if segment > cursor.segment {
                progress.has_gap = true;
                *cursor = Cursor { segment, ..Cursor::default() };
            }

            let next = Cursor { segment: segment + 1, ..Cursor::default() };
            let Some(file) = files::if_present(File::open(self.segment(segment)))? else {
                progress.has_gap = true;
                *cursor = next;
                continue;
            };
            if read_file(file, cursor, &mut progress, &mut take)?.is_break() {
                return Ok(progress);
            }
            *cursor = next;
        }
    }
}

fn read_file(
    mut file: File,
    cursor: &mut Cursor,
    progress: &mut Progress,
    take: &mut impl FnMut(Line, Cursor) -> ControlFlow<()>,
) -> io::Result<ControlFlow<()>> {
    let mark = mark_of(&file)?;
    if mark != cursor.mark || file.metadata()?.len() < cursor.offset {
        progress.is_remade |= cursor.offset > 0;
        cursor.offset = 0;
        cursor.mark = mark;
    }
    file.seek(SeekFrom::Start(cursor.offset))?;

    let mut reader = BufReader::with_capacity(64 << 10, file);
    let mut line = Vec::new();
    loop {
        line.clear();
        let length = reader.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        let is_unfinished = line.last() != Some(&b'\n') && length < LINE_BYTES;
        if is_unfinished {
            return Ok(ControlFlow::Continue(()));
        }
        cursor.offset += length;
        progress.bytes += length;

        let (event, is_damaged) = parse_line(&line);
        progress.skipped += u64::from(is_damaged);
        let parsed = event.map(Line::Event).or_else(|| newer_line(&line).map(Line::Newer));
        if let Some(parsed) = parsed
            && take(parsed, *cursor).is_break()
        {
            return Ok(ControlFlow::Break(()));
        }
    }
}

/// See `Cursor::mark`.
fn mark_of(file: &File) -> io::Result<u32> {
    let mut head = [0; 48];
    let head_len = file.read_at(&mut head, 0)?;
    let first_line = head[..head_len].split(|&byte| byte == b'\n').next().unwrap_or_default();
    Ok((fingerprint(&[first_line]) >> 32) as u32)
}

/// The event on a line, and whether any of the line was unreadable. A torn write leaves no
/// newline, so the next writer's event follows it on the same line and is recovered here.
pub fn parse_line(line: &[u8]) -> (Option<Event>, bool) {
    if let Some(event) = parse_event(line) {
        return (Some(event), false);
    }
    let is_blank = line.trim_ascii().is_empty();
    (parse_event(after_tear(line)), !is_blank)
}

fn parse_event(bytes: &[u8]) -> Option<Event> {
    let event: Event = serde_json::from_str(str::from_utf8(bytes).ok()?).ok()?;
    (event.v == event::VERSION).then_some(event)
}

/// Parses a line as a newer bridge's, after `parse_line` has found no event on it.
fn newer_line(line: &[u8]) -> Option<NewerLine> {
    parse_newer(line).or_else(|| parse_newer(after_tear(line)))
}

fn parse_newer(bytes: &[u8]) -> Option<NewerLine> {
    let text = str::from_utf8(bytes).ok()?;
    let Envelope { v, at } = serde_json::from_str(text).ok()?;
    (v >= event::VERSION).then(|| NewerLine { at, text: text.to_owned() })
}

/// The line from where the last event on it begins.
fn after_tear(line: &[u8]) -> &[u8] {
    let start = line.windows(LINE_START.len()).rposition(|bytes| bytes == LINE_START);
    &line[start.unwrap_or(0)..]
}
