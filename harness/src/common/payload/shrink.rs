//! Reads a hook's payload, cutting its very long strings on the way. A tool's input or result
//! can be tens of megabytes of which we keep four kilobytes, and holding or parsing the rest
//! would cost the agent more than all else that a hook does. No parser can skip part of a string,
//! so this scanner is written by hand. The benchmark of a hook with a large payload needs it.

use std::io::{self, Read};

use anyhow::Result;
use subagents_core::limits;

/// More than a person would read of a request that they are to allow.
pub(super) const STRING_BYTES: usize = 128 << 10;
const CHUNK_BYTES: usize = 64 << 10;
const BLOCK_BYTES: usize = 512;
/// Ends a string that was cut.
pub const CUT: &str = "… (cut here: too long to show)";

/// Reads to the end even past the limit, so that the writer never sees a broken pipe.
pub fn read_all(mut input: impl Read) -> Result<Vec<u8>> {
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    let mut total = read_chunk(&mut input, &mut chunk)?;
    if total < CHUNK_BYTES {
        return Ok(chunk);
    }

    let mut shrinker = Shrinker::default();
    while !chunk.is_empty() {
        if total <= limits::PAYLOAD_BYTES {
            shrinker.feed(&chunk);
        }
        total += read_chunk(&mut input, &mut chunk)?;
    }
    super::check_size(total)?;
    Ok(shrinker.kept)
}

fn read_chunk(input: &mut impl Read, chunk: &mut Vec<u8>) -> io::Result<usize> {
    chunk.clear();
    input.take(CHUNK_BYTES as u64).read_to_end(chunk)
}

#[derive(Default)]
struct Shrinker {
    kept: Vec<u8>,
    /// Where in `kept` the string that we are in began.
    string: Option<usize>,
    escaped: bool,
    skipping: bool,
}

impl Shrinker {
    fn feed(&mut self, mut rest: &[u8]) {
        while !rest.is_empty() {
            let block = &rest[..rest.len().min(BLOCK_BYTES)];
            let run = if self.string.is_some() && !self.escaped { plain_run(block) } else { 0 };
            if run == 0 {
                for &byte in block {
                    self.step(byte);
                }
                rest = &rest[block.len()..];
            } else {
                if !self.skipping {
                    self.kept.extend_from_slice(&block[..run]);
                }
                rest = &rest[run..];
            }

            if let Some(start) = self.string
                && !self.skipping
                && self.kept.len() - start > STRING_BYTES
            {
                self.cut(start);
            }
        }
    }

    fn step(&mut self, byte: u8) {
        if self.escaped {
            self.escaped = false;
        } else if byte == b'"' {
            self.string = if self.string.is_some() { None } else { Some(self.kept.len()) };
            self.skipping = false;
        } else {
            self.escaped = byte == b'\\' && self.string.is_some();
        }
        if !self.skipping {
            self.kept.push(byte);
        }
    }

    /// Ends the string that began at `start`, and skips the rest of it.
    fn cut(&mut self, start: usize) {
        let last = self.kept.len() - 1;
        let end = (last - 16..=last).rev().find(|&end| self.can_end_at(start, end)).unwrap_or(last);
        self.kept.truncate(end);
        self.kept.extend_from_slice(CUT.as_bytes());
        self.skipping = true;
    }

    /// A string cannot end inside a character, an escape or a pair of escapes.
    fn can_end_at(&self, start: usize, end: usize) -> bool {
        const HIGH_SURROGATES: [&[u8]; 4] = [b"ud8", b"ud9", b"uda", b"udb"];
        let text = &self.kept[start..end];
        let in_escape =
            ends_in_escape(text, 0, b"") || (1..=4).any(|back| ends_in_escape(text, back, b"u"));
        let in_pair = HIGH_SURROGATES.iter().any(|high| ends_in_escape(text, 5, high));
        let in_character = self.kept[end] & 0xc0 == 0x80;
        !in_escape && !in_pair && !in_character
    }
}

/// Whether the last `back` bytes follow a backslash that opens an escape, and begin with `prefix`.
fn ends_in_escape(text: &[u8], back: usize, prefix: &[u8]) -> bool {
    let (before, escape) = text.split_at(text.len() - back);
    let backslashes = before.iter().rev().take_while(|&&byte| byte == b'\\').count();
    backslashes % 2 == 1 && escape.to_ascii_lowercase().starts_with(prefix)
}

/// How much of a block is surely inside the string and leaves no escape open; 0 if in doubt.
/// It has no branch per byte, so that the compiler turns it into vector instructions.
fn plain_run(block: &[u8]) -> usize {
    let [first, second, ..] = *block else { return 0 };
    let triples = block.iter().zip(&block[1..]).zip(&block[2..]);
    let may_close = triples.fold(false, |found, ((&far, &near), &byte)| {
        found | ((byte == b'"') & ((near != b'\\') | (far == b'\\')))
    });
    if may_close || first == b'"' || second == b'"' && first != b'\\' {
        return 0;
    }
    block.iter().rposition(|&byte| byte != b'\\').map_or(0, |last| last + 1)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn whatever_falls_on_the_cut_or_a_boundary_the_rest_is_unchanged() {
        for unit in ["a", "漢", r"\\", r#"\""#, r#"\\\""#, r"\u00e9", r"\ud83d\ude00", r"\\u00e9\n"]
        {
            for shift in 0..13 {
                let long = "x".repeat(shift) + &unit.repeat(2 * STRING_BYTES / unit.len());
                let json = format!(r#"{{"long": "{long}", "after": ["\\", "\"]"]}}"#);
                let whole: Value = serde_json::from_str(&json).unwrap();
                let shrunk: Value =
                    serde_json::from_slice(&read_all(json.as_bytes()).unwrap()).unwrap();
                let head = shrunk["long"].as_str().unwrap().strip_suffix(CUT).unwrap();
                assert!(whole["long"].as_str().unwrap().starts_with(head), "{unit} {shift}");
                assert_eq!(shrunk["after"], whole["after"]);
            }
        }
    }
}
