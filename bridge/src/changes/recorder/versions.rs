//! Adds each new version of a file to its chain, with the calls that may have made it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::event::Unwatched;
use subagents_core::limits;
use subagents_history::{By, STEP_ROOM, StoredStep};

use super::Recorder;
use super::calls::Call;
use super::change::{Change, Suspect};
use super::checkout::Checkout;
use super::store::{Known, State};
use super::traces::Trace;
use crate::changes::disk::{self, Found, Sighting, Stamp};
use crate::changes::paths::to_text;

/// The most that one call's unnamed changes may put in the history.
const BYTES_PER_CALL: usize = 64 << 20;

pub struct Reading {
    pub path: PathBuf,
    pub sighting: Sighting,
    pub trace: Trace,
}

/// A reading, on its way to being a change.
pub struct Observed {
    pub path: PathBuf,
    pub trace: Trace,
    pub after: Found,
    pub state: State,
    stamp: Option<Stamp>,
    pub suspects: Vec<Suspect>,
    /// Whether the change goes into the history.
    pub is_wanted: bool,
    /// Known only for a change that is wanted.
    pub before: Option<Found>,
    pub is_rough: bool,
    pub from: Option<PathBuf>,
}

impl Recorder {
    pub(super) fn record(&mut self, readings: Vec<Reading>) -> Result<()> {
        let mut all = Vec::new();
        for reading in readings {
            all.push(self.observe(reading)?);
        }
        self.find_befores(&mut all)?;
        self.pair_renames(&mut all)?;
        let by_git = self.made_by_git(&all);
        self.start_chains(&all, &by_git)?;

        for observed in all {
            let is_git = by_git.contains(&observed.path);
            self.paths_read.insert(to_text(&observed.path));
            self.add_to_chain(observed, is_git)?;
        }

        let is_flood = |call: &&Call| {
            call.unwatched.is_none()
                && (call.files_changed > limits::CHANGED_FILES
                    || call.bytes_changed > BYTES_PER_CALL)
        };
        let flooded: Vec<_> =
            self.calls.iter().filter(is_flood).flat_map(|call| call.roots.clone()).collect();
        for root in flooded {
            self.give_up(&root, Unwatched::TooManyChanges);
        }
        Ok(())
    }

    fn observe(&mut self, Reading { path, sighting, trace }: Reading) -> Result<Observed> {
        let Sighting { found: after, stamp } = sighting;
        let state = State::of(&after);
        let mut suspects = self.suspects(&path, &trace, stamp);
        let mut is_nobodys = trace.is_initial && suspects.is_empty();

        // An undo records its own writes. What came after it starts from what it wrote.
        if let Some(rewrite) = self.undoing.get(&path) {
            if [&rewrite.old, &rewrite.new].into_iter().any(|version| State::from(version) == state)
            {
                suspects.clear();
                is_nobodys = true;
            } else {
                let known = Known {
                    state: (&rewrite.new).into(),
                    stamp: None,
                    last_event: 0,
                    unnamed_changes: 0,
                };
                self.store.known.insert(path.clone(), known);
                self.undoing.remove(&path);
            }
        }

        let is_same = self.store.known.get(&path).is_some_and(|known| match state {
            State::Unread(_) => known.stamp == stamp,
            _ => known.state == state,
        });
        let is_wanted = !is_same
            && !is_nobodys
            && (!suspects.is_empty() || self.store.history().has_chain(&to_text(&path))?);
        Ok(Observed {
            path,
            trace,
            after,
            state,
            stamp,
            suspects,
            is_wanted,
            before: None,
            is_rough: false,
            from: None,
        })
    }

    /// The calls that were running when the file was written, and could have written it.
    fn suspects(&self, path: &Path, trace: &Trace, stamp: Option<Stamp>) -> Vec<Suspect> {
        let checkout = self.checkouts.holding(path);
        let quiet_until = checkout.map_or(0, |checkout| checkout.quiet_until);
        let time = if trace.is_timed {
            stamp
                .map(|stamp| stamp.changed_at)
                .or_else(|| disk::changed_at(path))
                .filter(|time| *time >= quiet_until)
        } else {
            None
        };
        let was_running = |call: &&Call| {
            trace.calls.contains(&call.id) || time.is_some_and(|time| call.was_running_at(time))
        };
        let could_write = |call: &&Call| {
            call.names(path)
                || !call.is_edit()
                    && checkout.is_some_and(|checkout| works_in(call, checkout, path))
        };
        self.calls.unsettled().filter(was_running).filter(could_write).map(Suspect::of).collect()
    }

    /// Takes a file that went and a new file with the same text for one file. A call that names either
    /// says itself whether it was a rename.
    fn pair_renames(&mut self, all: &mut [Observed]) -> Result<()> {
        let is_unnamed =
            |observed: &Observed| !self.calls_of(observed).any(|call| call.names(&observed.path));
        let mut gone: HashMap<&[u8], usize> = HashMap::new();
        for (index, observed) in all.iter().enumerate().filter(|(_, observed)| is_unnamed(observed))
        {
            if let (Some(Found::File(before)), Found::Absent) = (&observed.before, &observed.after)
                && !before.bytes.is_empty()
            {
                gone.insert(&before.bytes, index);
            }
        }
        let mut pairs = Vec::new();
        for (index, observed) in all.iter().enumerate().filter(|(_, observed)| is_unnamed(observed))
        {
            pairs.extend(gone.remove(observed.after.bytes()).map(|source| (source, index)));
        }

        for &(_, target) in &pairs {
            all[target].is_wanted = true;
        }
        self.find_befores(all)?;
        for (source, target) in pairs {
            if all[target].before == Some(Found::Absent) {
                all[target].before = all[source].before.take();
                all[target].from = Some(all[source].path.clone());
                all[source].is_wanted = false;
            }
        }
        Ok(())
    }

