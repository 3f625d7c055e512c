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
    let mut refill = |chunk: &mut Vec<u8>| -> io::Result<usize> {
        chunk.clear();
        input.by_ref().take(CHUNK_BYTES as u64).read_to_end(chunk)
    };
    let mut total = refill(&mut chunk)?;
    if total < CHUNK_BYTES {
        return Ok(chunk);
    }
    let mut shrinker = Shrinker::default();
    while !chunk.is_empty() {
        if total <= limits::PAYLOAD_BYTES {
            shrinker.take(&chunk);
        }
        total += refill(&mut chunk)?;
    }
    super::check_size(total)?;
    Ok(shrinker.kept)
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
    fn take(&mut self, mut rest: &[u8]) {
        while !rest.is_empty() {
            let block = &rest[..rest.len().min(BLOCK_BYTES)];
            let plain = if self.string.is_some() && !self.escaped { plain_run(block) } else { 0 };
            if plain == 0 {
                block.iter().for_each(|&byte| self.step(byte));
            } else if !self.skipping {
                self.kept.extend_from_slice(&block[..plain]);
            }
            rest = &rest[if plain == 0 { block.len() } else { plain }..];
            if let Some(start) =
                self.string.filter(|start| !self.skipping && self.kept.len() - start > STRING_BYTES)
            {
                self.cut(start);
            }
        }
    }

    fn step(&mut self, byte: u8) {
        if self.escaped {
            self.escaped = false;
        } else if byte == b'"' {
            (self.string, self.skipping) = (self.string.xor(Some(self.kept.len())), false);
        } else {
            self.escaped = byte == b'\\' && self.string.is_some();
        }
        if !self.skipping {
            self.kept.push(byte);
        }
    }

    /// Backs up to where the string can end: not inside a character, an escape or a pair of them.
    fn cut(&mut self, start: usize) {
        let ends_well = |end: &usize| {
            let tail = &self.kept[start..*end];
            let is_escape = |back: usize, with: &[u8]| {
                let before = &tail[..tail.len() - back];
                let slashes = before.iter().rev().take_while(|&&byte| byte == b'\\').count();
                slashes % 2 == 1 && tail[before.len()..].to_ascii_lowercase().starts_with(with)
            };
            let in_escape = is_escape(0, b"") || (1..=4).any(|back| is_escape(back, b"u"));
            let in_pair = [b"ud8", b"ud9", b"uda", b"udb"].iter().any(|high| is_escape(5, *high));
            !in_escape && !in_pair && self.kept[*end] & 0xc0 != 0x80
        };
        let last = self.kept.len() - 1;
        let end = (last - 16..=last).rev().find(ends_well).unwrap_or(last);
        self.kept.truncate(end);
        self.kept.extend_from_slice(CUT.as_bytes());
        self.skipping = true;
    }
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
