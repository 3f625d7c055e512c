//! Takes the hooks' notes: opens and closes calls, and records the copies that come with them.

use std::fs;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use subagents_core::event::Unwatched;
use subagents_core::{AgentId, Time};
use subagents_harness::edits::{FileCall, Stage};
use subagents_history::position_of;

use super::Recorder;
use super::calls::{Call, CallId, End, Outcome};
use super::checkout::Method;
use super::feed::{Arrival, Number};
use super::traces::Trace;
use super::versions::Reading;
use crate::changes::disk::{self, Found, Sighting, Stamp};
use crate::changes::paths::to_text;
use crate::changes::reported::{Copies, EndedCall};
use crate::changes::spool;
use crate::changes::spool::note::{Action, CallEnd, CallStart, Note, Over};
use crate::changes::spool::snapshot::Snapshot;
use crate::store::Journal;
use crate::system::git;

/// A scan this long after a call's start may miss what the call changed, as by a commit.
const LATE: Duration = Duration::from_secs(10);

/// A note's place in the queue and in time, and its copies.
struct Envelope {
    number: Number,
    begun: Number,
    /// In nanoseconds, by the file system's clock.
    written_at: i64,
    copies: Vec<(PathBuf, Sighting)>,
}

impl Envelope {
    /// For a call that has no end of its own.
    fn doubtful_end(&self, at: Time) -> End {
        End {
            number: self.number,
            at,
            ended_at: self.written_at,
            outcome: Outcome::Doubtful,
            claims: Vec::new(),
            is_partial: false,
        }
    }
}

impl Recorder {
    pub(super) fn take_note(
        &mut self,
        number: Number,
        Arrival { path, begun }: Arrival,
    ) -> Result<()> {
        let (Some(stamp), Ok(bytes)) = (Stamp::at(&path), fs::read(&path)) else { return Ok(()) };
        let snapshot = Snapshot::parse(&bytes);
        if !matches!(snapshot, Ok(Snapshot { about: Note::Sync, .. })) {
            fs::remove_file(&path)?;
            self.last_note_at = Instant::now();
        }
        let Snapshot { files, about } = match snapshot {
            Ok(snapshot) => snapshot,
            Err(error) => {
                spool::count_lost(self.system, "Recorder", &error);
                return Ok(());
            }
        };

        let envelope = Envelope { number, begun, written_at: stamp.changed_at, copies: files };
        match about {
            Note::Work { agent, main, folder } => {
                self.at_work.insert(agent, main);
                self.enter(&folder);
            }
            Note::Start(start) => self.start_call(start, envelope)?,
            Note::Caller { key, caller } => match self.calls.find(key, &caller) {
                Some(call) => {
                    call.caller = Some(caller);
                    let id = call.id;
                    self.name_suspect(id)?;
                }
                None => _ = self.calls.early_callers.insert(key, caller),
            },
            Note::End(end) => self.end_call(end, envelope)?,
            Note::Over { at, agent, what } => self.end_calls_of(agent, &what, at, &envelope),
            Note::Undoing(files) => {
                self.undoing = files.into_iter().map(|file| (file.path.clone(), file)).collect();
            }
            Note::Sync => {
                self.syncs.push((number, path));
                self.scan_without_events(|_| true);
            }
        }
        Ok(())
    }

    fn scan_without_events(&mut self, is_wanted: impl Fn(&PathBuf) -> bool) {
        for checkout in self.checkouts.0.values_mut() {
            checkout.needs_scan |= checkout.method == Method::Scans && is_wanted(&checkout.root);
        }
    }

