//! Looks through the whole source, a little at a time so that keys are still heard.

use std::io;
use std::ops::Range;

use crate::source::Source;
use crate::window::Key;

const STEPS_AT_A_TIME: usize = 2000;
const BYTES_AT_A_TIME: u64 = 4 << 20;

/// Text to find, in any letter case.
#[derive(Debug, Clone, PartialEq)]
pub struct Needle(String);

impl Needle {
    pub fn new(text: &str) -> Option<Self> {
        (!text.is_empty()).then(|| Self(fold_case(text)))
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
    let lower = |c: char| c.to_lowercase().next().filter(|l| l.len_utf8() == c.len_utf8());
    text.chars().map(|c| lower(c).unwrap_or(c)).collect()
}

pub enum Progress {
    Found(Key),
    NotFound,
    Searching,
}

/// One pass round the source, from an entry back to the same entry.
pub struct Scan {
    pub forwards: bool,
    origin: Key,
    position: u64,
    wrapped: bool,
    covered: u64,
}

impl Scan {
    /// Starts with the entry at `origin` going forwards, and with the one before it going back.
    pub fn new(origin: Key, forwards: bool) -> Self {
        Self { forwards, origin, position: origin.0, wrapped: false, covered: 0 }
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
        for _ in 0..STEPS_AT_A_TIME {
            // Either way the origin's own step comes first, as it can hold several entries.
            let step = if self.forwards || (self.covered == 0 && !self.wrapped) {
                source.after(self.position, size)?
            } else {
                source.before(self.position)?
            };
            let Some(mut step) = step else {
                if std::mem::replace(&mut self.wrapped, true) {
                    return Ok(Progress::NotFound);
                }
                self.position = if self.forwards { 0 } else { size };
                continue;
            };
            self.position = if self.forwards { step.to } else { step.from };
            self.covered += step.to - step.from;
            let mut found = step.entries.iter_mut().enumerate().filter_map(|(index, entry)| {
                let key = (step.from, index);
                let due = self.wrapped || (key >= self.origin) == self.forwards;
                (due && entry.body.texts().iter().any(|text| needle.find(text).is_some()))
                    .then_some(key)
            });
            if let Some(key) = if self.forwards { found.next() } else { found.next_back() } {
                return Ok(Progress::Found(key));
            }
            if self.wrapped && step.from == self.origin.0 {
                return Ok(Progress::NotFound);
            }
            if self.covered >= pause_at {
                break;
            }
        }
        Ok(Progress::Searching)
    }
}
