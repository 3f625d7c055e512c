//! What a person should know before agreeing to an undo or a redo.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::{Time, text};

use crate::changes::committed::{self, Commit};
use crate::changes::coverage::list;
use crate::changes::disk::Found;
use crate::changes::lines::Weave;
use crate::changes::paths::{relative, to_text};
use crate::system::git::{self, Git};

const PATHS_IN_COMMAND: usize = 5;

/// One file that a plan writes.
pub struct Written {
    pub root: PathBuf,
    /// Its path now, and afterwards.
    pub paths: [String; 2],
    /// For an undo: its lines now and afterwards, and the time of the first step that is taken out.
    pub undo: Option<(Weave, Weave, Time)>,
}

pub fn about_commits(files: &[Written]) -> Vec<String> {
    in_each_repository(files, committed_work)
}

pub fn about_index(files: &[Written]) -> Vec<String> {
    in_each_repository(files, staged_work)
}

fn in_each_repository(
    files: &[Written],
    caution: fn(&Git, &[&Written]) -> Result<Option<String>>,
) -> Vec<String> {
    let mut by_root: BTreeMap<&Path, Vec<&Written>> = BTreeMap::new();
    for file in files {
        by_root.entry(&file.root).or_default().push(file);
    }
    by_root.retain(|root, _| git::work_tree(root).is_some());
    // Git fails before the first commit, and then there is nothing to say.
    by_root.into_iter().filter_map(|(root, files)| caution(&Git::at(root), &files).ok()?).collect()
}

fn name(git: &Git, path: &str) -> String {
    text::label(relative(path, &to_text(&git.root)))
}

fn committed_work(git: &Git, files: &[&Written]) -> Result<Option<String>> {
    let paths: BTreeSet<_> = files.iter().flat_map(|file| &file.paths).map(Path::new).collect();
    let mut commit = Commit::head(git, &Vec::from_iter(paths))?;
    let mut committed = BTreeSet::new();
    for file in files {
        if is_committed(file, &mut commit)? {
            committed.insert(name(git, &file.paths[0]));
        }
    }
    Ok((!committed.is_empty()).then(|| {
        format!(
            "Its work in {} is committed already. The commit stays, and the undo is a new change.",
            list(&committed)
        )
    }))
}

fn staged_work(git: &Git, files: &[&Written]) -> Result<Option<String>> {
    let staged: BTreeSet<_> = git.staged()?.iter().map(|path| to_text(path)).collect();
    let paths = files.iter().flat_map(|file| &file.paths).filter(|path| staged.contains(*path));
    let staged: BTreeSet<_> = paths.map(|path| name(git, path)).collect();
    if staged.is_empty() {
        return Ok(None);
    }

    let is_plain =
        |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c));
    let is_quotable = staged.len() <= PATHS_IN_COMMAND && staged.iter().all(is_plain);
    let words = if is_quotable {
        Vec::from_iter(staged.iter().cloned()).join(" ")
    } else {
        "PATH…".into()
    };
    Ok(Some(format!(
        "What is staged for {} stays staged. To unstage it: `git restore --staged -- {words}`.",
        list(&staged)
    )))
}

fn is_committed(file: &Written, commit: &mut Commit) -> Result<bool> {
    let Some((now, afterwards, first_at)) = &file.undo else { return Ok(false) };
    let [path, old_path] = file.paths.each_ref().map(Path::new);
    // A commit's time is cut to the second.
    if commit.at.0 + 1_000_000 < first_at.0 {
        return Ok(false);
    }
    if path != old_path && commit.has(path) != commit.has(old_path) {
        return Ok(commit.has(path));
    }
    Ok(match commit.read(path)? {
        Found::Unread(_) => false,
        found => committed::with_version(&found, |text| now.has_committed_part(afterwards, text)),
    })
}