    fn start_call(&mut self, start: CallStart, mut envelope: Envelope) -> Result<()> {
        let mut roots = vec![self.enter(&start.folder)];
        self.enter_others(other_folders(&start.action), &mut roots);
        self.scan_without_events(|root| roots.contains(root));
        if let Some(caller) = &start.caller {
            self.at_work.insert(caller.id(), caller.from.id(None));
        }
        let paths: Vec<_> = envelope.copies.iter().map(|(path, _)| path.clone()).collect();
        self.take_copies(&mut envelope, None)?;

        let is_late = position_of(self.system.now() - LATE) > envelope.written_at;
        let gap_in = |root: &PathBuf| match self.checkouts.0.get(root) {
            Some(checkout) if is_late && !checkout.has_been_scanned => {
                checkout.gap().or(Some(Unwatched::Late))
            }
            Some(checkout) => checkout.gap(),
            None => Some(Unwatched::TooManyChanges),
        };
        let gap = roots.iter().find_map(gap_in);
        self.end_twin(&start, &envelope);
        let call = self.calls.open(start, roots, envelope.written_at);
        if let Some(why) = gap {
            call.miss(why);
        }
        if call.is_edit() {
            let known =
                |path: PathBuf| Some((path.clone(), self.store.known.get(&path)?.state.clone()));
            call.before = paths.into_iter().filter_map(known).collect();
        }
        Ok(())
    }

    /// An edit that is announced again was denied, or has two reporters. It must count only once.
    fn end_twin(&mut self, start: &CallStart, envelope: &Envelope) {
        let at = self.system.now();
        let Some(caller) = &start.caller else { return };
        let is_twin = |call: &&mut Call| {
            call.is_edit() && call.caller.as_ref().is_some_and(|own| own.id() == caller.id())
        };
        if let Some(twin) = self.calls.find(start.key, caller).filter(is_twin) {
            twin.end = Some(envelope.doubtful_end(at));
        }
    }

    /// The first of `roots` is that of the call's own folder.
    fn enter_others(&mut self, folders: Vec<PathBuf>, roots: &mut Vec<PathBuf>) {
        for folder in folders {
            // A home folder that is a repository holds the call's own folder, and is never watched.
            if !roots[0].starts_with(&folder) && !roots.contains(&folder) {
                roots.push(self.enter(&folder));
            }
        }
    }

    fn end_call(&mut self, mut end: CallEnd, mut envelope: Envelope) -> Result<()> {
        self.calls.early_callers.remove(&end.key);
        let Some(call) = self.calls.find(end.key, &end.caller) else {
            return self.record_unannounced(end, envelope);
        };
        let id = call.id;
        let mut claims = take(&mut end.claims);
        let is_edit = call.is_edit();
        if let Action::Edit { claims: announced, .. } = &mut call.action
            && claims.is_empty()
        {
            claims = take(announced);
        }
        let outcome = match (end.is_agent_unsure, end.has_failed) {
            (true, _) => Outcome::Doubtful,
            (_, true) => Outcome::Failed,
            _ => Outcome::Succeeded,
        };
        let Envelope { number, written_at: ended_at, .. } = envelope;
        call.end =
            Some(End { number, at: end.at, ended_at, outcome, claims, is_partial: end.is_partial });
        call.caller = Some(end.caller);

        // The call may have made a repository, and gone into it.
        let folders = other_folders(&call.action);
        let mut roots = call.roots.clone();
        self.enter_others(folders, &mut roots);
        if let Some(call) = self.calls.get_mut(id) {
            call.roots.clone_from(&roots);
        }

        if is_edit {
            self.calls.remember_ended_edit(end.key);
        }
        self.name_suspect(id)?;
        self.scan_without_events(|root| roots.contains(root));
        self.take_copies(&mut envelope, Some(id))
    }

    /// An edit whose start was not announced has only its claims, and the copies from its end.
    fn record_unannounced(&mut self, end: CallEnd, envelope: Envelope) -> Result<()> {
        let CallEnd { key, at, caller, claims, .. } = end;
        let Some(folder) = end.folder else { return Ok(()) };
        if claims.is_empty() || end.is_agent_unsure || self.calls.is_ended_edit(key) {
            return Ok(());
        }
        let stage = Stage::after(end.has_failed);
        let call = FileCall {
            agent: caller.agent,
            id: caller.call,
            stage,
            claims,
            partial: end.is_partial,
            ..FileCall::default()
        };
        let after = envelope.copies.into_iter().map(|(path, sighting)| (path, sighting.found));
        let copies = Copies { after: after.collect(), ..Copies::default() };

        let ended = EndedCall { at, from: caller.from, cwd: to_text(&folder), call };
        let (event, texts) = ended.to_event(&self.system.paths.home, &copies);
        self.store.history().keep_texts(&event, texts.iter().map(Vec::as_slice))?;
        Ok(Journal::new(self.system).append_and_compact(&[event])?)
    }