    pub(super) fn calls_of<'a>(&'a self, observed: &'a Observed) -> impl Iterator<Item = &'a Call> {
        observed.suspects.iter().filter_map(|suspect| self.calls.get(suspect.id))
    }

    fn add_to_chain(&mut self, observed: Observed, is_git: bool) -> Result<()> {
        let Observed { path, trace, after, state, before, from, .. } = &observed;
        let is_named = self.calls_of(&observed).any(|call| call.names(path));
        let is_empty = from.is_none()
            && before
                .as_ref()
                .is_none_or(|before| before == after && !matches!(after, Found::Unread(_)));
        let chained = from.as_ref().unwrap_or(path);
        // Git has the texts of its own changes, so they matter only to a chain that has begun.
        let is_stored =
            !is_empty && (!is_git || self.store.history().has_chain(&to_text(chained))?);
        let counts_as_write = is_named && !is_git && trace.writes.is_some_and(|writes| writes > 0);

        if is_stored || counts_as_write && is_empty {
            let mut change = self.change_of(&observed, is_empty)?;
            if is_git {
                change.suspects.clear();
            }
            if is_stored && let Some(before) = before {
                let has_git = is_git || change.is_partly_git;
                change.discarders = self.suspect_discard(&observed, change.position, has_git);
                let step = change.to_step();
                let step = if is_git { StoredStep { by: By::Git, ..step } } else { step };
                self.store.save(&step, before, after)?;
            }
            if !is_named {
                self.count_against_suspects(&change, after);
            }
            if !change.suspects.is_empty() {
                self.changes.insert(change.position, change);
            }
        }

        if is_named && !is_empty && *after == Found::Absent {
            for suspect in &observed.suspects {
                if let Some(call) = self.calls.get_mut(suspect.id) {
                    call.files_gone.insert(path.clone());
                }
            }
        }

        let is_in_history = is_stored && !matches!(before, Some(Found::Unread(_)));
        let earlier = self.store.known.remove(path);
        if !is_in_history && earlier.as_ref().is_none_or(|known| known.state != *state) {
            self.store.shelve(state, after.bytes());
        }
        let known = Known {
            state: state.clone(),
            stamp: observed.stamp,
            last_event: trace.last.max(earlier.as_ref().map_or(0, |known| known.last_event)),
            unnamed_changes: earlier.map_or(0, |known| known.unnamed_changes)
                + u32::from(!is_named && trace.last > 0),
        };
        self.store.known.insert(observed.path, known);
        Ok(())
    }

    fn change_of(&mut self, observed: &Observed, is_empty: bool) -> Result<Change> {
        let Observed { path, trace, after, before, from, .. } = observed;
        let at = self.system.now();
        let last_pending =
            self.changes.keys().next_back().map_or(0, |position| position + STEP_ROOM);
        let position = self.store.history().next_position(at)?.max(last_pending);
        let is_partly_git = match trace.writes {
            Some(writes) => trace.has_event_by_git && writes > 1,
            None => trace.has_event_by_git || self.calls_of(observed).any(Call::moves_git),
        };
        Ok(Change {
            position,
            room: STEP_ROOM,
            at,
            written_at: observed.stamp.map(|stamp| stamp.changed_at),
            root: self.root_of(observed),
            file: disk::describe(path, from.as_deref(), before.as_ref().unwrap_or(after), after),
            is_empty,
            writes: trace.writes,
            is_partly_git,
            is_rough: observed.is_rough,
            discarders: Vec::new(),
            suspects: observed.suspects.clone(),
        })
    }

    /// The file's own checkout, or else that of a call which names it.
    pub(super) fn root_of(&self, observed: &Observed) -> PathBuf {
        let holding = self.checkouts.holding(&observed.path).map(|checkout| &checkout.root);
        let of_calls = || self.calls_of(observed).flat_map(|call| &call.roots);
        let around = of_calls().filter(|root| observed.path.starts_with(root)).max();
        let root = holding.into_iter().chain(around).max().or_else(|| of_calls().next());
        root.cloned().unwrap_or_default()
    }

    fn count_against_suspects(&mut self, change: &Change, after: &Found) {
        for suspect in &change.suspects {
            if let Some(call) = self.calls.get_mut(suspect.id) {
                call.files_changed += 1;
                call.bytes_changed += after.bytes().len();
            }
        }
    }
}

fn works_in(call: &Call, checkout: &Checkout, path: &Path) -> bool {
    let is_inside = |root: &PathBuf| checkout.repository.is_none() && path.starts_with(root);
    call.roots.iter().any(|root| *root == checkout.root || is_inside(root))
}
