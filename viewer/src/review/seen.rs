//! Which hunks have been looked at: those of which each changed line has stayed on the screen for a
//! moment.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use subagents_core::Time;

/// A held key passes over a hunk in less.
pub const GLANCE: Duration = Duration::from_millis(300);

/// A changed line, or the head of a hunk that has no lines.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sight {
    pub mark: u64,
    /// Which of the hunk's `count` changes this is.
    pub nth: usize,
    pub count: usize,
}

#[derive(Default)]
pub struct Seen {
    marks: HashSet<u64>,
    /// The lines that were looked at, of hunks that have more.
    begun: HashMap<u64, HashSet<usize>>,
    /// What is on the screen and not yet seen, and since when.
    in_view: HashMap<Sight, Time>,
}

impl Seen {
    pub fn of(marks: Vec<u64>) -> Self {
        Self { marks: HashSet::from_iter(marks), ..Self::default() }
    }

    pub fn has(&self, mark: u64) -> bool {
        self.marks.contains(&mark)
    }

    /// Whether time alone would make something seen.
    pub fn is_waiting(&self) -> bool {
        !self.in_view.is_empty()
    }

    /// Counts what has been on the screen until now. Returns the marks of the hunks that this ends.
    pub fn take_stock(&mut self, now: Time) -> Vec<u64> {
        let mut ended = Vec::new();
        for (sight, _) in self.in_view.extract_if(|_, since| now.since(*since) >= GLANCE) {
            let lines = self.begun.entry(sight.mark).or_default();
            lines.insert(sight.nth);
            if lines.len() == sight.count {
                self.begun.remove(&sight.mark);
                self.marks.insert(sight.mark);
                ended.push(sight.mark);
            }
        }
        ended
    }

    pub fn look_at(&mut self, sights: Vec<Sight>, now: Time) {
        let is_new = |sight: &Sight| {
            !self.has(sight.mark)
                && self.begun.get(&sight.mark).is_none_or(|lines| !lines.contains(&sight.nth))
        };
        let since = |sight| (sight, self.in_view.get(&sight).copied().unwrap_or(now));
        self.in_view = sights.into_iter().filter(is_new).map(since).collect();
    }
}
