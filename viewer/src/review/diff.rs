//! The diff of the selected entry as a sequence of items, and the cursor in it.

use std::collections::HashMap;
use std::ops::Range;

use super::hunks::Sign;
use super::list::Part;
use crate::render::rows::Piece;
use crate::search::Direction;

/// A hunk, by its indexes among the entry's parts and within its part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct HunkId {
    pub part: usize,
    pub hunk: usize,
}

/// What takes one row, or several if it wraps.
#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    /// Who the author is.
    Card,
    /// The path of the part with this index.
    Path(usize),
    Head(HunkId),
    /// With an index into the hunk's lines.
    Line(HunkId, usize),
}

#[derive(Default)]
pub struct Diff {
    pub items: Vec<Item>,
    /// Always on a head or a line, if there is any.
    pub cursor: usize,
    /// The first item in view.
    pub top: usize,
    /// What the next drawing must bring into view.
    pub wanted: Option<Range<usize>>,
    /// The items that the last drawing showed whole.
    pub in_view: Range<usize>,
    /// Each hunk's lines. They are kept because colouring is slow.
    pub colored: HashMap<HunkId, Vec<Vec<Piece>>>,
}

/// Where the cursor is, in a form that outlasts an update.
pub struct Place {
    mark: Option<u64>,
    /// From the hunk's head.
    offset: usize,
    cursor: usize,
    top: usize,
}

impl Item {
    pub fn hunk(self) -> Option<HunkId> {
        match self {
            Self::Head(id) | Self::Line(id, _) => Some(id),
            Self::Card | Self::Path(_) => None,
        }
    }
}

impl Diff {
    /// An author's diff begins with its card, and names each file.
    pub fn of(parts: &[Part], is_of_author: bool) -> Self {
        let mut items = Vec::from_iter(is_of_author.then_some(Item::Card));
        for (part, Part { hunks, .. }) in parts.iter().enumerate() {
            items.extend(is_of_author.then_some(Item::Path(part)));
            for (hunk, lines) in hunks.iter().map(|hunk| hunk.lines.len()).enumerate() {
                let id = HunkId { part, hunk };
                items.push(Item::Head(id));
                items.extend((0..lines).map(|line| Item::Line(id, line)));
            }
        }
        let mut diff = Self { items, ..Self::default() };
        diff.cursor = diff.first_change(parts, 0).unwrap_or(0);
        diff
    }

    pub fn hunk(&self) -> Option<HunkId> {
        self.items.get(self.cursor)?.hunk()
    }

    /// The items of the cursor's hunk.
    fn hunk_items(&self) -> Range<usize> {
        let hunk = self.hunk();
        let is_outside = |item: &Item| item.hunk() != hunk;
        let before = self.items.iter().take(self.cursor).rposition(is_outside);
        let after = self.items.iter().skip(self.cursor).position(is_outside);
        before.map_or(0, |at| at + 1)..after.map_or(self.items.len(), |at| self.cursor + at)
    }

    /// The first changed line from this item on, or the head of a hunk that has no lines.
    fn first_change(&self, parts: &[Part], from: usize) -> Option<usize> {
        (from..self.items.len()).find(|index| match self.items[*index] {
            Item::Head(id) => parts[id.part].hunks[id.hunk].lines.is_empty(),
            Item::Line(id, line) => parts[id.part].hunks[id.hunk].lines[line].sign != Sign::Same,
            Item::Card | Item::Path(_) => false,
        })
    }

    /// Puts the cursor on this item, or on the nearest that can have it.
    pub fn point_at(&mut self, index: usize) {
        let index = index.min(self.items.len());
        let can_have_it = |index: &usize| self.items[*index].hunk().is_some();
        let after = (index..self.items.len()).find(can_have_it);
        let before = (0..self.items.len().min(index + 1)).rfind(can_have_it);
        let nearest = if index < self.cursor { before.or(after) } else { after.or(before) };
        self.cursor = nearest.unwrap_or(0);
    }

    pub fn move_cursor(&mut self, by: isize) {
        let goal = self.cursor.saturating_add_signed(by);
        self.point_at(goal);
        // Above the first hunk there may be more to read.
        let start = if self.cursor > goal && by < 0 { 0 } else { self.cursor };
        self.wanted = Some(start..self.cursor + 1);
    }

    pub fn show_hunk(&mut self) {
        self.wanted = Some(self.hunk_items());
    }

    /// Goes to the next hunk, or the one before. Returns false if there is none.
    pub fn step(&mut self, parts: &[Part], direction: Direction) -> bool {
        let own = self.hunk_items();
        let head_before =
            self.items[..own.start].iter().rposition(|item| matches!(item, Item::Head(_)));
        let from = if direction == Direction::Forwards { Some(own.end) } else { head_before };
        let Some(change) = from.and_then(|from| self.first_change(parts, from)) else {
            return false;
        };
        self.cursor = change;
        self.show_hunk();
        true
    }

    pub fn go_to_last_hunk(&mut self, parts: &[Part]) {
        self.point_at(usize::MAX);
        self.cursor = self.first_change(parts, self.hunk_items().start).unwrap_or(self.cursor);
        self.show_hunk();
    }

    pub fn scroll(&mut self, by: isize) {
        self.top = self.top.saturating_add_signed(by).min(self.items.len().saturating_sub(1));
    }

    /// A key must never act on a hunk that was scrolled away.
    pub fn keep_cursor_in_view(&mut self) {
        let mut in_view = self.in_view.clone().filter(|index| self.items[*index].hunk().is_some());
        if self.cursor < self.in_view.start {
            self.cursor = in_view.next().unwrap_or(self.cursor);
        } else if self.cursor >= self.in_view.end {
            self.cursor = in_view.next_back().unwrap_or(self.cursor);
        }
    }

    pub fn place(&self, parts: &[Part]) -> Place {
        Place {
            mark: self.hunk().map(|id| parts[id.part].hunks[id.hunk].mark),
            offset: self.cursor - self.hunk_items().start,
            cursor: self.cursor,
            top: self.top,
        }
    }

    /// Returns to the same hunk, or else to the one that has taken its place.
    pub fn go_back_to(&mut self, place: &Place, parts: &[Part]) {
        let is_its_head = |index: &usize| {
            matches!(self.items[*index],
                Item::Head(id) if Some(parts[id.part].hunks[id.hunk].mark) == place.mark)
        };
        let old_head = place.cursor - place.offset;
        let heads = (0..self.items.len()).filter(is_its_head);
        if let Some(head) = heads.min_by_key(|head| head.abs_diff(old_head)) {
            self.cursor = head;
            self.cursor = (head + place.offset).min(self.hunk_items().end - 1);
            self.top = if place.top == 0 { 0 } else { (place.top + head).saturating_sub(old_head) };
        } else {
            self.point_at(old_head);
            self.cursor = self.first_change(parts, self.hunk_items().start).unwrap_or(self.cursor);
            self.top = place.top.min(self.hunk_items().start);
        }
    }
}
