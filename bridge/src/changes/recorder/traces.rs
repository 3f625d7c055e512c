//! What is known of the writes to a file since it was last read, and when to read it again.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::calls::CallId;
use super::feed::Number;
use crate::system::tree_watcher::Happening;

/// An editor may save in several steps, and a temporary file is soon gone.
const QUIET: Duration = Duration::from_millis(30);
/// A file that is never quiet, or stays open, is read after this long.
const LONGEST_WAIT: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Trace {
    /// How many times the file was written or replaced. None if that may not have been seen.
    pub writes: Option<u32>,
    /// The calls that were running at any of the events.
    pub calls: BTreeSet<CallId>,
    pub has_event_by_git: bool,
    pub has_other_event: bool,
    /// No event told of a change, so only the file's own time shows which calls were running.
    pub is_timed: bool,
    /// It differed from git's version, or had none, when the watch began.
    pub is_initial: bool,
    /// A running call may have opened it before its folder was watched, and not be done with it.
    pub may_be_open: bool,
    /// How many reads were overtaken by another write.
    pub overtaken: u32,
    pub pace: Pace,
    pub first: Number,
    pub last: Number,
    first_event: Option<Happening>,
    last_event: Option<Happening>,
    is_open: bool,
    first_at: Instant,
    last_at: Instant,
}

/// How soon a file is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// A call names it, and another write may follow that is not the call's.
    AtOnce,
    WhenQuiet,
    /// It changes all the time, like a log.
    WhenAwaited,
}

#[derive(Default)]
pub struct Traces(pub HashMap<PathBuf, Trace>);

impl Trace {
    pub fn new(number: Number) -> Self {
        let now = Instant::now();
        Self {
            writes: Some(0),
            calls: BTreeSet::new(),
            has_event_by_git: false,
            has_other_event: false,
            is_timed: false,
            is_initial: false,
            may_be_open: false,
            overtaken: 0,
            pace: Pace::WhenQuiet,
            first: number,
            last: 0,
            first_event: None,
            last_event: None,
            is_open: false,
            first_at: now,
            last_at: now,
        }
    }

    pub fn note(&mut self, number: Number, what: Happening) {
        let begins_a_write = match what {
            Happening::Created | Happening::MovedIn => true,
            Happening::Written | Happening::Closed => !self.is_open,
            _ => false,
        };
        self.writes = self.writes.map(|writes| writes + u32::from(begins_a_write));
        if what != Happening::Attributes {
            self.is_open = matches!(what, Happening::Created | Happening::Written);
            self.first_event.get_or_insert(what);
            self.last_event = Some(what);
        }
        self.last = number;
        self.last_at = Instant::now();
    }

    /// For a file that may have changed with no event to tell of it.
    pub fn lose_count(&mut self) {
        self.writes = None;
        self.is_timed = true;
        self.first = 0;
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Whether it is a temporary file that is gone again, such as `sed -i` makes.
    pub fn came_and_went(&self) -> bool {
        let ends = [self.first_event, self.last_event];
        ends == [Some(Happening::Created), Some(Happening::Removed)] && !self.is_timed
    }

    /// Whether the file went, with no write before that.
    fn is_removal(&self) -> bool {
        self.last_event == Some(Happening::Removed)
            && self.writes == Some(0)
            && self.pace != Pace::WhenAwaited
    }

    /// Whether it may be one half of a rename, and is in no hurry.
    fn may_wait_for_rename(&self) -> bool {
        // A file in a new folder has had no event.
        let has_come = matches!(self.last_event, None | Some(Happening::MovedIn));
        (has_come || self.is_removal())
            && self.pace == Pace::WhenQuiet
            && self.first_at.elapsed() < LONGEST_WAIT
    }

    /// None if it is not to be read before something else happens.
    fn ready_in(&self, awaited: Option<Number>) -> Option<Duration> {
        let is_awaited = awaited.is_some_and(|number| self.first < number);
        let longest = LONGEST_WAIT.saturating_sub(self.first_at.elapsed());
        let quiet = QUIET.saturating_sub(self.last_at.elapsed()).min(longest);
        match self.last_event {
            None if self.may_be_open && !is_awaited => None,
            None => Some(Duration::ZERO),
            _ if self.is_open => is_awaited.then_some(longest),
            _ if self.pace == Pace::WhenAwaited && !is_awaited => None,
            Some(Happening::Removed) => Some(quiet),
            _ if is_awaited || self.pace == Pace::AtOnce => Some(Duration::ZERO),
            _ => Some(quiet),
        }
    }
}

impl Traces {
    pub fn of(&mut self, path: &Path, number: Number) -> &mut Trace {
        self.0.entry(path.to_owned()).or_insert_with(|| Trace::new(number))
    }

    /// What git has written is read before anybody else writes over it.
    pub fn hurry_gits(&mut self) {
        for trace in self.0.values_mut().filter(|trace| trace.has_event_by_git) {
            trace.pace = Pace::AtOnce;
        }
    }

    /// A file that was removed and one that came may be a rename, so they are read together.
    pub fn ready(&self, awaited: Option<Number>) -> Vec<PathBuf> {
        let (ready, unready): (Vec<_>, Vec<_>) = self
            .0
            .iter()
            .partition(|(_, trace)| trace.ready_in(awaited).is_some_and(|wait| wait.is_zero()));
        let has_removal = |traces: &[(_, &Trace)]| traces.iter().any(|(_, one)| one.is_removal());

        let chosen = if has_removal(&unready) {
            Vec::from_iter(ready.into_iter().filter(|(_, trace)| !trace.may_wait_for_rename()))
        } else if has_removal(&ready) {
            let early = unready.into_iter().filter(|(_, trace)| trace.may_wait_for_rename());
            ready.into_iter().chain(early).collect()
        } else {
            ready
        };
        chosen.into_iter().map(|(path, _)| path.clone()).collect()
    }

    pub fn next_ready_in(&self, awaited: Option<Number>) -> Option<Duration> {
        let soonest = self.0.values().filter_map(|trace| trace.ready_in(awaited)).min()?;
        Some(soonest.max(Duration::from_millis(2)))
    }

    pub fn has_any_before(&self, number: Number) -> bool {
        self.0.values().any(|trace| trace.first < number)
    }
}
