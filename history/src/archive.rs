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

const LONGEST_TEXT: usize = 32 << 10;
/// Of a longer transcript this much is read from each end.
const END_BYTES: u64 = 8 << 20;
/// A harness may write its last lines this long after it says that the agent has ended.
const LAST_WRITES: Duration = Duration::from_secs(10);

impl History {
    /// Copies the transcripts of agents that have ended. `parser` gives a harness's, by name.
    pub fn archive(
        &mut self,
        now: Time,
        parser: impl Fn(&str) -> Option<LineParser>,
    ) -> Result<()> {
        let due: Vec<(i64, String, Option<i64>)> = (self.db)
            .prepare_cached(
                "SELECT key, agent, size FROM agents JOIN details USING (key)
                 LEFT JOIN transcripts USING (key) WHERE archive_due",
            )?
            .query_map([], |row| row.try_into())?
            .collect::<rusqlite::Result<_>>()?;
        for (key, agent, archived_size) in due {
            let agent: Agent = serde_json::from_str(&agent)?;
            // A transcript that is gone or unreadable leaves the agent's events as its record.
            let copy = parser(&agent.origin.harness).filter(|_| self.content).and_then(|parser| {
                let parts = existing_parts(&agent);
                let size = Some(parts.iter().map(|(_, part)| part.end).sum::<u64>())
                    .filter(|&size| Some(integer(size)) != archived_size)?;
                let read = parts.into_iter().map(|(path, part)| read(&path, part, parser));
                let entries = read.collect::<io::Result<Vec<_>>>().ok()?.concat();
                (!entries.is_empty()).then_some((size, entries))
            });
            let settled = agent.ended_at.is_some_and(|ended| now.since(ended) > LAST_WRITES);
            if copy.is_none() && !settled {
                continue;
            }
            let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let mut mark = change
                .prepare_cached("UPDATE agents SET archive_due = ? WHERE key = ? AND NOT pruned")?;
            let still_there = mark.execute(params![!settled, key])? > 0;
            drop(mark);
            if let Some((size, mut entries)) = copy.filter(|_| still_there) {
                change.execute(
                    "INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?)",
                    params![key, integer(size), serde_json::to_string(&entries)?],
                )?;
                search::file(&change, key, search::TRANSCRIPT, &text_of(&mut entries))?;
            }
            change.commit()?;
        }
        Ok(())
    }

    /// The copy of an agent's transcript, if one was made.
    pub fn archived(&self, id: AgentId) -> Result<Option<Vec<Entry>>> {
        let entries: Option<String> = (self.db)
            .prepare_cached("SELECT entries FROM transcripts JOIN agents USING (key) WHERE id = ?")?
            .query_row([id.to_string()], |row| row.get(0))
            .optional()?;
        Ok(entries.as_deref().map(serde_json::from_str).transpose()?)
    }
}

fn existing_parts(agent: &Agent) -> Vec<(String, Range<u64>)> {
    let measured = |(path, start): (String, u64)| {
        let found = std::fs::metadata(&path).ok().filter(std::fs::Metadata::is_file)?;
        Some((path, start..found.len()))
    };
    agent.record_parts().into_iter().filter_map(measured).collect()
}

fn read(path: &str, part: Range<u64>, parser: LineParser) -> io::Result<Vec<Entry>> {
    let (mut file, size) = (File::open(path)?, part.end.saturating_sub(part.start));
    file.seek(SeekFrom::Start(part.start))?;
    let mut entries = Vec::new();
    if size > 2 * END_BYTES {
        parse((&file).take(END_BYTES), parser, &mut entries)?;
        let text = format!(
            "{} MB of the transcript were not kept",
            (size - 2 * END_BYTES).div_ceil(1 << 20)
        );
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
    entry.body.texts().into_iter().for_each(|text| *text = text::excerpt(text, LONGEST_TEXT));
}

pub(crate) fn text_of(entries: &mut [Entry]) -> String {
    let texts = entries.iter_mut().flat_map(|entry| entry.body.texts());
    texts.flat_map(|text| [text.as_str(), "\n"]).collect()
}
