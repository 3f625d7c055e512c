//! Which of the changes during a shell command are its own. It must write that path, and nobody else
//! can have made that version.

use anyhow::Result;
use subagents_core::event::{EditKind, FileEdit, Untouched};

use super::Recorder;
use super::calls::{Call, Outcome};
use super::change::Change;
use super::evidence::{self, Evidence};
use super::moves::{self, ByPath};
use super::settle::Credit;
use super::store::Store;
use crate::changes::commands::{How, Write};
use crate::changes::disk::{self, Found};
use crate::changes::spool::note::Action;

/// In so many nanoseconds, nobody has been asked for permission and no slow test has run.
pub const BRIEF: i64 = 2_000_000_000;

/// One command, and one file that it names.
struct Question<'a, 'c> {
    call: &'a Call,
    writes: Vec<&'a Write>,
    /// The other commands that name the file, and ran during these changes.
    rivals: Vec<&'a Call>,
    changes: &'a [&'c Change],
}

impl Recorder {
    pub(super) fn credit_command(&mut self, call: &Call) -> Result<Credit> {
        let mut seen = ByPath::new();
        for change in self.changes.values().filter(|change| change.has_suspect(call.id)) {
            let is_open = call.names(change.path()) && !call.files_credited.contains(change.path());
            if is_open && change.file.from.is_none() {
                seen.entry(change.path()).or_default().push(change);
            }
        }

        let mut credit = Credit::default();
        let mut own = ByPath::new();
        for (path, changes) in &seen {
            let is_rival = |other: &&Call| {
                other.names(path) && changes.iter().any(|change| change.has_suspect(other.id))
            };
            let rivals: Vec<_> = self.calls.iter().filter(is_rival).collect();
            let may_clear_up = rivals.iter().any(|rival| !rival.is_settled);
            let writes = call.writes_to(path).collect();
            let found = Question { call, writes, rivals, changes }.own_changes(&mut self.store)?;
            credit.may_gain |= found.is_empty() && may_clear_up;
            own.insert(path, found);
        }
        moves::keep_whole(call, &seen, &mut own);

        for (path, changes) in own {
            credit.taken.extend(changes.iter().map(|change| change.position));
            let only_appends = evidence::only_appends(&Vec::from_iter(call.writes_to(path)));
            let real: Vec<_> = changes.into_iter().filter(|change| !change.is_empty).collect();
            for run in real.chunk_by(|one, next| continues(one, next)) {
                credit.add_run(&mut self.store, run, only_appends)?;
            }
        }
        credit.join_renames(&mut self.store, call)?;
        Ok(credit)
    }
}

