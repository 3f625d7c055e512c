//! Which agent wrote each line that a file has now.

use std::ops::Range;

use anyhow::Result;
use subagents_core::{AgentId, Time};
use subagents_history::History;

use super::diff::{self, Region};
use super::edit_log::{self, FileLog};
use super::{Texts, bytes};

/// Who wrote a line, and when.
#[derive(Clone, Copy, PartialEq)]
pub struct Author {
    pub agent: AgentId,
    pub at: Time,
}

/// The author of each line of `text`, or None for a line that no recorded edit wrote.
/// `path` is absolute, with links resolved.
pub fn of_file(history: &History, path: &str, text: &[u8]) -> Result<Vec<Option<Author>>> {
    let logs = edit_log::of_paths(history, None, [path.to_owned()].into())?;
    let latest = logs
        .iter()
        .filter(|log| log.path() == path)
        .max_by_key(|log| log.steps.last().map(|step| step.order));
    of_log(history, latest.unwrap_or(&FileLog::default()), text)
}

/// Each edit is compared with the present text itself, so a line keeps its author through an undo
/// and a redo, or a switch of branches and back.
pub(super) fn of_log(history: &History, log: &FileLog, text: &[u8]) -> Result<Vec<Option<Author>>> {
    let mut authors = vec![None; diff::lines(text).len()];
    for run in log.runs(|step| step.is_edit() && !step.is_undone) {
        let Ok(Texts { before, after }) = edit_log::texts(history, run)? else { continue };
        let last = &run[run.len() - 1];
        let changed_since = diff::regions(bytes(&after), text);
        let written = diff::regions(bytes(&before), bytes(&after));
        for line in written.into_iter().flat_map(|region| region.new) {
            if let Some(present_line) = follow_line(line, &changed_since) {
                authors[present_line] = Some(Author { agent: last.agent, at: last.at });
            }
        }
    }
    Ok(authors)
}

/// The number that a line has after these changes. None if they replaced it.
fn follow_line(line: usize, changes: &[Region]) -> Option<usize> {
    let above = changes.partition_point(|region| region.old.start <= line);
    match changes[..above].last() {
        Some(region) if region.old.contains(&line) => None,
        Some(region) => Some(region.new.end + line - region.old.end),
        None => Some(line),
    }
}

/// `line 3` or `lines 3-5`, counted from 1. An empty range is named by the line after it.
pub(super) fn numbered(lines: &Range<usize>) -> String {
    match lines.len() {
        0 | 1 => format!("line {}", lines.start + 1),
        _ => format!("lines {}-{}", lines.start + 1, lines.end),
    }
}
