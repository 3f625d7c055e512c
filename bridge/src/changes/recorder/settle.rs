//! Settles a call that has ended. What it surely changed becomes its edit, in the journal. The rest
//! stays in the history as `maybe`, or as someone else's.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use subagents_core::event::{Edited, FileEdit, Missing};
use subagents_core::limits;

use super::Recorder;
use super::calls::{Call, CallId, Outcome};
use super::change::{Change, Suspect};
use crate::changes::disk::{Found, Stamp};
use crate::changes::paths::to_text;
use crate::changes::reported;
use crate::changes::spool::calls::open_call_path;
use crate::changes::spool::note::{Action, CallStart};
use crate::store::Journal;

/// What a call is found to have changed.
#[derive(Default)]
pub struct Credit {
    /// Each with the root of its checkout.
    pub files: Vec<(PathBuf, FileEdit)>,
    /// The texts of those files that the history does not have yet.
    pub texts: Vec<Vec<u8>>,
    /// The positions of the changes that this accounts for.
    pub taken: Vec<i64>,
    /// The parts of those changes that are not the call's, with the file before and after each.
    pub rest: Vec<(Change, Found, Found)>,
    /// The files in which an edit tool's own part could not be found.
    pub unexplained: Vec<PathBuf>,
    /// Another call has yet to end that may account for a write, and so leave the rest to this one.
    pub may_gain: bool,
}

impl Recorder {
    pub(super) fn settle_ended_calls(&mut self) -> Result<()> {
        let is_due = |call: &&Call| call.awaits().is_some_and(|number| self.has_read_up_to(number));
        let mut due: Vec<_> = self.calls.iter().filter(is_due).collect();
        if due.is_empty() {
            return Ok(());
        }
        // An edit tool says exactly what it did, and a short call has the fewest changes to tell apart.
        due.sort_by_key(|call| {
            (!call.is_edit(), call.end.as_ref().map(|end| end.ended_at - call.started_at))
        });
        for id in Vec::from_iter(due.into_iter().map(|call| call.id)) {
            self.settle(id)?;
        }
        for id in
            Vec::from_iter(self.calls.iter().filter(|call| call.is_settled).map(|call| call.id))
        {
            self.settle(id)?;
        }

        let calls = &self.calls;
        self.changes.retain(|_, change| {
            change.suspects.iter().any(|suspect| calls.get(suspect.id).is_some())
        });
        Ok(())
    }

    fn settle(&mut self, id: CallId) -> Result<()> {
        let Some(mut call) = self.calls.remove(id) else { return Ok(()) };
        let Some(end) = &call.end else { return Ok(()) };
        let credit = match &call.action {
            Action::Edit { .. } if end.outcome != Outcome::Succeeded => Credit::default(),
            Action::Edit { .. } if !self.store.keeps_content() => self.counted_by_hook(&call),
            Action::Edit { .. } => self.credit_claims(&call, &end.claims)?,
            Action::Command { .. } => self.credit_command(&call)?,
            Action::Other | Action::Unannounced => Credit::default(),
        };
        let may_gain = credit.may_gain;
        self.pay(&mut call, credit)?;
        self.warn_of_discards(&mut call);

        if !call.is_settled {
            self.forget_start(&call);
            self.follow_background(&call);
        }
        if may_gain {
            call.is_settled = true;
            self.calls.put_back(call);
        }
        Ok(())
    }

    /// With `content = false` the hook has recorded the edit, so its one write is nobody else's.
    fn counted_by_hook(&self, call: &Call) -> Credit {
        let is_only_write =
            |change: &&Change| change.has_suspect(call.id) && change.writes <= Some(1);
        let taken = self.changes.values().filter(is_only_write).map(|change| change.position);
        Credit { taken: taken.collect(), ..Credit::default() }
    }

    /// The event comes first, so that a crash loses no change.
    fn pay(&mut self, call: &mut Call, credit: Credit) -> Result<()> {
        let Credit { files, texts, taken, rest, unexplained, .. } = credit;
        let taken: Vec<_> =
            taken.iter().filter_map(|position| self.changes.remove(position)).collect();
        call.files_credited.extend(taken.iter().map(|change| change.path().to_owned()));
        for (change, ..) in &rest {
            self.changes.insert(change.position, change.clone());
        }
        let cleared = self.clear_edit_tool(call, &unexplained);
        let placed: Vec<_> = files
            .iter()
            .map(|(_, file)| file.clone())
            .filter(|file| file.position.is_some())
            .collect();
        self.write_events(call, files, &texts)?;

        for change in taken.iter().filter(|change| !change.is_empty) {
            self.store.history().remove_step(change.position)?;
        }
        for (change, before, after) in &rest {
            self.store.save(&change.to_step(), before, after)?;
        }
        for position in cleared {
            self.store_again(position)?;
        }
        if !rest.is_empty() && self.store.keeps_content() {
            self.store.history().set_heads(&placed)?;
        }
        Ok(())
    }

