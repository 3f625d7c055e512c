//! Keeps a copy of an ended agent's transcript, because harnesses delete theirs.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::time::Duration;

use rusqlite::{OptionalExtension, TransactionBehavior, params};
use subagents_core::id::AgentId;
use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::transcript::{Body, Entry, LineParser};
use subagents_core::tree::Agent;

use crate::error::Result;
use crate::search;
use crate::store::{History, integer};
use crate::transcript_parts::own_transcript_parts;

const LONGEST_TEXT: usize = 32 << 10;
/// Of a longer transcript this much is read from each end.
const END_BYTES: u64 = 8 << 20;
/// A harness may write its last lines this long after it says that the agent has ended.
const LAST_WRITES: Duration = Duration::from_secs(10);

/// An ended agent whose transcript has not been copied for the last time.
struct Due {
    key: i64,
    agent: Agent,
    /// The size of the transcript when it was last copied.
    archived_size: Option<i64>,
}

struct TranscriptCopy {
    size: u64,
    entries: Vec<Entry>,
}

impl History {
    /// Copies the transcripts of agents that have ended. `parser` finds a harness's parser by name.
    pub fn archive(
        &mut self,
        now: Time,
        parser: impl Fn(&str) -> Option<LineParser>,
    ) -> Result<()> {
        let rows: Vec<(i64, String, Option<i64>)> = self
            .db
            .prepare_cached(
                "SELECT key, agent, size FROM agents JOIN details USING (key)
                 LEFT JOIN transcripts USING (key) WHERE archive_due",
            )?
            .query_map([], |row| row.try_into())?
            .collect::<rusqlite::Result<_>>()?;
        for (key, agent, archived_size) in rows {
            let due = Due { key, agent: serde_json::from_str(&agent)?, archived_size };
            self.archive_one(&due, parser(&due.agent.origin.harness), now)?;
        }
        Ok(())
    }

    fn archive_one(&mut self, due: &Due, parser: Option<LineParser>, now: Time) -> Result<()> {
        let copy = match parser {
            Some(parser) if self.keeps_content => copy_if_changed(due, parser),
            _ => None,
        };
        let is_final = due.agent.ended_at.is_some_and(|ended| now.since(ended) > LAST_WRITES);
        if copy.is_none() && !is_final {
            return Ok(());
        }

        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let marked = change
            .prepare_cached("UPDATE agents SET archive_due = ? WHERE key = ? AND NOT pruned")?
            .execute(params![!is_final, due.key])?;
        // Another process may have pruned the agent while its transcript was being read.
        if marked > 0
            && let Some(TranscriptCopy { size, mut entries }) = copy
        {
            change.execute(
                "INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?)",
                params![due.key, integer(size), serde_json::to_string(&entries)?],
            )?;
            search::index(&change, due.key, search::TRANSCRIPT, &text_of(&mut entries))?;
        }
        Ok(change.commit()?)
    }

    /// The copy of an agent's transcript, if a copy was made.
    pub fn archived(&self, id: AgentId) -> Result<Option<Vec<Entry>>> {
        let entries: Option<String> = self
            .db
            .prepare_cached("SELECT entries FROM transcripts JOIN agents USING (key) WHERE id = ?")?
            .query_row([id.to_string()], |row| row.get(0))
            .optional()?;
        Ok(entries.as_deref().map(serde_json::from_str).transpose()?)
    }
}

/// Also none for a transcript that is gone or unreadable. The agent's events are used instead.
fn copy_if_changed(due: &Due, parser: LineParser) -> Option<TranscriptCopy> {
    let parts = existing_parts(&due.agent);
    let size: u64 = parts.iter().map(|(_, bytes)| bytes.end).sum();
    if Some(integer(size)) == due.archived_size {
        return None;
    }
    let mut entries = Vec::new();
    for (path, bytes) in parts {
        entries.extend(read(&path, bytes, parser).ok()?);
    }
    if entries.is_empty() { None } else { Some(TranscriptCopy { size, entries }) }
}

/// The path of each file of an agent's transcript, and the bytes in it that are the agent's own.
fn existing_parts(agent: &Agent) -> Vec<(String, Range<u64>)> {
    let mut parts = Vec::new();
    for (path, start) in own_transcript_parts(agent) {
        if let Ok(metadata) = std::fs::metadata(&path)
            && metadata.is_file()
        {
            parts.push((path, start..metadata.len()));
        }
    }
    parts
}

fn read(path: &str, part: Range<u64>, parser: LineParser) -> io::Result<Vec<Entry>> {
    let size = part.end.saturating_sub(part.start);
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(part.start))?;
    let mut entries = Vec::new();
    if size > 2 * END_BYTES {
        parse((&file).take(END_BYTES), parser, &mut entries)?;
        let megabytes = (size - 2 * END_BYTES).div_ceil(1 << 20);
        let text = format!("{megabytes} MB of the transcript were not kept");
        entries.push(Entry { at: None, body: Body::Notice { text } });
        file.seek(SeekFrom::Start(part.end - END_BYTES))?;
    }
    parse(file.take(2 * END_BYTES), parser, &mut entries)?;
    Ok(entries)
}

fn parse(bytes: impl Read, parser: LineParser, entries: &mut Vec<Entry>) -> io::Result<()> {
    for line in BufReader::new(bytes).split(b'\n') {
        for mut entry in parser(&line?) {
            shorten(&mut entry);
            entries.push(entry);
        }
    }
    Ok(())
}

pub(crate) fn shorten(entry: &mut Entry) {
    for text in entry.body.texts() {
        *text = text::excerpt(text, LONGEST_TEXT);
    }
}

pub(crate) fn text_of(entries: &mut [Entry]) -> String {
    let texts = entries.iter_mut().flat_map(|entry| entry.body.texts());
    texts.flat_map(|text| [text.as_str(), "\n"]).collect()
}
