//! The reader's place in the document: following, scrolling, selecting and finding.

use crate::document::{Document, TRAILER};
use crate::render::rows::{self, Row};
use crate::search::{Needle, Progress, Scan};
use crate::window::Key;

/// Past this much unread, a follower jumps to the tail instead of reading up to it.
const CATCH_UP_LIMIT: u64 = 256 << 10;
/// How many blocks Tab looks through for one that folds.
const SELECT_REACH: usize = 200;

/// A block, and a row of it.
pub type Place = (Key, usize);

pub struct Reader {
    pub document: Document,
    pub height: usize,
    /// The first row on screen, or none while following the end.
    top: Option<Place>,
    pub selected: Option<Key>,
    /// The row of the current match.
    pub found: Option<Place>,
    /// The entry that the last scan found, which may be a result inside its call's block.
    found_entry: Option<Key>,
    pub scan: Option<Scan>,
}

impl Reader {
    pub fn new(document: Document) -> Self {
        let (top, selected, found, found_entry, scan) = Default::default();
        Self { document, height: 0, top, selected, found, found_entry, scan }
    }

    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    pub fn percent(&self) -> u64 {
        let size = self.document.window.size.max(1);
        self.top.map_or(size, |(key, _)| key.0.min(size)) * 100 / size
    }

    /// Takes in a change of the source. `rewritten` means that earlier entries may differ too.
    pub fn refresh(&mut self, rewritten: bool) {
        if !self.document.window.measure() {
            (self.selected, self.found, self.found_entry, self.scan) = Default::default();
            self.follow();
        } else if rewritten {
            self.document.reload(self.top.map(|(key, _)| key.0).filter(|&at| at != TRAILER.0));
        }
    }

    pub fn follow(&mut self) {
        self.top = None;
        self.document.reload(None);
    }

    pub fn go_to_start(&mut self) {
        self.document.reload(Some(0));
        self.top = Some((self.document.at_or_after((0, 0)), 0));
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
        let (mut key, mut skip) = self.top();
        let mut visible = Vec::new();
        while visible.len() <= self.height {
            let rows = self.document.rows(key);
            let placed = rows.iter().enumerate().map(|(index, row)| ((key, index), row.clone()));
            visible.extend(placed.skip(std::mem::take(&mut skip)).take(self.height + 1));
            let Some(next) = self.document.after(key) else { break };
            key = next;
        }
        if visible.len() <= self.height && self.top.take().is_some() {
            return self.visible();
        }
        visible.truncate(self.height);
        visible
    }

    fn top(&mut self) -> Place {
        if let Some((key, row)) = self.top {
            let key = self.document.at_or_after(key);
            return (key, row.min(self.document.rows(key).len().saturating_sub(1)));
        }
        if self.document.window.unread() > CATCH_UP_LIMIT && !self.document.window.reaches_end() {
            self.document.reload(None);
        }
        while self.document.window.extend_forwards() {}
        let end = (TRAILER, self.document.rows(TRAILER).len());
        self.up(end, self.height)
    }

    fn up(&mut self, (mut key, mut row): Place, count: usize) -> Place {
        while row < count {
            let Some(above) = self.document.before(key) else { break };
            (key, row) = (above, row + self.document.rows(above).len());
        }
        (key, row.saturating_sub(count))
    }

    fn down(&mut self, (mut key, row): Place, count: usize) -> Place {
        let mut row = row + count;
        loop {
            let length = self.document.rows(key).len();
            match self.document.after(key).filter(|_| row >= length) {
                Some(below) => (key, row) = (below, row - length),
                None => return (key, row),
            }
        }
    }

    fn reveal(&mut self, place: Place) {
        if !self.visible().iter().any(|(shown, _)| *shown == place) {
            self.top = Some(self.up(place, self.height / 3));
        }
    }

    /// Opens or folds a block, which stays where it is on screen.
    pub fn toggle(&mut self, key: Key) {
        if self.document.folds(key) {
            let (top, row) = self.top();
            self.top = Some((top, if top == key { row.min(1) } else { row }));
            self.selected = Some(key);
            self.document.toggle(key);
        }
    }

