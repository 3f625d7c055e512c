//! The reader's place in the document: following, scrolling, selecting and finding.

use crate::document::{Document, TRAILER};
use crate::render::rows::{self, Row};
use crate::search::{Direction, Needle, Progress, Scan};
use crate::window::{EntryKey, Extent};

/// Past this much unread, a follower jumps to the tail instead of reading up to it.
const CATCH_UP_LIMIT: u64 = 256 << 10;
/// How many blocks Tab looks through for a block that folds.
const SELECT_REACH: usize = 200;

/// A row of the document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub block: EntryKey,
    pub row: usize,
}

pub struct Reader {
    pub document: Document,
    pub height: usize,
    /// The first row on screen, or none while following the end.
    top: Option<Place>,
    pub selected: Option<EntryKey>,
    /// The row of the current match.
    pub found: Option<Place>,
    /// The entry that the last scan found, which may be a result inside its call's block.
    found_entry: Option<EntryKey>,
    pub scan: Option<Scan>,
}

impl Reader {
    pub fn new(document: Document) -> Self {
        Self {
            document,
            height: 0,
            top: None,
            selected: None,
            found: None,
            found_entry: None,
            scan: None,
        }
    }

    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub fn percent(&self) -> u64 {
        let size = self.document.window.size.max(1);
        self.top.map_or(size, |top| top.block.position.min(size)) * 100 / size
    }

    /// Takes in whatever was appended to the source.
    pub fn take_in_growth(&mut self) {
        if self.document.window.measure() == Extent::Shrunk {
            self.start_over();
        }
    }

    /// Takes in a source whose earlier entries may differ too.
    pub fn take_in_rewrite(&mut self) {
        if self.document.window.measure() == Extent::Shrunk {
            return self.start_over();
        }
        let top_entry = self.top.map(|top| top.block).filter(|block| *block != TRAILER);
        self.document.reload(top_entry.map(|entry| entry.position));
    }

    fn start_over(&mut self) {
        self.selected = None;
        self.forget_matches();
        self.follow();
    }

    pub fn follow(&mut self) {
        self.top = None;
        self.document.reload(None);
    }

    pub fn go_to_start(&mut self) {
        self.document.reload(Some(0));
        self.top = Some(Place { block: self.document.at_or_after(EntryKey::first_at(0)), row: 0 });
    }

    pub fn scroll(&mut self, rows: isize) {
        let top = self.top();
        let count = rows.unsigned_abs();
        self.top = Some(if rows < 0 { self.up(top, count) } else { self.down(top, count) });
        // Asking at once keeps a burst of keys from running past the end.
        self.visible();
    }

    /// The rows on screen. Reaching the end starts following again.
    pub fn visible(&mut self) -> Vec<(Place, Row)> {
        let Place { mut block, row: mut first_row } = self.top();
        let mut visible = Vec::new();
        // One row more than fits shows whether the screen reaches the end.
        while visible.len() <= self.height {
            let rows = self.document.rows(block);
            for (row, text) in rows.iter().enumerate().skip(first_row).take(self.height + 1) {
                visible.push((Place { block, row }, text.clone()));
            }
            let Some(next) = self.document.after(block) else { break };
            block = next;
            first_row = 0;
        }
        if visible.len() <= self.height && self.top.take().is_some() {
            return self.visible();
        }
        visible.truncate(self.height);
        visible
    }

    fn top(&mut self) -> Place {
        if let Some(top) = self.top {
            let block = self.document.at_or_after(top.block);
            let last_row = self.document.rows(block).len().saturating_sub(1);
            return Place { block, row: top.row.min(last_row) };
        }
        if self.document.window.unread() > CATCH_UP_LIMIT && !self.document.window.reaches_end() {
            self.document.reload(None);
        }
        while self.document.window.extend_forwards() {}
        let end = Place { block: TRAILER, row: self.document.rows(TRAILER).len() };
        self.up(end, self.height)
    }

    /// The place `count` rows above `from`, or else the first row.
    fn up(&mut self, from: Place, count: usize) -> Place {
        let Place { mut block, mut row } = from;
        while row < count {
            let Some(above) = self.document.before(block) else { break };
            block = above;
            row += self.document.rows(above).len();
        }
        Place { block, row: row.saturating_sub(count) }
    }

    /// The place `count` rows below `from`, which may lie past the end of the last block.
    fn down(&mut self, from: Place, count: usize) -> Place {
        let mut block = from.block;
        let mut row = from.row + count;
        loop {
            let length = self.document.rows(block).len();
            match self.document.after(block) {
                Some(below) if row >= length => {
                    block = below;
                    row -= length;
                }
                _ => return Place { block, row },
            }
        }
    }

    fn is_visible(&mut self, place: Place) -> bool {
        self.visible().iter().any(|(shown, _)| *shown == place)
    }

    fn reveal(&mut self, place: Place) {
        if !self.is_visible(place) {
            self.scroll_to(place);
        }
    }