    /// An edit tool changes nothing but what it says. Gives the changes that it is cleared of.
    fn clear_edit_tool(&mut self, call: &Call, unexplained: &[PathBuf]) -> Vec<i64> {
        let (Action::Edit { paths, .. }, Some(end)) = (&call.action, &call.end) else {
            return Vec::new();
        };
        // A patch to several files can fail half way, and a doubtful call may have run.
        let may_have_written = match end.outcome {
            Outcome::Succeeded => false,
            Outcome::Failed => paths.len() > 1,
            Outcome::Doubtful => !end.claims.is_empty(),
        };
        let mut cleared = Vec::new();
        for change in self.changes.values_mut().filter(|change| change.has_suspect(call.id)) {
            if !may_have_written && !unexplained.iter().any(|path| path == change.path()) {
                change.suspects.retain(|suspect| suspect.id != call.id);
                cleared.push(change.position);
            }
        }
        cleared
    }

    /// A call has an event even if it changed nothing, which says that it was watched.
    fn write_events(
        &mut self,
        call: &mut Call,
        files: Vec<(PathBuf, FileEdit)>,
        texts: &[Vec<u8>],
    ) -> Result<()> {
        let (Some(caller), Some(end)) = (&call.caller, &mut call.end) else { return Ok(()) };
        let is_counted_by_hook = !self.store.keeps_content()
            && end.outcome == Outcome::Succeeded
            && matches!(call.action, Action::Edit { .. });
        let is_first = !call.is_settled && !call.is_background && !is_counted_by_hook;

        let mut by_root: BTreeMap<PathBuf, Vec<FileEdit>> = BTreeMap::new();
        for (root, file) in files {
            by_root.entry(root).or_default().push(file);
        }
        let mut all = Vec::new();
        for (root, mut files) in by_root {
            files.sort_by_key(|file| file.position);
            for files in files.chunks(limits::EDITED_FILES) {
                all.push(Edited {
                    root: to_text(&root),
                    files: files.to_vec(),
                    ..Edited::default()
                });
            }
        }
        if is_first && all.is_empty() {
            all.push(Edited { root: to_text(&call.roots[0]), ..Edited::default() });
        }
        if is_first {
            let maybe = self
                .changes
                .values()
                .filter(|change| change.has_suspect(call.id) && !change.is_empty);
            all[0].unattributed = maybe.take(limits::EDITED_FILES).map(without_texts).collect();
            all[0].partial = end.is_partial || call.unwatched.is_some();
            all[0].unwatched = call.unwatched;
        }

        let mut events = Vec::new();
        for (edited, at) in all.into_iter().zip(end.at.and_moments_after()) {
            let event =
                reported::event(at, &caller.from, caller.agent.as_deref(), &caller.call, edited);
            self.store.history().keep_texts(&event, texts.iter().map(Vec::as_slice))?;
            events.push(event);
        }
        // The time tells one edit from another.
        end.at = events.last().map_or(end.at, |event| event.at.just_after());
        Ok(Journal::new(self.system).append_and_compact(&events)?)
    }

    /// A later call with the same key has a newer file there.
    fn forget_start(&self, call: &Call) {
        let path = open_call_path(self.system, call.key);
        let is_own =
            |stamp: Stamp| call.end.as_ref().is_some_and(|end| stamp.changed_at < end.ended_at);
        if !self.calls.running().any(|other| other.key == call.key)
            && Stamp::at(&path).is_some_and(is_own)
        {
            let _ = fs::remove_file(path);
        }
    }

    /// What changes while a process that a command left behind may run is `maybe` too.
    fn follow_background(&mut self, call: &Call) {
        let (Action::Command { effects, .. }, Some(end)) = (&call.action, &call.end) else {
            return;
        };
        let is_at_work =
            call.caller.as_ref().is_some_and(|caller| self.at_work.contains_key(&caller.id()));
        if effects.is_background && end.outcome != Outcome::Doubtful && is_at_work {
            let start = CallStart {
                key: call.key,
                caller: call.caller.clone(),
                folder: PathBuf::new(),
                action: Action::Other,
            };
            self.calls.open(start, call.roots.clone(), end.ended_at).is_background = true;
        }
    }

    /// Puts a call's agent on the changes that were stored before that agent was known.
    pub(super) fn name_suspect(&mut self, id: CallId) -> Result<()> {
        let Some(named) = self.calls.get(id).map(Suspect::of) else { return Ok(()) };
        let mut renamed = Vec::new();
        for change in self.changes.values_mut() {
            let is_stale = |suspect: &&mut Suspect| suspect.id == id && suspect.call != named.call;
            if let Some(suspect) = change.suspects.iter_mut().find(is_stale) {
                suspect.clone_from(&named);
                renamed.push(change.position);
            }
        }
        renamed.into_iter().try_for_each(|position| self.store_again(position))
    }

    fn store_again(&mut self, position: i64) -> Result<()> {
        if let Some(change) = self.changes.get(&position).filter(|change| !change.is_empty) {
            self.store.history().store_step(&change.to_step(), &[])?;
        }
        Ok(())
    }
}

/// The texts may be a person's, so they stay on this machine.
fn without_texts(change: &Change) -> FileEdit {
    let mut file = FileEdit { position: Some(change.position), ..change.file.clone() };
    file.drop_texts(Missing::NotKept);
    file
}
