//! Which of the changes during a shell command are its own. It must write that path, and nobody else
//! can have made that version.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use subagents_core::event::{EditKind, FileEdit, Untouched};

use super::Recorder;
use super::calls::{Call, Outcome};
use super::change::Change;
use super::evidence::{self, Evidence};
use super::settle::Credit;
use super::store::Store;
use crate::changes::commands::{How, Write};
use crate::changes::disk::{self, Found};
use crate::changes::lines::diff;
use crate::changes::spool::note::Action;

/// In a call this short, nobody has been asked for permission and no slow test has run.
const BRIEF: Duration = Duration::from_secs(2);

/// One command, and one file that it names.
struct Question<'a> {
    call: &'a Call,
    writes: Vec<&'a Write>,
    /// The other commands that name the file, and ran during these changes.
    rivals: Vec<&'a Call>,
    changes: &'a [&'a Change],
}

impl Recorder {
    pub(super) fn credit_command(&mut self, call: &Call) -> Result<Credit> {
        let mut by_path: BTreeMap<&Path, Vec<&Change>> = BTreeMap::new();
        for change in self.changes.values().filter(|change| change.has_suspect(call.id)) {
            if change.file.from.is_none() && call.names(change.path()) {
                by_path.entry(change.path()).or_default().push(change);
            }
        }

        let mut credit = Credit::default();
        for (path, changes) in &by_path {
            let is_rival = |other: &&Call| {
                other.names(path) && changes.iter().any(|change| change.has_suspect(other.id))
            };
            let rivals: Vec<_> = self.calls.iter().filter(is_rival).collect();
            let may_clear_up = rivals.iter().any(|rival| !rival.is_settled);
            let question =
                Question { call, writes: call.writes_to(path).collect(), rivals, changes };
            let own = question.own_changes(&mut self.store)?;
            credit.may_gain |= own.is_empty() && may_clear_up;
            credit.taken.extend(own.iter().map(|change| change.position));

            let real: Vec<_> = own.into_iter().filter(|change| !change.is_empty).collect();
            for run in real.chunk_by(|one, next| continues(one, next)) {
                credit.add_run(&mut self.store, run, evidence::only_appends(&question.writes))?;
            }
        }
        credit.join_renames(&mut self.store, call)?;
        Ok(credit)
    }
}

impl<'a> Question<'a> {
    fn own_changes(&self, store: &mut Store) -> Result<Vec<&'a Change>> {
        let Some(end) = &self.call.end else { return Ok(Vec::new()) };
        let real: Vec<_> = self.changes.iter().copied().filter(|change| !change.is_empty).collect();
        // The version before a rough change may have had somebody's uncommitted work in it.
        let is_mixed = |change: &&Change| {
            change.is_partly_git || change.is_rough && change.file.kind == EditKind::Modified
        };
        if end.outcome == Outcome::Doubtful || real.iter().any(is_mixed) {
            return Ok(Vec::new());
        }

        let mut evidence = Evidence::Strong;
        let mut has_rival = false;
        for run in real.chunk_by(|one, next| continues(one, next)) {
            evidence = evidence.min(weigh(self.call, run, store)?);
            has_rival |= self.fits_a_rival(run, store)?;
        }
        let has_succeeded = end.outcome == Outcome::Succeeded;
        let is_brief = end.ended_at - self.call.started_at < BRIEF.as_nanos() as i64;
        let is_new_file = real.first().is_some_and(|first| first.file.kind == EditKind::Created);
        let fits = !has_rival
            && match evidence {
                Evidence::Strong => true,
                Evidence::Weak => has_succeeded && is_brief,
                Evidence::Silent => is_new_file,
                Evidence::Against => false,
            };

        let text_writes = || self.writes.iter().filter(|write| write.replaces_text());
        let most = text_writes().count() as u32;
        let sure = text_writes().filter(|write| write.is_sure).count() as u32;
        let is_all_own = match self.changes.iter().map(|change| change.writes).sum::<Option<u32>>()
        {
            // It surely wrote the file, and no other write was seen.
            Some(seen) if (1..=sure).contains(&seen) => {
                fits || evidence >= Evidence::Weak || evidence == Evidence::Silent && has_succeeded
            }
            Some(seen) if seen <= most => fits,
            Some(_) => return self.among_others(most.max(1), store),
            None => {
                let is_script = self.writes.iter().any(|write| write.how == How::Script);
                let is_plain_output = evidence == Evidence::Silent && sure > 0 && !is_script;
                fits || is_plain_output && has_succeeded && is_brief && self.rivals.is_empty()
            }
        };
        Ok(if is_all_own { self.changes.to_vec() } else { Vec::new() })
    }

    /// Others wrote the file too. If each write was read by itself, the command's words can show
    /// which versions are its own.
    fn among_others(&self, expected: u32, store: &mut Store) -> Result<Vec<&'a Change>> {
        // Removing a file that came during the call is no change, whoever made the file.
        let kinds = [self.changes.first(), self.changes.last()].map(|end| Some(end?.file.kind));
        if kinds == [Some(EditKind::Created), Some(EditKind::Deleted)] {
            return Ok(Vec::new());
        }

        let mut own = Vec::new();
        for change in self.changes {
            if change.is_empty || change.writes > Some(1) {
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
    let writes: Vec<_> = call.writes_to(run[0].path()).collect();
    let (before, after) = store.ends_of(&run[0].file, &run[run.len() - 1].file)?;
    // A temporary file, which came and went.
    if before == Found::Absent && after == Found::Absent {
        return Ok(Evidence::Strong);
    }
    Ok(evidence::weigh(line, &writes, &before, &after))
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

    /// Makes one rename of the removal and the new file that an `mv` is seen as.
    fn join_renames(&mut self, store: &mut Store, call: &Call) -> Result<()> {
        let mut index = 0;
        while let Some((root, target)) = self.files.get(index).cloned() {
            index += 1;
            let is_source = |file: &FileEdit| {
                file.kind == EditKind::Deleted
                    && source_of(call, target.path.as_ref())
                        .is_some_and(|path| path == Path::new(&file.path))
            };
            let Some(at) =
                self.files.iter().position(|(other, file)| *other == root && is_source(file))
            else {
                continue;
            };
            let (moved, after) = store.ends_of(&self.files[at].1, &target)?;
            let (overwritten, _) = store.ends_of(&target, &target)?;
            // A file that is much like the one it replaces is that file's next version.
            if after == Found::Absent || are_alike(&overwritten, &after) {
                continue;
            }

            let path = Path::new(&target.path);
            let rename = disk::describe(path, Some(self.files[at].1.path.as_ref()), &moved, &after);
            self.files[index - 1].1 =
                FileEdit { position: target.position.map(|position| position + 1), ..rename };
            if overwritten == Found::Absent {
                self.files.remove(at);
                index -= usize::from(at < index);
            } else {
                let deletion = disk::describe(path, None, &overwritten, &Found::Absent);
                self.files[at].1 = FileEdit { position: target.position, ..deletion };
            }
        }
        Ok(())
    }
}

fn source_of(call: &Call, target: &Path) -> Option<PathBuf> {
    call.writes_to(target).find_map(|write| match &write.how {
        How::MoveFrom(from) => {
            Some(from.iter().chain(target.strip_prefix(&write.path).ok()?).collect())
        }
        _ => None,
    })
}

/// Whether most lines of one file are still in the other.
fn are_alike(old: &Found, new: &Found) -> bool {
    let lines = diff::lines(old.bytes()).len();
    let removed: usize =
        diff::regions(old.bytes(), new.bytes()).iter().map(|region| region.old.len()).sum();
    2 * removed < lines
}
