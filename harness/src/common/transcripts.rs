//! Reading a harness's own JSON-lines files, which grow while we read.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;
use subagents_core::event::{Charge, Fact, Usage};
use subagents_core::transcript::{Body, Entry};
use subagents_core::{Agent, Time, limits};
use subagents_files::open_regular;

use crate::facts::Facts;
use crate::{Environment, payload};

/// Lines that change nothing are read again rather than recorded, up to this much.
pub(crate) const REREAD_BYTES: u64 = 64 << 10;

/// Each whole line from `offset` on, with the offset of its end.
pub(crate) fn raw_lines(mut file: File, mut offset: u64) -> impl Iterator<Item = (u64, Vec<u8>)> {
    let mut reader = file.seek(SeekFrom::Start(offset)).is_ok().then(|| BufReader::new(file));
    std::iter::from_fn(move || {
        let most = limits::PAYLOAD_BYTES as u64;
        let mut line = Vec::new();
        let read = reader.as_mut()?.take(most).read_until(b'\n', &mut line).ok()? as u64;
        offset += read;
        let is_being_written = !line.ends_with(b"\n") && read != most;
        if is_being_written { None } else { Some((offset, line)) }
    })
}

/// As `raw_lines`, but parsed. A line that is not JSON is null.
pub fn lines(path: &Path, offset: u64) -> impl Iterator<Item = (u64, Value)> + use<> {
    let lines = open_regular(path).ok().map(|file| raw_lines(file, offset));
    lines.into_iter().flatten().map(|(end, line)| (end, parse(&line)))
}

/// The lines that have one of these texts. The rest of a long file is not parsed.
pub fn lines_with(path: &Path, texts: &[&str]) -> impl Iterator<Item = Value> {
    let lines = open_regular(path).into_iter().flat_map(|file| raw_lines(file, 0));
    lines.filter(|(_, line)| contains_any(line, texts)).map(|(_, line)| parse(&line))
}

fn contains_any(line: &[u8], texts: &[&str]) -> bool {
    str::from_utf8(line).is_ok_and(|line| texts.iter().any(|text| line.contains(text)))
}

pub fn parse(line: &[u8]) -> Value {
    payload::text(line).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// Reads a line's time, where that is not in `timestamp`.
pub type Dating = fn(&Value) -> Option<Time>;

pub(crate) fn time(line: &Value) -> Option<Time> {
    moment(&line["timestamp"])
}

/// From milliseconds or RFC 3339.
pub(crate) fn moment(stamp: &Value) -> Option<Time> {
    if let Some(millis) = stamp.as_i64()
        && jiff::Timestamp::from_millisecond(millis).is_ok()
    {
        return Some(Time::from_millis(millis));
    }
    crate::parse_rfc3339(stamp.as_str()?)
}

/// The transcript entries of one line, without those that have no text.
pub fn entries(line: &[u8], bodies: fn(&Value) -> Vec<Body>) -> Vec<Entry> {
    entries_dated(line, time, bodies)
}

pub fn entries_dated(line: &[u8], time: Dating, bodies: fn(&Value) -> Vec<Body>) -> Vec<Entry> {
    let line = parse(line);
    bodies(&line)
        .into_iter()
        .filter(|body| !is_blank(body))
        .map(|body| Entry { at: time(&line), body })
        .collect()
}

fn is_blank(body: &Body) -> bool {
    match body {
        Body::Prompt { text } | Body::Reply { text } | Body::Thinking { text } => {
            text.trim().is_empty()
        }
        _ => false,
    }
}

pub fn own_file(agent: &Agent) -> Vec<PathBuf> {
    agent.transcript.iter().map(PathBuf::from).collect()
}

/// What has been counted of a transcript so far.
#[derive(Default)]
pub struct Count {
    pub usage: Usage,
    /// Whatever the reader must remember from one line to the next.
    pub reader_state: String,
}

impl Count {
    /// `id` is the same in every copy of the request.
    pub fn add_request(
        &mut self,
        agent: Option<&str>,
        id: &str,
        charge: Charge,
        facts: &mut Facts,
    ) {
        self.usage.tokens = Some(self.usage.tokens.unwrap_or_default() + charge.tokens);
        self.usage.context = Some(charge.tokens.total());
        charge.clone().add_to(&mut self.usage.charges);
        facts.model_request(agent, id, charge);
    }
}

/// Reads on from an agent's bookmark. Each fact is dated by its line.
pub fn follow(
    env: &Environment,
    agent: &Agent,
    read: impl Fn(&Value, &mut Count, &mut Facts),
) -> Vec<(Time, Fact)> {
    follow_dated(env, agent, time, read)
}

pub fn follow_dated(
    env: &Environment,
    agent: &Agent,
    time: Dating,
    read: impl Fn(&Value, &mut Count, &mut Facts),
) -> Vec<(Time, Fact)> {
    let Some(path) = agent.transcript.as_deref().map(Path::new) else { return Vec::new() };
    let (mut start, reader_state) = bookmark(agent);
    let mut count = Count { usage: agent.usage.clone(), reader_state: reader_state.to_owned() };
    // A transcript that was written anew is counted anew.
    if path.metadata().is_ok_and(|file| file.len() < start) {
        start = 0;
        count = Count::default();
    }

    let mut seen = Vec::new();
    let mut offset = start;
    let mut last_at = env.now();
    for (end, line) in lines(path, start) {
        let mut facts = Facts::default();
        read(&line, &mut count, &mut facts);
        let at = time(&line).unwrap_or_else(env.clock);
        seen.extend(facts.items.into_iter().map(|(_, fact)| (at, fact)));
        offset = end;
        last_at = at.min(env.now());
    }

    if !seen.is_empty() || count.usage != agent.usage || offset - start > REREAD_BYTES {
        let bookmark = Some(format!("{offset} {}", count.reader_state));
        seen.push((usage_time(agent, last_at), Fact::Usage(Usage { bookmark, ..count.usage })));
    }
    seen
}

/// A bookmark is an offset, a space, and the reader's state.
pub(crate) fn bookmark(agent: &Agent) -> (u64, &str) {
    let bookmark = agent.usage.bookmark.as_deref().unwrap_or_default();
    let (offset, reader_state) = bookmark.split_once(' ').unwrap_or_default();
    (offset.parse().unwrap_or(0), reader_state)
}

/// Usage is dated when it was spent, not when it was read, but always after the previous usage.
pub(crate) fn usage_time(agent: &Agent, spent_at: Time) -> Time {
    agent.usage_at.map_or(spent_at, |last| spent_at.max(last.just_after()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transcript_that_shrank_is_read_from_its_start() {
        let transcript = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&transcript, "7\n").unwrap();
        let agent = Agent {
            transcript: Some(transcript.path().to_string_lossy().into_owned()),
            usage: Usage { bookmark: Some("900 ".into()), context: Some(1), ..Usage::default() },
            ..Agent::default()
        };
        let seen = follow(&Environment::empty(), &agent, |line, count, _| {
            count.usage.context = line.as_u64();
        });
        let read = Usage { bookmark: Some("2 ".into()), context: Some(7), ..Usage::default() };
        assert_eq!(seen.into_iter().map(|(_, fact)| fact).collect::<Vec<_>>(), [Fact::Usage(read)]);
    }
}
