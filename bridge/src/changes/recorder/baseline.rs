//! What a file was before its first change. Git has that for a clean file, so a clean file costs
//! nothing until it changes.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::Time;
use subagents_core::event::FileEdit;
use subagents_history::{StoredStep, position_of};

use super::Recorder;
use super::checkout::{Checkout, Repository};
use super::store::State;
use super::versions::Observed;
use crate::changes::disk::{self, Content, Found};
use crate::changes::lines::diff;
use crate::changes::paths::to_text;
use crate::system::git::Entry;

impl Recorder {
    /// Fills in `before` for each wanted change that lacks it.
    pub(super) fn find_befores(&mut self, all: &mut [Observed]) -> Result<()> {
        let is_due = |observed: &&mut Observed| observed.is_wanted && observed.before.is_none();
        let mut unknown = Vec::new();
        for observed in all.iter_mut().filter(is_due) {
            match self.store.known.get(&observed.path).map(|known| known.state.clone()) {
                Some(state) => observed.before = Some(self.store.found(&state)?),
                None => unknown.push(observed),
            }
        }

        let files: Vec<_> =
            unknown.iter().map(|observed| (observed.path.as_path(), &observed.after)).collect();
        let mut in_base = self.committed(&files, |base| base);
        for observed in unknown {
            let checkout =
                self.checkouts.holding(&observed.path).filter(|checkout| checkout.is_followed());
            // Until the first scan, any file may have had uncommitted work in it.
            let is_like_git = |checkout: &Checkout| {
                (checkout.has_been_scanned || observed.trace.is_initial)
                    && !checkout.is_unread(&observed.path)
            };
            let mut before = match checkout {
                Some(checkout) if is_like_git(checkout) => {
                    in_base.remove(&observed.path).unwrap_or(Found::Absent)
                }
                _ => Found::UNSEEN,
            };
            if observed.trace.is_initial {
                before = self.likely_before(observed, before)?;
                observed.is_rough = true;
            }
            observed.before = Some(before);
        }
        Ok(())
    }

    /// For a file that a call may have changed before it was first read: the nearer of its committed
    /// version and its last recorded one.
    fn likely_before(&mut self, observed: &Observed, committed: Found) -> Result<Found> {
        let head = self.store.history().head(&to_text(&observed.path))?;
        let head = self.store.found(&State::from(&head))?;
        let distance = |found: &&Found| {
            diff::regions(found.bytes(), observed.after.bytes())
                .iter()
                .map(diff::Region::size)
                .sum::<usize>()
        };
        if let Some(nearest) = [&head, &committed]
            .into_iter()
            .filter(|found| found.content().is_some())
            .min_by_key(distance)
        {
            return Ok(nearest.clone());
        }

        let born =
            observed.path.symlink_metadata().and_then(|file| file.created()).map(Time::from_system);
        let is_new = born.is_ok_and(|born| {
            self.calls_of(observed).any(|call| call.started_at <= position_of(born.just_after()))
        });
        Ok(if is_new || observed.after == Found::Absent { committed } else { Found::UNSEEN })
    }

    /// Begins each new chain with what was uncommitted in its file, as someone else's change.
    pub(super) fn start_chains(
        &mut self,
        all: &[Observed],
        by_git: &HashSet<PathBuf>,
    ) -> Result<()> {
        let mut starting = Vec::new();
        for observed in all.iter().filter(|observed| !by_git.contains(&observed.path)) {
            let path = observed.from.as_ref().unwrap_or(&observed.path);
            // A file that was never read has just been taken from git.
            if let Some(before @ Found::File(_)) = &observed.before
                && *before != observed.after
                && self.store.known.contains_key(path)
                && !self.store.history().has_chain(&to_text(path))?
                && let Some(repository) = self.checkouts.repository_of(path)
                && !repository.has_committed(path, before.bytes())
            {
                starting.push((path.as_path(), before, observed));
            }
        }

        let files: Vec<_> = starting.iter().map(|(path, before, _)| (*path, *before)).collect();
        let mut in_head = self.committed(&files, |_| "HEAD");
        for (path, before, observed) in starting {
            let committed = in_head.remove(path).unwrap_or(Found::Absent);
            if committed != *before && !matches!(committed, Found::Unread(_)) {
                let now = self.system.now();
                let position = Some(self.store.history().next_position(now)?);
                // It may be older than the turn in which it is first recorded.
                let stamp = self.store.known.get(path).and_then(|known| known.stamp);
                let at = stamp.map_or(now, |stamp| Time(stamp.changed_at / 1000).min(now));
                let file = FileEdit { position, ..disk::describe(path, None, &committed, before) };
                let root = to_text(&self.root_of(observed));
                let step = StoredStep::by_someone_else(at, root, file);
                self.store.save(&step, &committed, before)?;
            }
        }
        Ok(())
    }

    /// The files as a commit has them. Each comes with a later version, for what git does not keep.
    /// `commit` is given a repository's base.
    fn committed(
        &mut self,
        files: &[(&Path, &Found)],
        commit: fn(&str) -> &str,
    ) -> HashMap<PathBuf, Found> {
        let mut by_root: HashMap<PathBuf, Vec<_>> = HashMap::new();
        for &(path, later) in files {
            if let Some(checkout) = self.checkouts.holding(path) {
                by_root.entry(checkout.root.clone()).or_default().push((path, later));
            }
        }

        let mut found = HashMap::new();
        for (root, files) in by_root {
            let Some(repository) = self.checkouts.repository_of(&root) else { continue };
            let Some(base) = repository.base.clone() else { continue };
            match read_all(repository, commit(&base), &files) {
                Ok(read) => found.extend(read),
                Err(_) => {
                    found.extend(files.iter().map(|(path, _)| (path.to_path_buf(), Found::UNSEEN)));
                }
            }
        }
        found
    }
}

fn read_all(
    repository: &mut Repository,
    commit: &str,
    files: &[(&Path, &Found)],
) -> Result<Vec<(PathBuf, Found)>> {
    let paths: Vec<_> = files.iter().map(|(path, _)| *path).collect();
    let entries = repository.git.entries(commit, &paths)?;
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let filtered = repository.git.filtered(&paths)?;

    let mut read = Vec::new();
    for (path, later) in files {
        let Some(entry) = entries.get(*path) else { continue };
        let found = if entry.is_plain_file() && !filtered.contains(*path) {
            read_one(repository, entry, path, later)?
        } else {
            Found::UNSEEN
        };
        read.push((path.to_path_buf(), found));
    }
    Ok(read)
}

fn read_one(
    repository: &mut Repository,
    entry: &Entry,
    path: &Path,
    later: &Found,
) -> Result<Found> {
    let Some(mut bytes) = repository.objects.read(&entry.id)? else { return Ok(Found::UNSEEN) };
    let may_have_other_line_ends = later.content().is_none_or(|later| later.bytes.contains(&b'\r'));
    if may_have_other_line_ends && !bytes.contains(&b'\r') && !diff::is_binary(&bytes) {
        bytes = repository.git.checked_out(entry, path)?;
    }

    // Git keeps only whether a file is executable.
    let mode = match later.content() {
        Some(later) if later.mode & 0o100 == entry.mode & 0o100 => later.mode,
        _ => entry.mode & 0o777,
    };
    Ok(Found::File(Content { bytes, mode }))
}