    /// The selected block if it is on screen, else the last there that folds.
    pub fn fold_in_view(&mut self) -> Option<Key> {
        let keys: Vec<Key> = self.visible().iter().map(|((key, _), _)| *key).collect();
        let selected = self.selected.filter(|key| keys.contains(key));
        selected.or_else(|| keys.into_iter().rfind(|key| self.document.folds(*key)))
    }

    pub fn select_next(&mut self, forwards: bool) {
        let in_view = self.fold_in_view();
        if in_view.is_some() && in_view != self.selected {
            self.selected = in_view;
            return;
        }
        let mut key = in_view.unwrap_or_else(|| self.top().0);
        for _ in 0..SELECT_REACH {
            let next = if forwards { self.document.after(key) } else { self.document.before(key) };
            let Some(next) = next else { return };
            key = next;
            if self.document.folds(key) {
                self.selected = Some(key);
                let title = self.document.rows(key).iter().position(|row| row.width() > 0);
                return self.reveal((key, title.unwrap_or(0)));
            }
        }
    }

    pub fn needle(&self) -> Option<&Needle> {
        self.document.window.needle.as_ref()
    }

    pub fn set_needle(&mut self, needle: Option<Needle>) {
        self.document.window.needle = needle;
        (self.found, self.found_entry, self.scan) = Default::default();
    }

    /// Moves to the next matching row of this block, or starts a scan for another block.
    pub fn find_next(&mut self, forwards: bool) {
        let current = self.found.filter(|at| self.visible().iter().any(|(shown, _)| shown == at));
        if let Some((key, row)) = current {
            let mut rows = self.matching_rows(key).into_iter();
            let next = if forwards { rows.find(|&r| r > row) } else { rows.rfind(|&r| r < row) };
            if let Some(next) = next {
                return self.show_match((key, next));
            }
        }
        let origin = match current.and(self.found_entry) {
            Some((position, index)) => (position, index + usize::from(forwards)),
            None => self.top().0,
        };
        self.found = current;
        self.scan = Some(Scan::new(origin.min((self.document.window.size, 0)), forwards));
    }

    /// Does a little of the scan. False once it has ended with no match.
    pub fn advance_scan(&mut self) -> bool {
        let window = &mut self.document.window;
        let (Some(mut scan), Some(needle)) = (self.scan.take(), &window.needle) else {
            return true;
        };
        let progress = scan.advance(&mut window.source, window.size, needle);
        match window.checked(progress) {
            Some(Progress::Searching) => self.scan = Some(scan),
            Some(Progress::Found(entry)) => self.land_on(entry, scan.forwards),
            Some(Progress::NotFound) | None => return false,
        }
        true
    }

    fn land_on(&mut self, entry: Key, forwards: bool) {
        self.document.reload(Some(entry.0));
        self.document.entry_at_or_after(entry);
        let key = self.document.owner(entry);
        let previous = self.found_entry.replace(entry);
        let onwards =
            previous.is_some_and(|previous| previous != entry && (previous < entry) == forwards);
        if onwards && self.found.is_some_and(|(block, _)| block == key) {
            // The other half of the call whose rows were just stepped through.
            self.scan = Some(Scan::new((entry.0, entry.1 + usize::from(forwards)), forwards));
        }
        if self.document.folds(key) && !self.document.is_open(key) {
            self.document.toggle(key);
        }
        let rows = self.matching_rows(key);
        let row = if forwards { rows.first() } else { rows.last() };
        let place = (key, row.copied().unwrap_or(0));
        self.found = Some(place);
        self.top = Some(self.up(place, self.height / 3));
    }

    fn show_match(&mut self, place: Place) {
        self.found = Some(place);
        self.reveal(place);
    }

    fn matching_rows(&mut self, key: Key) -> Vec<usize> {
        let rows = self.document.rows(key);
        let matches = |row: &Row| self.needle().and_then(|n| n.find(&rows::joined(&row.spans)));
        (0..rows.len()).filter(|&index| matches(&rows[index]).is_some()).collect()
    }
}