    fn end_calls_of(&mut self, agent: AgentId, what: &Over, at: Time, envelope: &Envelope) {
        let has_stopped = |own: AgentId, main: AgentId| match what {
            Over::Calls(_) | Over::Turn => false,
            Over::Work => own == agent,
            Over::Children => main == agent && own != agent,
            Over::Family => main == agent,
        };
        self.at_work.retain(|own, main| !has_stopped(*own, *main));
        self.calls
            .early_callers
            .retain(|_, caller| !has_stopped(caller.id(), caller.from.id(None)));

        let is_over = |call: &Call| {
            let Some(caller) = &call.caller else { return false };
            match what {
                Over::Calls(ids) => {
                    caller.id() == agent && ids.contains(&caller.call) && !call.is_background
                }
                Over::Turn => caller.id() == agent && !matches!(call.action, Action::Unannounced),
                _ => has_stopped(caller.id(), caller.from.id(None)),
            }
        };
        let over = self.calls.iter_mut().filter(|call| call.is_running() && is_over(call));
        let mut roots = Vec::new();
        for (call, at) in over.zip(at.and_moments_after()) {
            call.end = Some(envelope.doubtful_end(at));
            roots.extend(call.roots.iter().cloned());
        }
        self.scan_without_events(|root| roots.contains(root));
    }

    /// Records a hook's copies as versions, at the note's place in the queue.
    fn take_copies(&mut self, envelope: &mut Envelope, ended: Option<CallId>) -> Result<()> {
        let mut readings = Vec::new();
        let mut unsure = Vec::new();
        for (path, copy) in take(&mut envelope.copies) {
            let copy = with_text(&path, copy);
            let known = self.store.known.get(&path);
            let trace = self.traces.0.get(&path);
            // The copy may be older than such a write, so the file itself is read.
            let is_overtaken = known.is_some_and(|known| known.last_event > envelope.begun)
                || trace.is_some_and(|trace| trace.last > envelope.begun || trace.is_open());
            if is_overtaken {
                continue;
            }

            if !self.feed.sees_writes_after(&path, envelope.number)
                && Stamp::at(&path) != copy.stamp
            {
                unsure.push(path.clone());
            }
            let mut trace = self.traces.0.remove(&path).unwrap_or_else(|| {
                let mut trace = Trace::new(0);
                trace.lose_count();
                trace.is_initial = known.is_none();
                trace
            });
            if trace.is_timed {
                trace.calls.extend(ended);
            }
            readings.push(Reading { path, sighting: copy, trace });
        }
        self.record(readings)?;

        for path in unsure {
            self.traces.of(&path, 0).lose_count();
        }
        Ok(())
    }
}

/// With `content = false` a hook copies only a file's stamp. The file itself will do while it is the same.
fn with_text(path: &Path, copy: Sighting) -> Sighting {
    if !matches!(copy.found, Found::Unread(_)) {
        return copy;
    }
    Some(disk::read(path)).filter(|now| now.stamp == copy.stamp).unwrap_or(copy)
}

/// The other repositories that a call goes into or writes in.
fn other_folders(action: &Action) -> Vec<PathBuf> {
    let mut paths: Vec<&Path> = match action {
        Action::Edit { paths, .. } => paths.iter().filter_map(|path| path.parent()).collect(),
        Action::Command { effects, .. } => {
            let written = effects.writes.iter().filter_map(|write| write.path.parent());
            effects.folders.iter().map(PathBuf::as_path).chain(written).collect()
        }
        Action::Other | Action::Unannounced => Vec::new(),
    };
    paths.dedup();
    let mut roots: Vec<_> =
        paths.into_iter().filter_map(git::work_tree).map(|tree| tree.folder).collect();
    roots.sort();
    roots.dedup();
    roots
}
