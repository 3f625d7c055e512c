//! The stretch of the source that is in memory. It slides, so its size is bounded.

use std::collections::VecDeque;
use std::io;

use subagents_core::transcript::Entry;

use crate::search::Needle;
use crate::source::{Chunk, Source};

const MOST_ITEMS: usize = 600;
/// How much of any one text is kept.
const LONGEST_TEXT: usize = 128 << 10;
const AROUND_A_MATCH: usize = 1 << 10;

/// Names an entry by its place in the source. Keys sort in the order of their entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryKey {
    /// Where the entry's chunk starts.
    pub position: u64,
    /// The entry's index in that chunk.
    pub index: usize,
}

impl EntryKey {
    pub const fn first_at(position: u64) -> Self {
        Self { position, index: 0 }
    }

    /// The least key after this key. It need not name an entry.
    pub fn next(self) -> Self {
        Self { index: self.index + 1, ..self }
    }
}

/// How the source's size has changed.
#[derive(PartialEq, Eq)]
pub enum Extent {
    SameOrGrown,
    /// Every position in the source is void.
    Shrunk,
}

pub struct Item {
    pub key: EntryKey,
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

    /// Takes note of the source's size.
    pub fn measure(&mut self) -> Extent {
        self.error = None;
        self.exhausted = false;
        let before = self.size;
        let measured = self.source.size();
        self.size = self.checked(measured).unwrap_or(before);
        if self.size < before { Extent::Shrunk } else { Extent::SameOrGrown }
    }

    pub fn move_to(&mut self, position: u64) {
        self.items.clear();
        self.start = position;
        self.end = position;
        self.exhausted = false;
    }

    pub fn move_to_tail(&mut self) {
        let last_chunk = self.source.start_of(self.size);
        let position = self.checked(last_chunk).unwrap_or(self.size);
        self.move_to(position);
        while self.extend_forwards() {}
    }

    pub fn reaches_end(&self) -> bool {
        self.exhausted || self.end >= self.size
    }

    pub fn unread(&self) -> u64 {
        self.size.saturating_sub(self.end)
    }

    /// Loads the next chunk that has entries. Returns false if there is none.
    pub fn extend_forwards(&mut self) -> bool {
        while !self.reaches_end() {
            let chunk = self.source.after(self.end, self.size);
            let Some(chunk) = self.checked(chunk).flatten() else { break };
            self.end = chunk.to;
            if !chunk.entries.is_empty() {
                let items = self.items_of(chunk);
                self.items.extend(items);
                while self.items.len() > MOST_ITEMS && self.drop_first_chunk() {}
                return true;
            }
        }
        self.exhausted = true;
        false
    }

    pub fn extend_backwards(&mut self) -> bool {
        loop {
            let chunk = self.source.before(self.start);
            let Some(chunk) = self.checked(chunk).flatten() else { return false };
            self.start = chunk.from;
            if !chunk.entries.is_empty() {
                for item in self.items_of(chunk).into_iter().rev() {
                    self.items.push_front(item);
                }
                while self.items.len() > MOST_ITEMS && self.drop_last_chunk() {}
                return true;
            }
        }
    }

    /// Returns false if the window holds only one chunk, which then stays.
    fn drop_first_chunk(&mut self) -> bool {
        let first = self.items[0].key.position;
        let Some(kept) = self.items.iter().position(|item| item.key.position > first) else {
            return false;
        };
        self.items.drain(..kept);
        self.start = self.items[0].key.position;
        true
    }

    fn drop_last_chunk(&mut self) -> bool {
        let last = self.items[self.items.len() - 1].key.position;
        let kept = self.items.partition_point(|item| item.key.position < last);
        if kept == 0 {
            return false;
        }
        self.items.truncate(kept);
        self.end = last;
        self.exhausted = false;
        true
    }

    fn items_of(&self, chunk: Chunk) -> Vec<Item> {
        let mut items = Vec::with_capacity(chunk.entries.len());
        for (index, mut entry) in chunk.entries.into_iter().enumerate() {
            for text in entry.body.texts() {
                shorten(text, self.needle.as_ref());
            }
            items.push(Item { key: EntryKey { position: chunk.from, index }, entry });
        }
        items
    }

    /// Keeps an error for the head of the screen to show.
    pub fn checked<T>(&mut self, result: io::Result<T>) -> Option<T> {
        if let Err(error) = &result {
            self.error = Some(format!("Cannot read the transcript: {error}"));
        }
        result.ok()
    }
}

/// Keeps the start, the end, and the surroundings of the first match between them.
fn shorten(text: &mut String, needle: Option<&Needle>) {
    if text.len() <= LONGEST_TEXT {
        return;
    }
    let (head, rest) = text.split_at(text.floor_char_boundary(LONGEST_TEXT / 2));
    let (middle, tail) = rest.split_at(rest.floor_char_boundary(rest.len() - LONGEST_TEXT / 4));
    let left_out = middle.len() >> 10;
    let mut note = format!("[{left_out} kB left out]");
    if let Some(found) = needle.and_then(|needle| needle.find(middle)) {
        let from = middle.floor_char_boundary(found.start.saturating_sub(AROUND_A_MATCH));
        let to = middle.floor_char_boundary(found.end + AROUND_A_MATCH);
        let around = &middle[from..to];
        note =
            format!("[{left_out} kB left out, but for this match]\n{around}\n[end of the match]");
    }
    *text = format!("{head}\n{note}\n{tail}");
}
