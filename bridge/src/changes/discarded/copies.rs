//! The versions of a file that git still has. Work that is in one of them is not lost.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::Time;

use crate::changes::chain::Step;
use crate::changes::disk::{Content, Found};
use crate::system::git::{self, Git, Objects};

/// Git's times are cut to the second, and a step is recorded a little after it is made.
const SLACK_MICROSECONDS: i64 = 3_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    /// `HEAD`, or a commit that `HEAD` has left, as for another branch.
    Commit,
    /// A commit that `git reset` has left.
    ResetCommit,
    Stash,
    /// The part of a stash that has only the untracked files.
    StashOfUntracked,
}

/// Asks each repository once, and only when it must.
#[derive(Default)]
pub struct Copies(HashMap<PathBuf, Option<Repository>>);

struct Repository {
    git: Git,
    objects: Objects,
    /// Each commit, with the last time at which it can have taken in work.
    commits: Vec<(Holder, String, Time)>,
}

impl Copies {
    /// The copies of the file that has these steps, from `since` on. None if a filter stores the file as
    /// something else, so that its copies cannot be compared.
    pub fn of(&mut self, steps: &[Step], since: Time) -> Result<Option<Vec<(Holder, Found)>>> {
        let mut paths: Vec<_> =
            steps.iter().flat_map(|step| step.file.paths()).map(Path::new).collect();
        paths.dedup();
        let Some(tree) = paths.last().and_then(|path| git::work_tree(path)) else {
            return Ok(Some(Vec::new()));
        };
        let slot = self.0.entry(tree.folder.clone()).or_default();
        let repository = match slot {
            Some(repository) => repository,
            None => slot.insert(Repository::open(&tree.folder)?),
        };
        if !repository.git.filtered(&paths[paths.len() - 1..])?.is_empty() {
            return Ok(None);
        }

        let names = paths.iter().filter_map(|path| path.strip_prefix(&tree.folder).ok()?.to_str());
        let names: Vec<_> = names.filter(|name| !name.contains(['\n', '\r'])).collect();
        let mut copies = Vec::new();
        for (holder, commit, until) in &repository.commits {
            if until.0 < since.0 - SLACK_MICROSECONDS {
                continue;
            }
            let mut found = Found::Absent;
            for name in &names {
                if let Some(bytes) = repository.objects.read(&format!("{commit}:{name}"))? {
                    found = Found::File(Content { bytes, mode: 0 });
                }
            }
            let says_nothing = *holder == Holder::StashOfUntracked && found == Found::Absent;
            let copy = (*holder, found);
            if !says_nothing && !copies.contains(&copy) {
                copies.push(copy);
            }
        }
        Ok(Some(copies))
    }
}

impl Repository {
    fn open(root: &Path) -> Result<Self> {
        let git = Git::unattended(root)?;
        let mut commits = vec![(Holder::Commit, "HEAD".to_owned(), Time(i64::MAX))];
        // Before the first commit or stash there is no log.
        let moves = git.reflog("HEAD").unwrap_or_default();
        for (next, left) in moves.iter().zip(moves.iter().skip(1)) {
            if next.reason.starts_with("reset") {
                commits.push((Holder::ResetCommit, left.id.clone(), next.at));
            } else if !next.reason.starts_with("commit") {
                commits.push((Holder::Commit, left.id.clone(), next.at));
            }
        }
        for stash in git.reflog("refs/stash").unwrap_or_default() {
            commits.push((Holder::StashOfUntracked, format!("{}^3", stash.id), stash.at));
            commits.push((Holder::Stash, stash.id, stash.at));
        }
        Ok(Self { objects: git.objects()?, git, commits })
    }
}
