//! The recorder: one process for all checkouts, alive while agents work. It records each version of
//! a file as the disk has it, and then decides from the calls that were running who made the change.
//!
//! Notes from hooks and events from the file system come through one queue, so their order is known
//! without a clock.

mod baseline;
mod calls;
mod change;
mod checkout;
mod claims;
mod commands;
mod discards;
mod events;
mod evidence;
mod feed;
mod git;
mod moves;
mod notes;
mod reading;
mod scan;
mod settle;
mod store;
mod traces;
mod versions;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use subagents_core::AgentId;

use self::calls::Calls;
use self::change::Change;
use self::checkout::Checkouts;
use self::events::FolderEvent;
use self::feed::{Feed, Item, Number};
use self::store::Store;
use self::traces::Traces;
use super::spool;
use super::spool::note::Rewrite;
use crate::config;
use crate::system::System;

/// How long the recorder stays after its last note: with a call running, with an agent at work, and
/// with neither. The first two only end a recorder whose agents were killed.
const STAY_FOR_CALL: Duration = Duration::from_secs(2 * 3600);
const STAY_FOR_AGENT: Duration = Duration::from_secs(10 * 60);
const STAY_AFTER_WORK: Duration = Duration::from_secs(30);
/// Under a flood of events, the recorder still gets to its other work.
const ITEMS_AT_ONCE: usize = 50_000;

struct Recorder {
    system: System,
    feed: Feed,
    checkouts: Checkouts,
    calls: Calls,
    /// The files that were written since they were last read.
    traces: Traces,
    /// The folders that came or went since they were last listed.
    folder_events: Vec<FolderEvent>,
    /// By position, the changes that a call may yet turn out to have made.
    changes: BTreeMap<i64, Change>,
    /// The files that were read since the warnings about them were last checked.
    paths_read: BTreeSet<String>,
    store: Store,
    /// The main agent of each agent that is at work.
    at_work: HashMap<AgentId, AgentId>,
    undoing: HashMap<PathBuf, Rewrite>,
    /// The notes of the readers that wait.
    syncs: Vec<(Number, PathBuf)>,
    last_note_at: Instant,
}

/// Records until nobody is at work, unless another process is the recorder.
pub fn run(system: System) -> Result<()> {
    // A note that came as the last recorder let go has found the lock taken, hence the second look.
    while !spool::waiting(system).is_empty()
        && let Some(_lock) = spool::become_recorder(system)?
    {
        let recorded = Recorder::new(system).and_then(Recorder::record_until_idle);
        if let Err(error) = recorded
            && spool::notes_folder(system).exists()
        {
            spool::count_lost(system, "Recorder", &error);
            return Err(error);
        }
    }
    Ok(())
}

impl Recorder {
    fn new(system: System) -> Result<Self> {
        Ok(Self {
            system,
            feed: Feed::new(system),
            checkouts: Checkouts::default(),
            calls: Calls::default(),
            traces: Traces::default(),
            folder_events: Vec::new(),
            changes: BTreeMap::new(),
            paths_read: BTreeSet::new(),
            store: Store::open(system)?,
            at_work: HashMap::new(),
            undoing: HashMap::new(),
            syncs: Vec::new(),
            last_note_at: Instant::now(),
        })
    }

    fn record_until_idle(mut self) -> Result<()> {
        // The texts that it holds were kept under the old setting, so a new recorder takes over.
        while config::keeps_content(self.system) == self.store.keeps_content() {
            self.take_items()?;
            self.follow_folders()?;
            // A file in a new folder may have been moved there, which the queue tells by now.
            self.take_items()?;
            self.scan_where_due()?;
            if self.folder_events.is_empty() {
                self.read_changed_files()?;
            }
            self.settle_ended_calls()?;
            self.end_warnings();
            self.answer_syncs();
            self.tidy_checkouts()?;

            let time_left = self.patience().saturating_sub(self.last_note_at.elapsed());
            let next_read = self.next_read_in();
            if self.feed.has_lost_its_folder() || time_left.is_zero() && next_read.is_none() {
                break;
            }
            self.feed.wait(next_read.unwrap_or(time_left));
        }
        Ok(())
    }

    fn take_items(&mut self) -> Result<()> {
        for _ in 0..ITEMS_AT_ONCE {
            match self.feed.next() {
                Some((number, Item::Note(arrival))) => self.take_note(number, arrival)?,
                Some((number, Item::File(event))) => self.take_event(number, event),
                None => break,
            }
        }
        Ok(())
    }

    fn patience(&self) -> Duration {
        if self.calls.iter().any(|call| call.is_running() && call.caller.is_some()) {
            STAY_FOR_CALL
        } else if self.at_work.is_empty() {
            STAY_AFTER_WORK
        } else {
            STAY_FOR_AGENT
        }
    }

    /// The latest note that waits for the files written before it to be read.
    fn awaited(&self) -> Option<Number> {
        let ends = self.calls.iter().filter_map(calls::Call::awaits);
        ends.chain(self.syncs.iter().map(|(number, _)| *number)).max()
    }

    /// None if there is nothing to do until the next event.
    fn next_read_in(&self) -> Option<Duration> {
        let awaited = self.awaited();
        let has_more_now = !self.folder_events.is_empty()
            || self.checkouts.iter().any(|checkout| checkout.needs_scan)
            || awaited.is_some_and(|number| self.has_read_up_to(number));
        if has_more_now { Some(Duration::ZERO) } else { self.traces.next_ready_in(awaited) }
    }

    fn has_read_up_to(&self, number: Number) -> bool {
        self.folder_events.is_empty()
            && !self.checkouts.iter().any(|checkout| checkout.needs_scan)
            && !self.traces.has_any_before(number)
    }

    fn answer_syncs(&mut self) {
        while let Some((number, note)) = self.syncs.first()
            && self.has_read_up_to(*number)
        {
            let _ = fs::remove_file(note);
            self.syncs.remove(0);
        }
    }
}
