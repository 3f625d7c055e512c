//! Looks through the whole source, a little at a time so that keys are still heard.

use std::io;
use std::ops::Range;

use crate::source::{Chunk, Source};
use crate::window::EntryKey;

const CHUNKS_AT_A_TIME: usize = 2000;
const BYTES_AT_A_TIME: u64 = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forwards,
    Backwards,
}

impl Direction {
    /// The item that is met first when going this way.
    pub fn first<T>(self, mut items: impl DoubleEndedIterator<Item = T>) -> Option<T> {
        match self {
            Self::Forwards => items.next(),
            Self::Backwards => items.next_back(),
        }
    }
}

/// Text to find, in any letter case.
#[derive(Debug, Clone, PartialEq)]
pub struct Needle(String);

impl Needle {
    pub fn new(text: &str) -> Option<Self> {
        if text.is_empty() { None } else { Some(Self(fold_case(text))) }
    }

    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        fold_case(text).find(&self.0).map(|at| at..at + self.0.len())
    }

    pub fn find_all(&self, text: &str) -> Vec<Range<usize>> {
        fold_case(text).match_indices(&self.0).map(|(at, _)| at..at + self.0.len()).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Lower case in which every character keeps its offset.
fn fold_case(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().map(lower_if_same_length).collect()
}

fn lower_if_same_length(character: char) -> char {
    match character.to_lowercase().next() {
        Some(lower) if lower.len_utf8() == character.len_utf8() => lower,
        _ => character,
    }
}

pub enum Progress {
    Found(EntryKey),
    NotFound,
    Searching,
}

/// One pass round the source, from an entry back to the same entry.
pub struct Scan {
    pub direction: Direction,
    origin: EntryKey,
    position: u64,
    /// The scan has reached one end of the source, and gone on from the other.
    wrapped: bool,
    /// How much of the source has been searched.
    covered: u64,
}

impl Scan {
    /// Going forwards, a scan starts with the entry at `origin`. Going back, it starts just before.
    pub fn new(origin: EntryKey, direction: Direction) -> Self {
        Self { direction, origin, position: origin.position, wrapped: false, covered: 0 }
    }

    pub fn percent(&self, size: u64) -> u64 {
        (self.covered * 100 / size.max(1)).min(99)
    }

    pub fn advance(
        &mut self,
        source: &mut Source,
        size: u64,
        needle: &Needle,
    ) -> io::Result<Progress> {
        let pause_at = self.covered + BYTES_AT_A_TIME;
        for _ in 0..CHUNKS_AT_A_TIME {
            let Some(mut chunk) = self.read_next(source, size)? else {
                if self.wrapped {
                    return Ok(Progress::NotFound);
                }
                self.wrapped = true;
                self.position = match self.direction {
                    Direction::Forwards => 0,
                    Direction::Backwards => size,
                };
                continue;
            };
            self.position = match self.direction {
                Direction::Forwards => chunk.to,
                Direction::Backwards => chunk.from,
            };
            self.covered += chunk.to - chunk.from;

            if let Some(key) = self.first_match(&mut chunk, needle) {
                return Ok(Progress::Found(key));
            }
            if self.wrapped && chunk.from == self.origin.position {
                return Ok(Progress::NotFound);
            }
            if self.covered >= pause_at {
                break;
            }
        }
        Ok(Progress::Searching)
    }

    fn read_next(&self, source: &mut Source, size: u64) -> io::Result<Option<Chunk>> {
        // Either way the origin's own chunk comes first, as it can hold several entries.
        let is_at_origin = self.covered == 0 && !self.wrapped;
        if self.direction == Direction::Forwards || is_at_origin {
            source.after(self.position, size)
        } else {
            source.before(self.position)
        }
    }

    fn first_match(&self, chunk: &mut Chunk, needle: &Needle) -> Option<EntryKey> {
        let position = chunk.from;
        let matches = chunk.entries.iter_mut().enumerate().filter_map(|(index, entry)| {
            let key = EntryKey { position, index };
            if !self.has_reached(key) {
                return None;
            }
            let texts = entry.body.texts();
            texts.iter().any(|text| needle.find(text).is_some()).then_some(key)
        });
        self.direction.first(matches)
    }

    /// The entries behind the origin have their turn only once the scan has come round.
    fn has_reached(&self, key: EntryKey) -> bool {
        match self.direction {
            _ if self.wrapped => true,
            Direction::Forwards => key >= self.origin,
            Direction::Backwards => key < self.origin,
        }
    }
}
