//! Every uncommitted file of a checkout, with who changed it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::event::{EditKind, Lines};
use subagents_core::{AgentId, Time};
use subagents_history::History;

use super::chain::{self, Author, Chain, Step, Woven};
use super::committed::{self, Commit};
use super::coverage::Calls;
use super::disk::{self, Found};
use super::paths::{relative, to_text};
use crate::system::git::{self, Git, StatusEntry};

pub struct Uncommitted {
    /// The repository, or else the folder that was asked about.
    pub root: String,
    pub files: Vec<File>,
}

pub struct File {
    /// From the root.
    pub path: String,
    /// Its committed path, if a rename is staged.
    pub from: Option<String>,
    pub kind: EditKind,
    pub lines: Lines,
    pub authors: Authors,
}

/// Those who have uncommitted changes in a file.
#[derive(Default)]
pub struct Authors {
    pub agents: BTreeSet<AgentId>,
    pub maybe: BTreeSet<AgentId>,
    pub has_someone_else: bool,
}

struct Lister<'a> {
    history: &'a History,
    root: String,
    /// Changes from before this are left out.
    since: Time,
    /// By each path that a file has had.
    chains: HashMap<&'a str, Vec<&'a Chain>>,
    /// The calls that ran here while nothing was watched.
    unwatched: Vec<(AgentId, RangeInclusive<Time>)>,
    /// None outside git, and before the first commit.
    commit: Option<Commit>,
}

impl Uncommitted {
    /// Outside git, a file is compared with its first recorded version.
    pub fn of(history: &History, root: &Path, since: Time) -> Result<Self> {
        let git = git::work_tree(root).map(|_| Git::at(root));
        let status = git.as_ref().map(Git::status).transpose()?;
        let has_commit = status.as_ref().is_some_and(|status| status.head.is_some());
        let entries = status.map(|status| without_repeats(status.entries));
        let paths: BTreeSet<_> = match &entries {
            Some(entries) => entries.iter().map(|entry| to_text(&entry.path)).collect(),
            None => history.changed_below(&to_text(root))?.into_iter().collect(),
        };
        let chains = chain::of_paths(history, None, paths)?;

        let mut lister = Lister::new(history, root, since, &chains)?;
        let mut counts = HashMap::new();
        if has_commit && let Some(git) = git {
            let chained = lister.chains.keys().map(Path::new);
            let compared = entries.iter().flatten().filter_map(compared_path);
            let paths = chained.chain(compared).filter(|path| path.starts_with(root));
            lister.commit = Some(Commit::head(&git, &Vec::from_iter(paths))?);
            counts = git.line_counts()?;
        }

        let mut files = Vec::new();
        match entries {
            Some(entries) => {
                for entry in entries {
                    let counts = if entry.is_untracked { None } else { counts.get(&entry.path) };
                    files.push(lister.in_git(&entry, counts.copied())?);
                }
            }
            None => {
                for chain in &chains {
                    files.extend(lister.outside_git(chain)?);
                }
            }
        }
        files.retain(|file| !file.authors.is_empty());
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(Self { root: lister.root, files })
    }
}

/// Git lists a file twice if it is deleted in the index and still on disk.
fn without_repeats(entries: Vec<StatusEntry>) -> Vec<StatusEntry> {
    let mut by_path: BTreeMap<PathBuf, StatusEntry> = BTreeMap::new();
    for entry in entries {
        let is_untracked = entry.is_untracked;
        by_path.entry(entry.path.clone()).or_insert(entry).is_untracked |= is_untracked;
    }
    by_path.into_values().collect()
}

/// The committed file that an entry is compared with, where git's own counts are not for that.
fn compared_path(entry: &StatusEntry) -> Option<&Path> {
    let is_only_unindexed = entry.is_untracked && entry.is_in_head;
    entry.from.as_deref().or(is_only_unindexed.then_some(&entry.path))
}

impl Authors {
    fn is_empty(&self) -> bool {
        self.agents.is_empty() && self.maybe.is_empty() && !self.has_someone_else
    }
}

