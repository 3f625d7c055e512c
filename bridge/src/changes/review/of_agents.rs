//! The uncommitted edits that a command names by their agents.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::Agent;
use subagents_history::History;

use super::{Edit, File, Owner, Picked};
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