impl<'c> Question<'_, 'c> {
    fn own_changes(&self, store: &mut Store) -> Result<Vec<&'c Change>> {
        let Some(end) = &self.call.end else { return Ok(Vec::new()) };
        let real: Vec<_> = self.changes.iter().copied().filter(|change| !change.is_empty).collect();
        // The version before a rough change may have had somebody's uncommitted work in it.
        let is_mixed = |change: &&Change| {
            change.is_partly_git || change.is_rough && change.file.kind == EditKind::Modified
        };
        let has_succeeded = end.outcome == Outcome::Succeeded;
        if !self.call.may_be_credited()
            || real.iter().any(is_mixed)
            || self.may_be_anothers_removal(&real, has_succeeded)
        {
            return Ok(Vec::new());
        }

        let is_brief = end.ended_at - self.call.started_at < BRIEF;
        let (evidence, fits) = self.weigh_all(&real, has_succeeded && is_brief, store)?;
        let (sure, most) = self.expected_writes();
        let is_script = self.writes.iter().any(|write| write.how == How::Script);
        let is_all_own = match self.changes.iter().map(|change| change.writes).sum::<Option<u32>>()
        {
            // It surely wrote the file, and no other write was seen.
            Some(seen) if (1..=sure).contains(&seen) => {
                // A script that failed may have stopped before its write.
                let has_written = has_succeeded || !is_script && evidence == Evidence::Weak;
                fits || evidence == Evidence::Strong || evidence != Evidence::Against && has_written
            }
            Some(seen) if seen <= most => fits,
            Some(_) => return self.among_others(most.max(1), store),
            None => {
                let is_plain_output = evidence == Evidence::Silent && sure > 0 && !is_script;
                fits || is_plain_output && has_succeeded && is_brief && self.rivals.is_empty()
            }
        };
        Ok(if is_all_own { self.changes.to_vec() } else { Vec::new() })
    }

    /// A command fails if somebody else has removed its file first.
    fn may_be_anothers_removal(&self, real: &[&Change], has_succeeded: bool) -> bool {
        let is_removal = |change: &&Change| change.file.kind == EditKind::Deleted;
        let removals = real.iter().copied().filter(is_removal).count();
        real.last().is_some_and(is_removal) && (!has_succeeded || removals > self.own_removals())
    }

    fn own_removals(&self) -> usize {
        self.writes.iter().filter(|write| write.how == How::Remove).count()
    }

    /// How many times the command surely wrote the file, and how many times at most.
    fn expected_writes(&self) -> (u32, u32) {
        let text_writes = || self.writes.iter().filter(|write| write.replaces_text());
        // Its write may have found no file.
        let was_missing =
            self.own_removals() == 0 && self.call.files_gone.contains(self.changes[0].path());
        let sure = text_writes().filter(|write| write.is_sure && !was_missing).count();
        (sure as u32, text_writes().count() as u32)
    }

    /// The weakest evidence for any of the changes, and whether that alone makes them the command's.
    fn weigh_all(
        &self,
        real: &[&Change],
        trusts_weak: bool,
        store: &mut Store,
    ) -> Result<(Evidence, bool)> {
        let mut evidence = Evidence::Strong;
        let mut has_rival = false;
        for run in real.chunk_by(|one, next| continues(one, next)) {
            evidence = evidence.min(weigh(self.call, run, store)?);
            has_rival |= self.fits_a_rival(run, store)?;
        }
        let is_enough = match evidence {
            Evidence::Strong => true,
            Evidence::Weak => trusts_weak,
            Evidence::Silent => {
                real.first().is_some_and(|first| first.file.kind == EditKind::Created)
            }
            Evidence::Against => false,
        };
        Ok((evidence, is_enough && !has_rival))
    }

    /// Others wrote the file too. If each write was read by itself, the command's words can show
    /// which versions are its own.
    fn among_others(&self, expected: u32, store: &mut Store) -> Result<Vec<&'c Change>> {
        // Removing a file that came during the call is no change, whoever made the file.
        let kinds = [self.changes.first(), self.changes.last()].map(|end| Some(end?.file.kind));
        if kinds == [Some(EditKind::Created), Some(EditKind::Deleted)] {
            return Ok(Vec::new());
        }

        let mut own = Vec::new();
        for change in self.changes {
            if change.is_empty || change.is_blurred() {
                return Ok(Vec::new());
            }
            match weigh(self.call, &[change], store)? {
                Evidence::Strong if !self.fits_a_rival(&[change], store)? => own.push(*change),
                Evidence::Strong | Evidence::Weak => return Ok(Vec::new()),
                Evidence::Silent | Evidence::Against => {}
            }
        }
        Ok(if own.len() == expected as usize { own } else { Vec::new() })
    }

    fn fits_a_rival(&self, run: &[&Change], store: &mut Store) -> Result<bool> {
        for rival in self.rivals.iter().filter(|rival| !rival.is_edit()) {
            if weigh(rival, run, store)? == Evidence::Strong {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn continues(one: &Change, next: &Change) -> bool {
    one.file.has_versions() && next.file.has_versions() && one.file.after == next.file.before
}

fn weigh(call: &Call, run: &[&Change], store: &mut Store) -> Result<Evidence> {
    let Action::Command { line, .. } = &call.action else { return Ok(Evidence::Silent) };
    let mut writes: Vec<_> = call.writes_to(run[0].path()).collect();
    if !is_timely_for_formatter(call, &writes, run) {
        writes.retain(|write| write.how != How::Format);
    }
    let (before, after) = store.ends_of(&run[0].file, &run[run.len() - 1].file)?;
    Ok(evidence::weigh(line, &writes, run[0].path(), &before, &after))
}

/// A formatter may find nothing to do, and a person may re-indent the file while the tests run. So
/// a formatter accounts only for a write near its call's start or end, or near the call's other write.
fn is_timely_for_formatter(call: &Call, writes: &[&Write], run: &[&Change]) -> bool {
    let (Some(last), Some(end)) = (run[run.len() - 1].written_at, &call.end) else { return true };
    let has_other_write = writes.iter().any(|write| write.is_sure && write.replaces_text());
    let other_write = if has_other_write { run[0].written_at } else { None };
    let moments = [Some(call.started_at), Some(end.ended_at), other_write];
    moments.into_iter().flatten().any(|moment| (last - moment).abs() < BRIEF)
}

impl Credit {
    /// Adds one edit for changes that follow on from each other.
    fn add_run(&mut self, store: &mut Store, run: &[&Change], only_appends: bool) -> Result<()> {
        let first = run[0];
        let (before, after) = store.ends_of(&first.file, &run[run.len() - 1].file)?;
        if before == after && !matches!(before, Found::Unread(_)) {
            return Ok(());
        }
        let untouched = only_appends.then_some(Untouched { head: before.bytes().len(), tail: 0 });
        let file = disk::describe(first.path(), None, &before, &after);
        self.files.push((
            first.root.clone(),
            FileEdit { position: Some(first.position), untouched, ..file },
        ));
        Ok(())
    }
}