impl<'a> Lister<'a> {
    fn new(history: &'a History, root: &Path, since: Time, all: &'a [Chain]) -> Result<Self> {
        let mut chains: HashMap<&str, Vec<&Chain>> = HashMap::new();
        for chain in all {
            for path in chain.paths() {
                chains.entry(path).or_default().push(chain);
            }
        }
        let root = to_text(root);
        let mut agents = Vec::new();
        for id in history.maybe_edited_by(&root)? {
            agents.extend(history.agent(id)?);
        }
        let unwatched = Calls::of(history, &agents, since)?.unwatched_times();
        Ok(Self { history, root, since, chains, unwatched, commit: None })
    }

    /// `counts` are git's, for a file that it tracks.
    fn in_git(&mut self, entry: &StatusEntry, counts: Option<Lines>) -> Result<File> {
        let path = to_text(&entry.path);
        let chains = self.chains.get(path.as_str()).cloned().unwrap_or_default();
        let is_counted = counts.is_some() && entry.from.is_none();
        let now = if is_counted && chains.is_empty() {
            Found::UNSEEN
        } else {
            disk::read(&entry.path).found
        };
        let exists = entry.path.symlink_metadata().is_ok();

        let mut steps = Vec::new();
        for chain in chains {
            if chain.path() == path {
                let committed = self.committed(chain)?;
                steps.extend(self.steps_since(chain, &committed)?);
            } else if !exists {
                let moved_away = |step: &&Step| step.file.from.as_ref() == Some(&path);
                steps.extend(chain.steps.iter().filter(moved_away).rfind(is_standing).cloned());
            }
        }

        let lines = match (counts, compared_path(entry)) {
            (_, Some(from)) => count_lines(&self.read_committed(from)?, &now),
            (Some(counts), None) => counts,
            (None, None) if entry.is_in_head => Lines::ZERO,
            (None, None) => count_lines(&Found::Absent, &now),
        };
        Ok(File {
            path: relative(&path, &self.root).to_owned(),
            from: entry.from.as_ref().map(|from| relative(&to_text(from), &self.root).to_owned()),
            kind: EditKind::of(entry.is_in_head, exists, entry.from.is_some()),
            lines,
            authors: self.authors(&entry.path, &steps),
        })
    }

    /// None if the file is as it was at first.
    fn outside_git(&self, chain: &Chain) -> Result<Option<File>> {
        let first = &chain.steps[0].file;
        let now = chain.read();
        let mut before = chain::load(self.history, &first.before)?;
        if !first.has_versions() && first.kind != EditKind::Created {
            before = Found::UNSEEN;
        }
        let is_moved = first.source() != chain.path() && before != Found::Absent;
        let is_same = before == now && !matches!(now, Found::Unread(_)) && !is_moved;
        if is_same || chain.is_displaced || !Path::new(chain.path()).starts_with(&self.root) {
            return Ok(None);
        }
        let steps = self
            .steps_since(chain, &Original { path: first.source().into(), found: before.clone() })?;
        Ok(Some(File {
            path: relative(chain.path(), &self.root).to_owned(),
            from: is_moved.then(|| relative(first.source(), &self.root).to_owned()),
            kind: EditKind::of(before != Found::Absent, now != Found::Absent, is_moved),
            lines: count_lines(&before, &now),
            authors: self.authors(chain.path().as_ref(), &steps),
        }))
    }

    fn read_committed(&mut self, path: &Path) -> Result<Found> {
        self.commit.as_mut().map_or(Ok(Found::Absent), |commit| commit.read(path))
    }

    /// The file in the commit. Of its names there, it is the one with a text that the file has had, or
    /// else the latest.
    fn committed(&mut self, chain: &Chain) -> Result<Original> {
        let mut names: Vec<&str> = chain
            .steps
            .iter()
            .rev()
            .flat_map(|step| [&step.file.path, step.file.source()])
            .collect();
        names.dedup();
        let mut latest = None;
        for name in names {
            let original =
                Original { path: name.to_owned(), found: self.read_committed(name.as_ref())? };
            let hash = original.found.content().map(|content| content.version().sha256);
            let mut versions = chain.steps.iter().flat_map(|step| step.file.versions());
            if versions.any(|version| Some(&version.sha256) == hash.as_ref()) {
                return Ok(original);
            }
            if original.found != Found::Absent {
                latest.get_or_insert(original);
            }
        }
        Ok(latest.unwrap_or(Original { path: chain.path().to_owned(), found: Found::Absent }))
    }

