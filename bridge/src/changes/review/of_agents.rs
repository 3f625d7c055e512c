//! The uncommitted edits of some agents.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::{Agent, Time};
use subagents_history::History;

use super::{Edit, File, Owner, Picked, Status};
use crate::changes::disk;
use crate::changes::selection::{Scope, Selection};
use crate::system::git;

/// The repositories in which these agents changed files, or may have.
pub fn repositories(history: &History, agents: &[Agent]) -> Result<BTreeSet<PathBuf>> {
    let mut folders = BTreeSet::new();
    for agent in agents {
        let paths = [history.edited_paths(agent.id)?, history.maybe_edited_paths(agent.id)?];
        folders.extend(
            paths.concat().iter().filter_map(|path| Path::new(path).parent().map(Path::to_owned)),
        );
    }
    Ok(folders.iter().filter_map(|folder| Some(git::work_tree(folder)?.folder)).collect())
}

pub fn picks<'a>(
    history: &History,
    agents: &[Agent],
    scope: &Scope,
    root: &Path,
    files: &'a [File],
) -> Result<Vec<(&'a File, Picked)>> {
    let selection = Selection::new(history, agents, scope)?;
    let is_wanted = |edit: &Edit| {
        edit.at >= selection.since
            && (scope.takes_maybe || matches!(edit.owner, Owner::Agent(_)))
            && edit.owner.agents().iter().any(|id| selection.has_agent(*id))
    };
    let is_named = |file: &&File| {
        let is_under = |named: &PathBuf| {
            [&file.path]
                .into_iter()
                .chain(&file.from)
                .any(|path| path.starts_with(root.join(named)))
        };
        scope.paths.is_empty() || scope.paths.iter().any(is_under)
    };
    let picks = files.iter().filter(is_named).map(|file| (file, file.pick(is_wanted)));
    Ok(picks.filter(|(_, picked)| !picked.is_empty()).collect())
}

/// How many of these files still have an uncommitted edit that an agent made `since`. Each comes with
/// the time of its last such edit, and only one that was written or committed later has to be read.
pub fn count_left(
    history: &History,
    status: &Status,
    edited: &BTreeMap<PathBuf, Time>,
    since: Time,
) -> Result<usize> {
    let mut status = status.clone();
    let Some(differences) = &mut status.differences else { return Ok(edited.len()) };
    differences.retain(|path, _| edited.contains_key(path));
    // A commit's time is cut to the second.
    let committed_before = Time::from_secs(status.git.time_of_head().unwrap_or(0) + 1);
    let untouched = differences.extract_if(.., |path, _| {
        let last_edit = edited[path];
        committed_before <= last_edit
            && disk::changed_at(path).is_some_and(|changed| changed / 1000 <= last_edit.0)
    });
    let untouched = untouched.count();
    if differences.is_empty() {
        return Ok(untouched);
    }

    let is_agents = |edit: &Edit| matches!(edit.owner, Owner::Agent(_)) && edit.at >= since;
    let files = status.files(history)?;
    Ok(untouched + files.iter().filter(|file| file.edits.iter().any(is_agents)).count())
}
