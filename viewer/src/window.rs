//! The stretch of the source that is in memory. It slides, so its size is bounded.

use std::collections::VecDeque;
use std::io;

use subagents_core::transcript::Entry;

use crate::search::Needle;
use crate::source::{Source, Step};

const MOST_ITEMS: usize = 600;
/// How much of any one text is kept.
const LONGEST_TEXT: usize = 128 << 10;
const AROUND_A_MATCH: usize = 1 << 10;

/// An entry's place: its step's position, and its index in that step.
pub type Key = (u64, usize);

pub struct Item {
    pub key: Key,
    pub entry: Entry,
}

pub struct Window {
    pub source: Source,
    pub size: u64,
    pub items: VecDeque<Item>,
    start: u64,
    end: u64,
    /// Nothing complete follows `end`.
    exhausted: bool,
    /// The search that a shortened text must still show a match of.
    pub needle: Option<Needle>,
    pub error: Option<String>,
}

impl Window {
    pub fn at_tail(source: Source) -> Self {
        let mut window = Self {
            source,
            size: 0,
            items: VecDeque::new(),
            start: 0,
            end: 0,
            exhausted: false,
            needle: None,
            error: None,
        };
        window.measure();
        window.move_to_tail();
        window
    }

    /// Takes note of the source's size. False if it shrank, which voids every position.
    pub fn measure(&mut self) -> bool {
        self.error = None;
        let size = self.source.size();
        let size = self.checked(size).unwrap_or(self.size);
        self.exhausted = false;
        size >= std::mem::replace(&mut self.size, size)
    }

    pub fn move_to(&mut self, position: u64) {
        self.items.clear();
        (self.start, self.end, self.exhausted) = (position, position, false);
    }

    pub fn move_to_tail(&mut self) {
        let last_step = self.source.start_of(self.size);
        let position = self.checked(last_step).unwrap_or(self.size);
        self.move_to(position);
        while self.extend_forwards() {}
    }

    pub fn reaches_end(&self) -> bool {
        self.exhausted || self.end >= self.size
    }

    pub fn unread(&self) -> u64 {
        self.size.saturating_sub(self.end)
    }

    /// Loads the next step that has entries. False if there is none.
    pub fn extend_forwards(&mut self) -> bool {
        while !self.reaches_end() {
            let step = self.source.after(self.end, self.size);
            let Some(step) = self.checked(step).flatten() else { break };
            self.end = step.to;
            if !step.entries.is_empty() {
                let items = self.items_of(step);
                self.items.extend(items);
                while self.items.len() > MOST_ITEMS && self.drop_first_step() {}
                return true;
            }
        }
        self.exhausted = true;
        false
    }

    pub fn extend_backwards(&mut self) -> bool {
        loop {
            let step = self.source.before(self.start);
            let Some(step) = self.checked(step).flatten() else { return false };
            self.start = step.from;
            if !step.entries.is_empty() {
                self.items_of(step).into_iter().rev().for_each(|item| self.items.push_front(item));
                while self.items.len() > MOST_ITEMS && self.drop_last_step() {}
                return true;
            }
        }
    }

    fn drop_first_step(&mut self) -> bool {
        let first = self.items[0].key.0;
        let Some(kept) = self.items.iter().position(|item| item.key.0 > first) else {
            return false;
        };
        self.items.drain(..kept);
        self.start = self.items[0].key.0;
        true
    }

    fn drop_last_step(&mut self) -> bool {
        let last = self.items[self.items.len() - 1].key.0;
        let kept = self.items.partition_point(|item| item.key.0 < last);
        if kept > 0 {
            self.items.truncate(kept);
            (self.end, self.exhausted) = (last, false);
        }
        kept > 0
    }

    fn items_of(&self, step: Step) -> Vec<Item> {
        let item = |(index, mut entry): (usize, Entry)| {
            entry.body.texts().into_iter().for_each(|text| shorten(text, self.needle.as_ref()));
            Item { key: (step.from, index), entry }
        };
        step.entries.into_iter().enumerate().map(item).collect()
    }

    pub fn checked<T>(&mut self, result: io::Result<T>) -> Option<T> {
        result
            .map_err(|error| self.error = Some(format!("Cannot read the transcript: {error}")))
            .ok()
    }
}

/// Keeps the start, the end, and the surroundings of the first match between them.
fn shorten(text: &mut String, needle: Option<&Needle>) {
    if text.len() <= LONGEST_TEXT {
        return;
    }
    let (head, rest) = text.split_at(text.floor_char_boundary(LONGEST_TEXT / 2));
    let (middle, tail) = rest.split_at(rest.floor_char_boundary(rest.len() - LONGEST_TEXT / 4));
    let found = needle.and_then(|needle| needle.find(middle)).map_or(String::new(), |found| {
        let from = middle.floor_char_boundary(found.start.saturating_sub(AROUND_A_MATCH));
        let to = middle.floor_char_boundary(found.end + AROUND_A_MATCH);
        format!(", but for this match]\n{}\n[end of the match", &middle[from..to])
    });
    *text = format!("{head}\n[{} kB left out{found}]\n{tail}", middle.len() >> 10);
}