    /// The steps that account for the difference between the original and the file as it is now.
    fn steps_since(&self, chain: &Chain, original: &Original) -> Result<Vec<Step>> {
        let now = chain.read();
        let woven = Woven::up_to(self.history, chain, &now)?;
        let mut steps = Vec::new();
        let is_readable = |found: &Found| !matches!(found, Found::Unread(_));
        if is_readable(&original.found) && is_readable(&now) && woven.lost.is_empty() {
            let numbers =
                committed::with_version(&original.found, |text| woven.weave.steps_since(text));
            // What is older than the record is dated by the record's first step.
            let older = || Step { by: Author::SomeoneElse, at: Time(0), ..woven.steps[0].clone() };
            steps.extend(
                numbers
                    .iter()
                    .map(|number| number.map_or_else(older, |number| woven.steps[number].clone())),
            );
        } else {
            let last_change =
                |commit: &Commit| commit.last_change(original.path.as_ref(), woven.steps[0].at);
            let committed_at = self.commit.as_ref().map_or(Ok(Time(0)), last_change)?;
            let since =
                woven.steps.iter().filter(is_standing).filter(|step| step.at >= committed_at);
            steps.extend(since.cloned());
        }

        let last = |is_wanted: fn(&Step) -> bool| {
            woven.steps.iter().filter(is_standing).rfind(|step| is_wanted(step)).cloned()
        };
        let modes =
            original.found.content().zip(now.content()).map(|(old, new)| old.mode ^ new.mode);
        if (original.found == Found::Absent) != (now == Found::Absent) {
            steps.extend(birth_or_death(&woven.steps).cloned());
        }
        if modes.is_some_and(|changed| changed & 0o100 != 0) {
            steps.extend(last(|step| step.mode_change().is_some()));
        }
        if original.path != chain.path() {
            steps.extend(last(|step| step.file.from.is_some()));
        }
        Ok(steps)
    }

    /// Empty if the file has not changed in the time that was asked for.
    fn authors(&self, path: &Path, steps: &[Step]) -> Authors {
        let mut authors = Authors::default();
        let mut has_unwatched = steps.is_empty();
        for step in steps {
            match &step.by {
                Author::Unwatched => has_unwatched = true,
                _ if step.at < self.since => {}
                Author::Agent(id) => _ = authors.agents.insert(*id),
                Author::Maybe(calls) => authors.maybe.extend(calls.iter().map(|call| call.agent)),
                Author::Git | Author::SomeoneElse | Author::Undo(_) => {
                    authors.has_someone_else = true;
                }
            }
        }

        let nanoseconds = disk::changed_at(path).unwrap_or(0);
        let changed_at = Time(nanoseconds / 1000);
        if has_unwatched && changed_at >= self.since {
            let during = self.unwatched.iter().filter(|(_, times)| times.contains(&changed_at));
            let suspects: Vec<_> = during.map(|(id, _)| *id).collect();
            authors.has_someone_else |= suspects.is_empty();
            authors.maybe.extend(suspects);
        }
        authors
    }
}

/// What a file is compared with.
struct Original {
    path: String,
    found: Found,
}

pub(super) fn is_standing(step: &&Step) -> bool {
    step.by.is_writer() && !step.is_undone()
}

/// The step by which a file exists, or is gone. One who took it away and put it back does not count.
pub(super) fn birth_or_death(steps: &[Step]) -> Option<&Step> {
    let all: Vec<_> =
        steps.iter().filter(is_standing).filter(|step| step.creates_or_deletes()).collect();
    let mut rest = &all[..];
    while let [earlier @ .., one, other] = rest
        && !earlier.is_empty()
        && one.by == other.by
    {
        rest = earlier;
    }
    rest.last().copied()
}

fn count_lines(before: &Found, after: &Found) -> Lines {
    match (before, after) {
        (Found::Unread(_), _) | (_, Found::Unread(_)) => Lines::default(),
        _ => disk::count_lines(before.bytes(), after.bytes()),
    }
}
