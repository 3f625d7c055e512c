//! Joins what git says of each changed file with the file's chain.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::Time;
use subagents_core::event::{EditKind, Missing};
use subagents_history::{History, sha256};

use super::owners::Owners;
use super::versions::{Reader, Versions};
use super::{Edit, Effect, File, Line, Status};
use crate::changes::chain::{self, Author, Chain, Step, Woven};
use crate::changes::committed::Commit;
use crate::changes::disk::Found;
use crate::changes::lines::{Cause, PendingLine, Weave};
use crate::changes::paths::to_text;
use crate::changes::uncommitted::{birth_or_death, is_standing};
use crate::changes::why_missing;
use crate::system::git::{Difference, Git};

struct Builder<'a> {
    history: &'a History,
    owners: Owners,
    /// None outside git, and before the first commit.
    commit: Option<Commit>,
}

/// One changed file, before its lines are read.
struct Changed<'a> {
    path: PathBuf,
    from: Option<PathBuf>,
    chain: Option<&'a Chain>,
    /// For a path that a file has left, the step that moved it.
    moved_away: Option<&'a Step>,
    versions: Versions,
}

impl Status {
    /// The changed files, by path. Outside git, a file is compared with its first recorded version.
    pub fn files(&self, history: &History) -> Result<Vec<File>> {
        let paths: BTreeSet<_> = match &self.differences {
            Some(differences) => differences.keys().map(|path| to_text(path)).collect(),
            None => history.changed_below(&to_text(&self.root))?.into_iter().collect(),
        };
        let chains = chain::of_paths(history, None, paths)?;
        let mut commit = None;
        let changed = match &self.differences {
            Some(differences) => {
                let chained = chains.iter().flat_map(Chain::paths).map(Path::new);
                let paths = Vec::from_iter(chained.filter(|path| path.starts_with(&self.root)));
                commit = self.git.head()?.map(|_| Commit::head(&self.git, &paths)).transpose()?;
                in_git(&self.git, differences, &chains)?
            }
            None => outside_git(history, &self.root, &chains)?,
        };

        let builder =
            Builder { history, owners: Owners::of(history, &self.root, &chains)?, commit };
        let mut files = Vec::new();
        for changed in changed {
            files.push(builder.file(changed)?);
        }
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(files)
    }
}

fn in_git<'a>(
    git: &Git,
    differences: &BTreeMap<PathBuf, Difference>,
    chains: &'a [Chain],
) -> Result<Vec<Changed<'a>>> {
    let mut by_path = HashMap::new();
    let mut moved_away = HashMap::new();
    // By its new path, the old path of each file that was renamed.
    let mut renames: HashMap<&Path, &Path> = HashMap::new();
    for chain in chains.iter().filter(|chain| !chain.is_displaced) {
        let path = Path::new(chain.path());
        by_path.insert(path, chain);
        for step in &chain.steps {
            let Some(old) = step.file.from.as_deref().map(Path::new) else { continue };
            moved_away.insert(old, step);
            if is_rename(differences, old, path) && !renames.values().any(|other| *other == old) {
                renames.insert(path, old);
            }
        }
    }

    let mut reader = Reader::new(git, &Vec::from_iter(differences.keys().map(PathBuf::as_path)))?;
    let old_paths: BTreeSet<_> = renames.values().copied().collect();
    let mut changed = Vec::new();
    for (path, own) in differences.iter().filter(|(path, _)| !old_paths.contains(path.as_path())) {
        let from = renames.get(path.as_path()).copied();
        let mut difference = own.clone();
        let mut index_path = path.as_path();
        if let Some(old) = from {
            difference.head.clone_from(&differences[old].head);
            if own.index.is_none() {
                difference.index.clone_from(&differences[old].index);
                index_path = old;
            }
        }
        let chain = by_path.get(path.as_path()).copied();
        changed.push(Changed {
            path: path.clone(),
            from: from.map(Path::to_owned),
            chain,
            moved_away: moved_away.get(path.as_path()).copied(),
            versions: reader.read(path, index_path, difference)?,
        });
    }
    Ok(changed)
}

/// Whether a committed file is now at a new path alone, and the index has it at one of the two.
fn is_rename(differences: &BTreeMap<PathBuf, Difference>, old: &Path, new: &Path) -> bool {
    let Some((left, entered)) = differences.get(old).zip(differences.get(new)) else {
        return false;
    };
    let exists = |path: &Path| path.symlink_metadata().is_ok();
    left.head.is_some()
        && entered.head.is_none()
        && left.index.is_some() != entered.index.is_some()
        && exists(new)
        && !exists(old)
}

