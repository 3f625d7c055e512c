//! The net change that some agents made to each file, leaving out everybody else's edits.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use subagents_core::event::{EditKind, Lines, Missing};
use subagents_core::{Agent, AgentId, Time};
use subagents_history::History;

use super::edit_log::{self, FileLog, Step};
use super::{Content, Texts, bytes, coverage, diff, relative};

pub struct Changes {
    pub files: Vec<FileChange>,
    /// What may be missing from the list, in a sentence.
    pub gap: Option<String>,
}

pub struct FileChange {
    /// From the repository, or absolute if it lies outside.
    pub path: String,
    /// Its path before, if it was renamed.
    pub from: Option<String>,
    /// Every absolute path that an undo of it may write.
    pub paths: BTreeSet<String>,
    pub kind: EditKind,
    pub lines: Lines,
    pub missing: Option<Missing>,
    pub is_undone: bool,
    /// The other agents that have edited the file since the conversation began.
    pub also_changed_by: Vec<AgentId>,
    /// There are several if others changed the same lines between these agents' edits.
    pub diffs: Vec<FileDiff>,
}

pub struct FileDiff {
    /// None if the file did not exist.
    pub old_mode: Option<u32>,
    /// None if the file was deleted.
    pub new_mode: Option<u32>,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    pub hunks: Vec<u8>,
    lines: Lines,
}

impl FileDiff {
    fn of(Texts { before, after }: &Texts) -> Self {
        let (hunks, lines) = diff::hunks(bytes(before), bytes(after));
        Self {
            old_mode: before.as_ref().map(|file| file.mode),
            new_mode: after.as_ref().map(|file| file.mode),
            old: bytes(before).to_vec(),
            new: bytes(after).to_vec(),
            hunks,
            lines,
        }
    }
}

impl Changes {
    /// With `only`, just the files at or below those paths.
    pub fn of(history: &History, agents: &[Agent], only: &[PathBuf]) -> Result<Self> {
        let since = history.main_of(&agents[0])?.started_at;
        let mut files = Vec::new();
        // Each machine has its own files.
        let nodes: BTreeSet<_> = agents.iter().map(|agent| &agent.origin.node).collect();
        for node in nodes {
            let on_node: Vec<_> =
                agents.iter().filter(|agent| agent.origin.node == *node).cloned().collect();
            let ids = on_node.iter().map(|agent| agent.id).collect();
            for log in edit_log::of_agents(history, &on_node)? {
                if only.is_empty() || only.iter().any(|path| log.is_under(path)) {
                    files.extend(FileChange::of(history, &log, &ids, since)?);
                }
            }
        }
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(Self { files, gap: coverage::gap(history, agents)? })
    }
}

impl FileChange {
    /// None if the edits cancel out.
    fn of(
        history: &History,
        log: &FileLog,
        agents: &BTreeSet<AgentId>,
        since: Time,
    ) -> Result<Option<Self>> {
        let (own, others): (Vec<&Step>, Vec<&Step>) =
            log.steps.iter().partition(|step| step.is_by(agents));
        let Some(first) = own.first() else { return Ok(None) };
        let last = own[own.len() - 1];
        let existed = first.file.kind != EditKind::Created;
        let exists = last.file.kind != EditKind::Deleted;
        let renamed_from = own
            .iter()
            .find_map(|step| step.file.from.as_ref())
            .filter(|from| **from != last.file.path);

        let mut parts = Vec::new();
        let mut missing = None;
        for run in log.runs(|step| step.is_by(agents)) {
            match edit_log::texts(history, run)? {
                Ok(texts) => add_edit(&mut parts, texts),
                Err(why) => missing = missing.or(Some(why)),
            }
        }
        parts.retain(|part| part.before != part.after || renamed_from.is_some());
        let cancels_out = parts.is_empty() && missing.is_none();
        let was_temporary = !existed && !exists;
        if cancels_out || was_temporary {
            return Ok(None);
        }

        let mut diffs = Vec::new();
        let lines = if missing.is_some() {
            own.iter().map(|step| step.file.lines).sum()
        } else {
            diffs.extend(parts.iter().map(FileDiff::of));
            diffs.iter().map(|diff| diff.lines).sum()
        };

        // A file that was renamed and then deleted is listed under its first name.
        let path = match renamed_from {
            Some(from) if !exists => from,
            _ => &last.file.path,
        };
        let from = match renamed_from {
            Some(from) if existed && exists => Some(relative(from, &last.root).to_owned()),
            _ => None,
        };
        let mut paths: BTreeSet<_> =
            own.iter().flat_map(|step| step.file.paths()).cloned().collect();
        paths.insert(log.path().to_owned());
        let other_editors: BTreeSet<_> = others
            .iter()
            .filter(|step| step.is_edit() && !step.is_undone && step.at >= since)
            .map(|step| step.agent)
            .collect();

        Ok(Some(Self {
            path: relative(path, &last.root).to_owned(),
            from,
            paths,
            kind: EditKind::of(existed, exists, renamed_from.is_some()),
            lines,
            missing,
            is_undone: own.iter().all(|step| step.is_undone),
            also_changed_by: Vec::from_iter(other_editors),
            diffs,
        }))
    }

    /// The file's path, or both paths of a rename.
    pub fn title(&self) -> String {
        match &self.from {
            Some(from) => format!("{from} -> {}", self.path),
            None => self.path.clone(),
        }
    }

    pub fn hunks(&self) -> String {
        self.diffs.iter().map(|diff| String::from_utf8_lossy(&diff.hunks)).collect()
    }
}

/// Merges an edit into the last part, or else begins a new part. The edit may start from a text
/// that holds other agents' edits.
fn add_edit(parts: &mut Vec<Texts>, edit: Texts) {
    let Some(last) = parts.last_mut() else {
        parts.push(edit);
        return;
    };
    if let Ok(merged) = merge(&edit.before, &last.after, &edit.after) {
        last.after = merged;
    } else if let Ok(with_theirs) = merge(&last.after, &last.before, &edit.before) {
        // This edit builds on the others' edits, so those go into both sides.
        *last = Texts { before: with_theirs, after: edit.after };
    } else {
        parts.push(edit);
    }
}

/// Both sides of a merge changed the same lines, or one side deleted what the other changed.
pub(super) struct Conflict;

/// Makes in `ours` the change from `ancestor` to `theirs`.
pub(super) fn merge(
    ancestor: &Option<Content>,
    ours: &Option<Content>,
    theirs: &Option<Content>,
) -> Result<Option<Content>, Conflict> {
    if ours == ancestor || ours == theirs {
        return Ok(theirs.clone());
    }
    if theirs == ancestor {
        return Ok(ours.clone());
    }
    let (Some(ancestor), Some(ours), Some(theirs)) = (ancestor, ours, theirs) else {
        return Err(Conflict);
    };
    let bytes =
        diffy::merge_bytes(&ancestor.bytes, &ours.bytes, &theirs.bytes).map_err(|_| Conflict)?;
    let mode = if ours.mode == ancestor.mode { theirs.mode } else { ours.mode };
    Ok(Some(Content { bytes, mode }))
}
