//! Which agent wrote each line that a file has now.

use std::ops::Range;

use anyhow::Result;
use subagents_core::{AgentId, Time};
use subagents_history::History;

use super::record::{self, FileLog};
use super::{bytes, diff};

/// None for a line that no edit on record wrote.
pub type Author = Option<(AgentId, Time)>;

/// `path` is absolute, with links resolved.
pub fn of_file(history: &History, path: &str, text: &[u8]) -> Result<Vec<Author>> {
    let logs = record::of_paths(history, None, [path.to_owned()].into())?;
    let here = logs.iter().filter(|log| log.path() == path);
    let latest = here.max_by_key(|log| log.steps.last().map(|step| step.order));
    of_log(history, latest.unwrap_or(&FileLog { steps: Vec::new() }), text)
}

/// Each edit is compared with the present text itself, so a line keeps its author through an undo
/// and a redo, or a switch of branches and back.
pub(super) fn of_log(history: &History, log: &FileLog, text: &[u8]) -> Result<Vec<Author>> {
    let mut authors = vec![None; diff::lines(text).len()];
    for run in log.runs(|step| step.edit.is_some() && !step.is_undone) {
        let Ok((before, after)) = record::texts(history, run)? else { continue };
        let (last, since) = (&run[run.len() - 1], diff::regions(bytes(&after), text));
        for line in diff::regions(bytes(&before), bytes(&after)).into_iter().flat_map(|it| it.new) {
            let passed = since.partition_point(|region| region.old.start <= line);
            let now = match passed.checked_sub(1).map(|index| &since[index]) {
                Some(region) if region.old.contains(&line) => continue,
                Some(region) => region.new.end + line - region.old.end,
                None => line,
            };
            authors[now] = Some((last.agent, last.at));
        }
    }
    Ok(authors)
}

/// `line 3` or `lines 3-5`, counted from 1. An empty range is named by the line after it.
pub(super) fn numbered(lines: &Range<usize>) -> String {
    match lines.len() {
        0 | 1 => format!("line {}", lines.start + 1),
        _ => format!("lines {}-{}", lines.start + 1, lines.end),
    }
}
