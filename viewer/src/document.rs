//! The window's entries as blocks of rows: a call with its result, folded or open.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use subagents_core::time::Time;
use subagents_core::transcript::{Body, Entry};

use crate::host::Header;
use crate::render::entry::{self, Progress, Shape};
use crate::render::rows::{Row, piece};
use crate::render::trailer;
use crate::theme::{FAINT, Marks};
use crate::window::{EntryKey, Window};

/// The block after the last entry.
pub const TRAILER: EntryKey = EntryKey::first_at(u64::MAX);
/// How many entries apart a call and its result are still shown as one.
const PAIRING_REACH: usize = 64;
const MOST_CACHED: usize = 200;

pub struct Document {
    pub window: Window,
    pub header: Header,
    pub columns: usize,
    pub now: Time,
    marks: &'static Marks,
    all_open: bool,
    /// Blocks that differ from `all_open`.
    toggled: HashSet<EntryKey>,
    cache: HashMap<EntryKey, (Shape, Rc<[Row]>)>,
}

impl Document {
    pub fn new(window: Window, header: Header, marks: &'static Marks) -> Self {
        Self {
            window,
            header,
            columns: 0,
            now: Time(0),
            marks,
            all_open: false,
            toggled: HashSet::new(),
            cache: HashMap::new(),
        }
    }

    /// Reads the source afresh from `position`, or from its tail.
    pub fn reload(&mut self, position: Option<u64>) {
        self.cache.clear();
        match position {
            Some(position) => self.window.move_to(position),
            None => self.window.move_to_tail(),
        }
    }

    /// The first block at or after `key`.
    pub fn at_or_after(&mut self, mut key: EntryKey) -> EntryKey {
        loop {
            let Some(found) = self.entry_at_or_after(key) else { return TRAILER };
            if self.block_of(found) == found {
                return found;
            }
            key = found.next();
        }
    }

    pub fn after(&mut self, key: EntryKey) -> Option<EntryKey> {
        if key == TRAILER { None } else { Some(self.at_or_after(key.next())) }
    }

    pub fn before(&mut self, mut key: EntryKey) -> Option<EntryKey> {
        loop {
            if self.index(key) == 0 && !self.window.extend_backwards() {
                return None;
            }
            key = self.window.items[self.index(key).checked_sub(1)?].key;
            if self.block_of(key) == key {
                return Some(key);
            }
        }
    }

    pub fn entry_at_or_after(&mut self, key: EntryKey) -> Option<EntryKey> {
        while self.index(key) == self.window.items.len() && self.window.extend_forwards() {}
        self.window.items.get(self.index(key)).map(|item| item.key)
    }

    /// The block that shows an entry: for a result, the block of its call.
    pub fn block_of(&mut self, key: EntryKey) -> EntryKey {
        let Some(Body::ToolResult { id, .. }) = self.body(key) else { return key };
        let id = id.clone();
        for distance in 1..=PAIRING_REACH {
            if self.index(key) < distance && !self.window.extend_backwards() {
                break;
            }
            let Some(index) = self.index(key).checked_sub(distance) else { break };
            match &self.window.items[index].entry.body {
                Body::ToolCall { id: call, .. } if *call == id => {
                    return self.window.items[index].key;
                }
                Body::ToolResult { id: other, .. } if *other == id => break,
                _ => {}
            }
        }
        key
    }

    pub fn folds(&self, key: EntryKey) -> bool {
        self.body(key).is_some_and(entry::folds)
    }

    pub fn is_open(&self, key: EntryKey) -> bool {
        self.all_open != self.toggled.contains(&key)
    }

    pub fn toggle(&mut self, key: EntryKey) {
        if !self.toggled.remove(&key) {
            self.toggled.insert(key);
        }
    }

    pub fn toggle_all(&mut self) {
        self.all_open = !self.all_open;
        self.toggled.clear();
    }

    /// A block's rows, with a blank row first unless the block continues a run of calls.
    pub fn rows(&mut self, key: EntryKey) -> Rc<[Row]> {
        if key == TRAILER {
            return self.trailer().into();
        }
        let spaced = self.before(key).is_some_and(|above| !(self.folds(above) && self.folds(key)));
        let result = self.result_of(key);
        let Some(entry) = self.entry(key) else { return Rc::default() };
        let progress = if result.is_some() { Progress::Answered } else { self.progress(entry) };
        let shape = Shape { columns: self.columns, open: self.is_open(key), progress };
        if let Some((_, rows)) = self.cache.get(&key).filter(|(cached, _)| *cached == shape) {
            return rows.clone();
        }
        let own = entry::render(entry, result.and_then(|key| self.entry(key)), shape, self.marks);
        let gap = spaced.then(Row::default);
        let rows: Rc<[Row]> = gap.into_iter().chain(own).collect();
        if self.cache.len() >= MOST_CACHED {
            self.cache.clear();
        }
        self.cache.insert(key, (shape, rows.clone()));
        rows
    }

    fn result_of(&mut self, key: EntryKey) -> Option<EntryKey> {
        let Body::ToolCall { id, .. } = self.body(key)? else { return None };
        let id = id.clone();
        let mut next = key;
        for _ in 0..PAIRING_REACH {
            next = self.entry_at_or_after(next.next())?;
            match self.body(next)? {
                Body::ToolResult { id: answered, .. } if *answered == id => return Some(next),
                Body::ToolCall { id: other, .. } if *other == id => break,
                _ => {}
            }
        }
        None
    }

    /// The progress of a call with no result in reach. Only events can say that it is running.
    fn progress(&self, entry: &Entry) -> Progress {
        let Body::ToolCall { id, .. } = &entry.body else { return Progress::Unknown };
        if self.header.ended.is_none() {
            return match self.header.running_tools.iter().find(|tool| tool.id == *id) {
                Some(tool) => Progress::of(tool, self.now),
                None => Progress::Unknown,
            };
        }
        if self.window.reaches_end() && !self.has_result(id) {
            Progress::NeverAnswered
        } else {
            Progress::Unknown
        }
    }

    fn has_call(&self, call_id: &str) -> bool {
        self.bodies().any(|body| matches!(body, Body::ToolCall { id, .. } if id == call_id))
    }

    fn has_result(&self, call_id: &str) -> bool {
        self.bodies().any(|body| matches!(body, Body::ToolResult { id, .. } if id == call_id))
    }

    fn trailer(&mut self) -> Vec<Row> {
        let last = self.before(TRAILER);
        let mut rows = Vec::new();
        for tool in &self.header.running_tools {
            if !self.has_call(&tool.id) {
                rows.push(trailer::running_tool(tool, self.now, self.columns, self.marks));
            }
        }
        match last {
            None if rows.is_empty() => {
                let so_far = if self.header.ended.is_some() { "" } else { " yet" };
                rows.push(piece(format!("Nothing has been recorded{so_far}."), FAINT).into());
            }
            Some(last) if !rows.is_empty() && !self.folds(last) => rows.insert(0, Row::default()),
            _ => {}
        }
        rows.extend(trailer::sections(&self.header, self.columns, self.marks));
        rows
    }

    fn index(&self, key: EntryKey) -> usize {
        self.window.items.partition_point(|item| item.key < key)
    }

    fn entry(&self, key: EntryKey) -> Option<&Entry> {
        let item = self.window.items.get(self.index(key))?;
        (item.key == key).then_some(&item.entry)
    }

    fn body(&self, key: EntryKey) -> Option<&Body> {
        self.entry(key).map(|entry| &entry.body)
    }

    fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.window.items.iter().map(|item| &item.entry.body)
    }
}