fn outside_git<'a>(
    history: &History,
    root: &Path,
    chains: &'a [Chain],
) -> Result<Vec<Changed<'a>>> {
    let mut changed = Vec::new();
    for chain in chains.iter().filter(|chain| !chain.is_displaced) {
        let path = Path::new(chain.path());
        let first = &chain.steps[0].file;
        let is_known = first.has_versions() || first.kind == EditKind::Created;
        let before = if is_known { chain::load(history, &first.before)? } else { Found::UNSEEN };
        let is_moved = first.source() != chain.path() && before != Found::Absent;
        let versions = Versions::outside_git(path, before);
        let is_same = versions.committed == versions.working && is_known && !is_moved;
        if !is_same && path.starts_with(root) {
            changed.push(Changed {
                path: path.into(),
                from: is_moved.then(|| first.source().into()),
                chain: Some(chain),
                moved_away: None,
                versions,
            });
        }
    }
    Ok(changed)
}

impl Builder<'_> {
    fn file(&self, changed: Changed) -> Result<File> {
        let Changed { path, from, chain, moved_away, versions } = changed;
        let woven = chain.map(|chain| Woven::up_to(self.history, chain, &versions.working));
        let woven = woven.transpose()?;
        let steps = woven.as_ref().map_or(&[][..], |woven| &woven.steps);
        let was_there = versions.committed != Found::Absent;
        // A folder that has taken a file's place is no file, but a submodule is one to git.
        let is_there = path
            .symlink_metadata()
            .is_ok_and(|found| !found.is_dir() || versions.missing().is_some());
        let identity = match &versions.working {
            Found::File(content) => format!("{} {}", sha256(&content.bytes), content.mode),
            _ => format!("{:?}", versions.stamp),
        };
        let lacks_lines = versions.missing().is_some()
            || woven.as_ref().is_some_and(|woven| !woven.lost.is_empty());
        let committed_at = match (&self.commit, steps.first()) {
            (Some(commit), Some(first)) if lacks_lines => {
                commit.last_change(from.as_ref().unwrap_or(&path), first.at)?
            }
            _ => Time(0),
        };
        let mut file = File {
            stamp: format!("{identity} {:?}", versions.git.head.as_ref().map(|entry| &entry.id)),
            kind: EditKind::of(was_there, is_there, from.is_some()),
            no_diff: why_no_diff(&versions, woven.as_ref(), committed_at),
            edits: Vec::new(),
            lines: Vec::new(),
            was_moved_in: steps.iter().any(|step| step.file.from.is_some()),
            path,
            from,
            versions,
        };

        if file.no_diff.is_some() {
            let since = steps.iter().filter(is_standing).filter(|step| step.at >= committed_at);
            let mut since: Vec<_> = since.map(Some).collect();
            if since.is_empty() {
                since.push(moved_away);
            }
            for (number, step) in since.into_iter().enumerate() {
                self.add_edit(&mut file, number, Effect::Whole, step, None);
            }
        } else {
            self.add_edits(&mut file, woven.as_ref(), moved_away);
        }
        Ok(file)
    }

    /// For a file that has a diff.
    fn add_edits(&self, file: &mut File, woven: Option<&Woven>, moved_away: Option<&Step>) {
        let steps = woven.map_or(&[][..], |woven| &woven.steps);
        let was_there = file.versions.committed != Found::Absent;
        let is_there = file.versions.working != Found::Absent;
        let earlier_paths =
            steps.iter().filter_map(|step| step.file.from.as_deref().map(Path::new));
        let was_committed_elsewhere = self
            .commit
            .as_ref()
            .is_some_and(|commit| earlier_paths.into_iter().any(|path| commit.has(path)));
        let last = |is_wanted: fn(&Step) -> bool| {
            steps.iter().filter(is_standing).rfind(|step| is_wanted(step))
        };
        let renaming = last(|step| step.file.from.is_some());
        let birth = if is_there { renaming.or(birth_or_death(steps)) } else { None };
        let death = if is_there { None } else { birth_or_death(steps).or(moved_away) };
        // Committed lines that came or went with their file are those of whoever moved it.
        let mover = if was_there {
            moved_away.and(death)
        } else if was_committed_elsewhere {
            renaming
        } else {
            None
        };
        self.add_lines(file, woven, mover);

        if !was_there || !is_there || file.versions.staged == Found::Absent {
            let step = if was_there { death } else { birth.or(death) };
            self.add_edit(file, "", Effect::Existence, step, None);
        }
        let is_unchanged = |line: &&Line| line.added_by.is_none() && line.removed_by.is_none();
        if file.lines.iter().filter(is_unchanged).any(|line| !line.is_in_index) {
            self.add_edit(file, "", Effect::Index, None, None);
        }
        if file.from.is_some() {
            self.add_edit(file, "", Effect::Rename, renaming, None);
        }
        if file.has_new_mode() {
            self.add_edit(file, "", Effect::Mode, last(|step| step.mode_change().is_some()), None);
        }
        if file.edits.is_empty() {
            file.no_diff = Some("only git's copy of it differs".to_owned());
            self.add_edit(file, "", Effect::Whole, None, None);
        }
    }

    fn add_lines(&self, file: &mut File, woven: Option<&Woven>, mover: Option<&Step>) {
        let Versions { committed, staged, working, .. } = &file.versions;
        let hash =
            |found: &Found| found.content().map_or(String::new(), |file| sha256(&file.bytes));
        let unrecorded;
        let weave = if let Some(woven) = woven {
            &woven.weave
        } else {
            unrecorded = Weave::new(working.bytes().to_vec(), &hash(working));
            &unrecorded
        };
        let lines =
            weave.pending((committed.bytes(), &hash(committed)), (staged.bytes(), &hash(staged)));

        let causes = lines.iter().flat_map(|line| [line.added_by, line.removed_by]).flatten();
        let causes = Vec::from_iter(BTreeSet::from_iter(causes));
        let step_at = |number: usize| woven.map(|woven| &woven.steps[number]);
        for cause in &causes {
            let (step, hunk) = match *cause {
                Cause::Hunk { step, nth } => (step_at(step), Some(nth)),
                Cause::Unrecorded { step, .. } => (step.and_then(step_at).or(mover), None),
            };
            // What no step of a chain accounts for is older than the record.
            let older =
                woven.filter(|woven| step.is_none() && !woven.steps.is_empty()).map(|woven| Step {
                    by: Author::SomeoneElse,
                    at: Time(0),
                    ..woven.steps[0].clone()
                });
            self.add_edit(file, format!("{cause:?}"), Effect::Lines, step.or(older.as_ref()), hunk);
        }
        let index = |cause: Option<Cause>| causes.binary_search(&cause?).ok();
        for PendingLine { text, added_by, removed_by, is_in_index } in lines {
            let [added_by, removed_by] = [added_by, removed_by].map(index);
            file.lines.push(Line { text, added_by, removed_by, is_in_index });
        }
    }

    fn add_edit(
        &self,
        file: &mut File,
        name: impl std::fmt::Display,
        effect: Effect,
        step: Option<&Step>,
        hunk: Option<usize>,
    ) {
        let edit = self.owners.edit(&file.path, effect, step, hunk);
        let key = format!("{effect:?} {name} {:?}", edit.owner.agents());
        file.edits.push(Edit { key, ..edit });
    }
}

fn why_no_diff(versions: &Versions, woven: Option<&Woven>, committed_at: Time) -> Option<String> {
    if versions.git.is_conflicted {
        return Some("it has a merge conflict".to_owned());
    }
    // A step whose text is lost would leave its lines to whoever came next.
    let lost = woven.and_then(|woven| {
        let mut lost = woven.lost.iter();
        lost.find(|(number, _)| woven.steps[**number].at >= committed_at)
    });
    match versions.missing() {
        Some(Missing::Unseen) => Some("it is not a plain file that can be read".to_owned()),
        missing => missing.or(lost.map(|(_, why)| *why)).map(why_missing),
    }
}

impl File {
    fn has_new_mode(&self) -> bool {
        let Difference { head: Some(head), index, mode, .. } = &self.versions.git else {
            let modes = self.versions.committed.content().zip(self.versions.working.content());
            return modes.is_some_and(|(old, new)| (old.mode ^ new.mode) & 0o100 != 0);
        };
        let staged = index.as_ref().map(|entry| entry.mode);
        [staged, *mode].into_iter().flatten().any(|mode| mode != head.mode)
    }
}
