//! The calls that are running, and those whose changes are not settled yet.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use subagents_core::Time;
use subagents_core::event::Unwatched;
use subagents_harness::edits::Claim;

use super::feed::Number;
use super::store::State;
use crate::changes::commands::Write;
use crate::changes::discarded::Suspicion;
use crate::changes::spool::note::{Action, CallKey, CallStart, Caller};

/// A call that nobody has owned by then belongs to an agent that does not report.
const UNOWNED_FOR: Duration = Duration::from_secs(10 * 60);
const KEYS_REMEMBERED: usize = 1024;

pub type CallId = u64;

pub struct Call {
    pub id: CallId,
    pub key: CallKey,
    /// None until an extension says whose call it is.
    pub caller: Option<Caller>,
    pub action: Action,
    /// The checkouts that it works in. The first holds its working folder.
    pub roots: Vec<PathBuf>,
    /// In nanoseconds, by the file system's clock.
    pub started_at: i64,
    pub opened: Instant,
    pub end: Option<End>,
    /// Its event is written. It stays while another call's end may still show what it changed.
    pub is_settled: bool,
    /// It stands for a process that a settled call left running.
    pub is_background: bool,
    pub unwatched: Option<Unwatched>,
    /// An edit tool's files as they were at its start.
    pub before: HashMap<PathBuf, State>,
    /// The files that it names, and that anybody removed while it ran.
    pub files_gone: HashSet<PathBuf>,
    /// Its writes to these files are accounted for.
    pub files_credited: HashSet<PathBuf>,
    /// The changes by which it may have thrown work away.
    pub discards: Vec<Suspicion>,
    pub files_changed: usize,
    pub bytes_changed: usize,
}

pub struct End {
    pub number: Number,
    pub at: Time,
    /// In nanoseconds, by the file system's clock.
    pub ended_at: i64,
    pub outcome: Outcome,
    pub claims: Vec<Claim>,
    pub is_partial: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Succeeded,
    Failed,
    /// It was denied or cut short, or it is not known which agent made it. It is credited nothing.
    Doubtful,
}

#[derive(Default)]
pub struct Calls {
    all: BTreeMap<CallId, Call>,
    last_id: CallId,
    /// Callers that were told before their calls' starts.
    pub early_callers: HashMap<CallKey, Caller>,
    /// Edits that have ended, and may yet be told of again.
    ended_edits: VecDeque<CallKey>,
}

impl Call {
    pub fn is_running(&self) -> bool {
        self.end.is_none()
    }

    /// The note up to which files must be read before this call can be settled.
    pub fn awaits(&self) -> Option<Number> {
        if self.is_settled { None } else { self.end.as_ref().map(|end| end.number) }
    }

    pub fn was_running_at(&self, time: i64) -> bool {
        self.started_at <= time && self.end.as_ref().is_none_or(|end| time <= end.ended_at)
    }

    pub fn may_be_credited(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.outcome != Outcome::Doubtful)
    }

    /// What its command says that it writes.
    pub fn writes(&self) -> &[Write] {
        match &self.action {
            Action::Command { effects, .. } => &effects.writes,
            _ => &[],
        }
    }

    pub fn writes_to<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Write> {
        self.writes().iter().filter(move |write| write.covers(path))
    }

    /// Whether it names the file, or a folder above it.
    pub fn names(&self, path: &Path) -> bool {
        self.names_exactly(path) || self.writes_to(path).next().is_some()
    }

    pub fn names_exactly(&self, path: &Path) -> bool {
        match &self.action {
            Action::Edit { paths, .. } => paths.iter().any(|named| named == path),
            _ => self.writes_to(path).any(|write| write.path == path),
        }
    }

    pub fn is_edit(&self) -> bool {
        matches!(self.action, Action::Edit { .. })
    }

    pub fn moves_git(&self) -> bool {
        matches!(&self.action, Action::Command { effects, .. } if effects.moves_git)
    }

    pub fn miss(&mut self, why: Unwatched) {
        // An edit tool's own files are copied by its hooks.
        if !self.is_edit() {
            self.unwatched.get_or_insert(why);
        }
    }
}

impl Calls {
    pub fn open(&mut self, start: CallStart, roots: Vec<PathBuf>, started_at: i64) -> &mut Call {
        self.all.retain(|_, call| call.caller.is_some() || call.opened.elapsed() < UNOWNED_FOR);
        self.last_id += 1;
        let CallStart { key, caller, action, .. } = start;
        self.all.entry(self.last_id).or_insert(Call {
            id: self.last_id,
            key,
            caller: caller.or_else(|| self.early_callers.remove(&key)),
            action,
            roots,
            started_at,
            opened: Instant::now(),
            end: None,
            is_settled: false,
            is_background: false,
            unwatched: None,
            before: HashMap::new(),
            files_gone: HashSet::new(),
            files_credited: HashSet::new(),
            discards: Vec::new(),
            files_changed: 0,
            bytes_changed: 0,
        })
    }

    /// The running call that a note with this key is about. An equal call that was denied is older.
    pub fn find(&mut self, key: CallKey, caller: &Caller) -> Option<&mut Call> {
        let fit = |call: &Call| match &call.caller {
            Some(own) if own.id() == caller.id() => Some(3),
            None => Some(2),
            // One harness does not always know at a call's start whose call it is.
            Some(own) if own.from == caller.from => Some(1),
            Some(_) => None,
        };
        let running = self
            .all
            .values_mut()
            .filter(|call| call.key == key && call.is_running() && !call.is_background);
        running.filter(|call| fit(call).is_some()).max_by_key(|call| fit(call))
    }

    pub fn remember_ended_edit(&mut self, key: CallKey) {
        self.ended_edits.truncate(KEYS_REMEMBERED);
        self.ended_edits.push_front(key);
    }

    pub fn is_ended_edit(&self, key: CallKey) -> bool {
        self.ended_edits.contains(&key)
    }

    pub fn get(&self, id: CallId) -> Option<&Call> {
        self.all.get(&id)
    }

    pub fn get_mut(&mut self, id: CallId) -> Option<&mut Call> {
        self.all.get_mut(&id)
    }

    pub fn remove(&mut self, id: CallId) -> Option<Call> {
        self.all.remove(&id)
    }

    pub fn put_back(&mut self, call: Call) {
        self.all.insert(call.id, call);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Call> {
        self.all.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.all.values_mut()
    }

    pub fn running(&self) -> impl Iterator<Item = &Call> {
        self.iter().filter(|call| call.is_running())
    }

    pub fn unsettled(&self) -> impl Iterator<Item = &Call> {
        self.iter().filter(|call| !call.is_settled)
    }
}