    /// Puts a row a third of the way down the screen.
    fn scroll_to(&mut self, place: Place) {
        self.top = Some(self.up(place, self.height / 3));
    }

    /// Opens or folds a block, which stays where it is on screen.
    pub fn toggle(&mut self, block: EntryKey) {
        if !self.document.folds(block) {
            return;
        }
        let mut top = self.top();
        if top.block == block {
            // Only the block's title, and a blank row above it, are sure to be left.
            top.row = top.row.min(1);
        }
        self.top = Some(top);
        self.selected = Some(block);
        self.document.toggle(block);
    }

    /// The selected block if it is on screen, or else the last block on screen that folds.
    pub fn fold_in_view(&mut self) -> Option<EntryKey> {
        let blocks: Vec<EntryKey> = self.visible().iter().map(|(place, _)| place.block).collect();
        let selected = self.selected.filter(|block| blocks.contains(block));
        selected.or_else(|| blocks.into_iter().rfind(|block| self.document.folds(*block)))
    }

    pub fn select_next(&mut self, direction: Direction) {
        let in_view = self.fold_in_view();
        if in_view.is_some() && in_view != self.selected {
            self.selected = in_view;
            return;
        }
        let mut block = in_view.unwrap_or_else(|| self.top().block);
        for _ in 0..SELECT_REACH {
            let next = match direction {
                Direction::Forwards => self.document.after(block),
                Direction::Backwards => self.document.before(block),
            };
            let Some(next) = next else { return };
            block = next;
            if self.document.folds(block) {
                self.selected = Some(block);
                let title = self.document.rows(block).iter().position(|row| row.width() > 0);
                return self.reveal(Place { block, row: title.unwrap_or(0) });
            }
        }
    }

    pub fn needle(&self) -> Option<&Needle> {
        self.document.window.needle.as_ref()
    }

    pub fn set_needle(&mut self, needle: Option<Needle>) {
        self.document.window.needle = needle;
        self.forget_matches();
    }

    fn forget_matches(&mut self) {
        self.found = None;
        self.found_entry = None;
        self.scan = None;
    }

    /// Moves to the next matching row of this block, or starts a scan for another block.
    pub fn find_next(&mut self, direction: Direction) {
        let current = self.found.filter(|place| self.is_visible(*place));
        if let Some(Place { block, row }) = current {
            let mut rows = self.matching_rows(block).into_iter();
            let next = match direction {
                Direction::Forwards => rows.find(|&other| other > row),
                Direction::Backwards => rows.rfind(|&other| other < row),
            };
            if let Some(row) = next {
                return self.show_match(Place { block, row });
            }
        }

        let origin = match current.and(self.found_entry) {
            Some(entry) => origin_beyond(entry, direction),
            None => self.top().block,
        };
        let end = EntryKey::first_at(self.document.window.size);
        self.found = current;
        self.scan = Some(Scan::new(origin.min(end), direction));
    }

    /// Does a little of the scan. Returns false once the scan has ended with no match.
    pub fn advance_scan(&mut self) -> bool {
        let window = &mut self.document.window;
        let Some(mut scan) = self.scan.take() else { return true };
        let Some(needle) = &window.needle else { return true };
        let progress = scan.advance(&mut window.source, window.size, needle);
        match window.checked(progress) {
            Some(Progress::Searching) => self.scan = Some(scan),
            Some(Progress::Found(entry)) => self.land_on(entry, scan.direction),
            Some(Progress::NotFound) | None => return false,
        }
        true
    }

    fn land_on(&mut self, entry: EntryKey, direction: Direction) {
        self.document.reload(Some(entry.position));
        self.document.entry_at_or_after(entry);
        let block = self.document.block_of(entry);

        let previous = self.found_entry.replace(entry);
        let has_moved_on = previous.is_some_and(|previous| match direction {
            Direction::Forwards => entry > previous,
            Direction::Backwards => entry < previous,
        });
        if has_moved_on && self.found.is_some_and(|found| found.block == block) {
            // This is the other half of the call whose rows were just stepped through.
            self.scan = Some(Scan::new(origin_beyond(entry, direction), direction));
        }

        if self.document.folds(block) && !self.document.is_open(block) {
            self.document.toggle(block);
        }
        let row = direction.first(self.matching_rows(block).into_iter()).unwrap_or(0);
        let place = Place { block, row };
        self.found = Some(place);
        self.scroll_to(place);
    }

    fn show_match(&mut self, place: Place) {
        self.found = Some(place);
        self.reveal(place);
    }

    fn matching_rows(&mut self, block: EntryKey) -> Vec<usize> {
        let rows = self.document.rows(block);
        let Some(needle) = self.needle() else { return Vec::new() };
        (0..rows.len())
            .filter(|&index| needle.find(&rows::joined(&rows[index].spans)).is_some())
            .collect()
    }
}

/// The origin of a scan that starts with the neighbour of `entry`.
fn origin_beyond(entry: EntryKey, direction: Direction) -> EntryKey {
    match direction {
        Direction::Forwards => entry.next(),
        Direction::Backwards => entry,
    }
}
