//! Reading a harness's own JSON-lines files, which grow while we read.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;
use subagents_core::event::{Charge, Fact, Usage};
use subagents_core::transcript::{Body, Entry};
use subagents_core::{Agent, Time, limits};

use crate::facts::Facts;
use crate::{Environment, payload};

/// Lines that change nothing are read again rather than recorded, up to this much.
pub(crate) const REREAD_BYTES: u64 = 64 << 10;

/// Each whole line from `offset` on, with the offset of its end.
pub(crate) fn raw_lines(mut file: File, mut offset: u64) -> impl Iterator<Item = (u64, Vec<u8>)> {
    let mut reader = file.seek(SeekFrom::Start(offset)).is_ok().then(|| BufReader::new(file));
    std::iter::from_fn(move || {
        let (mut line, most) = (Vec::new(), limits::PAYLOAD_BYTES as u64);
        let read = reader.as_mut()?.take(most).read_until(b'\n', &mut line).ok()? as u64;
        offset += read;
        (line.ends_with(b"\n") || read == most).then_some((offset, line))
    })
}

/// The same, parsed. A line that is not JSON is null.
pub fn lines(path: &Path, offset: u64) -> impl Iterator<Item = (u64, Value)> + use<> {
    let lines = crate::open_regular(path).ok().map(|file| raw_lines(file, offset));
    lines.into_iter().flatten().map(|(end, line)| (end, parse(&line)))
}

/// The lines that have one of these texts. The rest of a long file is not parsed.
pub fn lines_with(path: &Path, texts: &[&str]) -> impl Iterator<Item = Value> {
    let has =
        |line: &[u8]| str::from_utf8(line).is_ok_and(|it| texts.iter().any(|t| it.contains(t)));
    let lines = crate::open_regular(path).into_iter().flat_map(|file| raw_lines(file, 0));
    lines.filter(move |(_, line)| has(line)).map(|(_, line)| parse(&line))
}

pub fn parse(line: &[u8]) -> Value {
    payload::text(line).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// For lines whose time is not in `timestamp`.
pub type Dating = fn(&Value) -> Option<Time>;

pub(crate) fn time(line: &Value) -> Option<Time> {
    moment(&line["timestamp"])
}

/// From milliseconds or RFC 3339.
pub(crate) fn moment(stamp: &Value) -> Option<Time> {
    let millis = stamp.as_i64().filter(|it| jiff::Timestamp::from_millisecond(*it).is_ok());
    millis.map(Time::from_millis).or_else(|| crate::parse_rfc3339(stamp.as_str()?))
}

/// The transcript entries of one line, without those that have no text.
pub fn entries(line: &[u8], bodies: fn(&Value) -> Vec<Body>) -> Vec<Entry> {
    entries_dated(line, time, bodies)
}

pub fn entries_dated(line: &[u8], time: Dating, bodies: fn(&Value) -> Vec<Body>) -> Vec<Entry> {
    let line = parse(line);
    let is_blank = |body: &Body| match body {
        Body::Prompt { text } | Body::Reply { text } | Body::Thinking { text } => {
            text.trim().is_empty()
        }
        _ => false,
    };
    bodies(&line)
        .into_iter()
        .filter(|body| !is_blank(body))
        .map(|body| Entry { at: time(&line), body })
        .collect()
}

pub fn own_file(agent: &Agent) -> Vec<PathBuf> {
    agent.transcript.iter().map(PathBuf::from).collect()
}

/// What has been counted of a transcript so far.
#[derive(Default)]
pub struct Count {
    pub usage: Usage,
    /// Whatever the reader must remember from one line to the next.
    pub note: String,
}

impl Count {
    /// `id` is the same in every copy of the request.
    pub fn spend(&mut self, agent: Option<&str>, id: &str, charge: Charge, facts: &mut Facts) {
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
    let bookmark = agent.usage.bookmark.as_deref().and_then(|bookmark| bookmark.split_once(' '));
    let (mut start, note) =
        bookmark.map_or((0, ""), |(offset, note)| (offset.parse().unwrap_or(0), note));
    let mut count = Count { usage: agent.usage.clone(), note: note.to_owned() };
    // A transcript that was written anew is counted anew.
    if path.metadata().is_ok_and(|file| file.len() < start) {
        (start, count) = (0, Count::default());
    }
    let (mut seen, mut offset, mut last_at) = (Vec::new(), start, env.now());
    for (end, line) in lines(path, start) {
        let mut facts = Facts::default();
        read(&line, &mut count, &mut facts);
        let at = time(&line).unwrap_or_else(env.clock);
        seen.extend(facts.items.into_iter().map(|(_, fact)| (at, fact)));
        (offset, last_at) = (end, at.min(env.now()));
    }
    if !seen.is_empty() || count.usage != agent.usage || offset - start > REREAD_BYTES {
        let bookmark = Some(format!("{offset} {}", count.note));
        seen.push((usage_time(agent, last_at), Fact::Usage(Usage { bookmark, ..count.usage })));
    }
    seen
}

/// A count is dated when it was spent, not when it was read. It must still outdate the last one.
pub(crate) fn usage_time(agent: &Agent, spent_at: Time) -> Time {
    agent.usage_at.map_or(spent_at, |last| spent_at.max(Time(last.0.saturating_add(1))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_that_shrank_is_read_from_its_start() {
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
