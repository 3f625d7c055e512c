//! Finds the files that were renamed while nothing was being recorded, so that their lines keep their
//! authors.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::Time;
use subagents_core::event::FileEdit;
use subagents_history::{History, StoredStep};

use super::chain;
use super::disk::{self, Found, Stamp};
use super::paths::to_text;
use crate::system::git::{self, Git};

/// For a command that is about to read the chains of a repository.
pub fn follow_in(history: &mut History, now: Time, root: &Path) -> Result<()> {
    if git::work_tree(root).is_none() {
        return Ok(());
    }
    follow(history, now, root, |_| false, || Git::at(root).files().unwrap_or_default())
}

/// A file that is gone was renamed if one of the `candidates` has its last text, and no chain. Files
/// whose changes are `is_pending` are left alone.
pub(super) fn follow(
    history: &mut History,
    now: Time,
    root: &Path,
    is_pending: impl Fn(&Path) -> bool,
    candidates: impl FnOnce() -> Vec<PathBuf>,
) -> Result<()> {
    let mut gone = Vec::new();
    let mut by_size: HashMap<usize, Vec<(String, Found)>> = HashMap::new();
    for (path, version) in history.heads_below(&to_text(root))? {
        if version.is_some() && Stamp::at(path.as_ref()).is_none() && !is_pending(path.as_ref()) {
            let last = chain::load(history, &version)?;
            by_size.entry(last.bytes().len()).or_default().push((path.clone(), last));
            gone.push(path);
        }
    }
    by_size.remove(&0);

    let candidates = if by_size.is_empty() { Vec::new() } else { candidates() };
    for path in candidates.iter().filter(|path| !is_pending(path)) {
        let size = path.symlink_metadata().map_or(0, |file| file.len() as usize);
        let Some(same_size) = by_size.get_mut(&size) else { continue };
        let found = disk::read(path).found;
        if let Some(index) = same_size.iter().position(|(_, last)| last.bytes() == found.bytes())
            && !history.has_chain(&to_text(path))?
        {
            let (from, last) = same_size.remove(index);
            let position = Some(history.next_position(now)?);
            let file = disk::describe(path, Some(from.as_ref()), &last, &found);
            let file = FileEdit { position, ..file };
            history.store_step(&StoredStep::by_someone_else(now, to_text(root), file), &[])?;
        }
    }
    // So that the search is made only once for each file.
    Ok(history.forget_head_versions(&gone)?)
}
