//! The diff of a file of which some edit has only the hunks that its harness stated. Without the
//! file's texts, the edits cannot be joined into one diff, so each has its own.

use anyhow::Result;
use subagents_core::event::{EditKind, FileEdit};
use subagents_history::History;

use super::chain::texts_of;
use super::lines::diff;
use super::net::FileDiff;
use super::reported::USUAL_MODE;

/// One diff for each edit, in order. None at all if any edit has neither texts nor hunks.
pub fn diffs<'a>(
    history: &History,
    edits: impl Iterator<Item = &'a FileEdit> + Clone,
) -> Result<Vec<FileDiff>> {
    if edits.clone().all(|edit| edit.hunks.is_none()) {
        return Ok(Vec::new());
    }
    let mut diffs = Vec::new();
    for edit in edits {
        let Some(hunks) = hunks_of(history, edit)? else { return Ok(Vec::new()) };
        diffs.push(FileDiff {
            old_mode: (edit.kind != EditKind::Created).then_some(USUAL_MODE),
            new_mode: (edit.kind != EditKind::Deleted).then_some(USUAL_MODE),
            old: Vec::new(),
            new: Vec::new(),
            hunks,
            lines: edit.lines,
        });
    }
    Ok(diffs)
}

fn hunks_of(history: &History, edit: &FileEdit) -> Result<Option<Vec<u8>>> {
    match &edit.hunks {
        Some(hash) => Ok(history.text(hash)?),
        None => Ok(texts_of(history, edit)?.map(|(old, new)| diff::hunks(&old, &new).0)),
    }
}
