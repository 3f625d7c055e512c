//! What some agents' edits to each file come to, without anybody else's.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use subagents_core::event::{EditKind, Lines, Missing};
use subagents_core::{Agent, AgentId, Time};
use subagents_history::History;

use super::record::{self, FileLog, Step, Texts};
use super::{Content, bytes, coverage, diff, relative};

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
    /// Since their conversation began.
    pub also_changed_by: Vec<AgentId>,
    /// More than one where others changed its own lines between its edits.
    pub diffs: Vec<FileDiff>,
}

pub struct FileDiff {
    /// The modes before and after. None stands for no file.
    pub modes: [Option<u32>; 2],
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    pub hunks: Vec<u8>,
}

impl Changes {
    /// With `only`, just the files at or below those paths.
    pub fn of(history: &History, agents: &[Agent], only: &[PathBuf]) -> Result<Self> {
        let since = history.main_of(&agents[0])?.started_at;
        let mut files = Vec::new();
        // Each machine has its own files.
        let nodes: BTreeSet<_> = agents.iter().map(|agent| &agent.origin.node).collect();
        for node in nodes {
            let there: Vec<_> =
                agents.iter().filter(|it| it.origin.node == *node).cloned().collect();
            let ids = there.iter().map(|agent| agent.id).collect();
            for log in record::of_agents(history, &there)? {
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
        let (own, others): (Vec<&Step>, Vec<_>) = log.steps.iter().partition(|it| it.is_by(agents));
        let (Some(first), Some(last)) = (own.first(), own.last()) else { return Ok(None) };
        let from = own.iter().find_map(|step| step.file.from.as_ref());
        let from = from.filter(|from| **from != last.file.path);
        let existed = first.file.kind != EditKind::Created;
        let exists = last.file.kind != EditKind::Deleted;
        let (mut parts, mut missing) = (Vec::new(), None);
        for run in log.runs(|step| step.is_by(agents)) {
            match record::texts(history, run)? {
                Ok(texts) => join(&mut parts, texts),
                Err(why) => missing = missing.or(Some(why)),
            }
        }
        parts.retain(|(old, new)| missing.is_none() && (old != new || from.is_some()));
        if parts.is_empty() && missing.is_none() || !existed && !exists {
            return Ok(None);
        }
        let compare = |(old, new): &Texts| {
            let (hunks, lines) = diff::hunks(bytes(old), bytes(new));
            let modes = [old, new].map(|it| it.as_ref().map(|it| it.mode));
            (FileDiff { modes, old: bytes(old).to_vec(), new: bytes(new).to_vec(), hunks }, lines)
        };
        let (diffs, mut counts): (Vec<_>, Vec<_>) = parts.iter().map(compare).unzip();
        counts.extend(own.iter().filter(|_| missing.is_some()).map(|step| step.file.lines));
        let others =
            others.iter().filter(|it| it.edit.is_some() && !it.is_undone && it.at >= since);
        let path = from.filter(|_| !exists).unwrap_or(&last.file.path);
        let paths = own.iter().flat_map(|step| step.file.paths()).cloned();
        Ok(Some(Self {
            path: relative(path, &last.root).to_owned(),
            from: from.filter(|_| existed && exists).map(|it| relative(it, &last.root).to_owned()),
            paths: paths.chain([log.path().to_owned()]).collect(),
            kind: EditKind::of(existed, exists, from.is_some()),
            lines: counts.into_iter().sum(),
            missing,
            is_undone: own.iter().all(|step| step.is_undone),
            also_changed_by: Vec::from_iter(BTreeSet::from_iter(others.map(|step| step.agent))),
            diffs,
        }))
    }

    /// Its path, or both of a rename.
    pub fn title(&self) -> String {
        self.from.iter().chain([&self.path]).cloned().collect::<Vec<_>>().join(" -> ")
    }

    pub fn hunks(&self) -> String {
        self.diffs.iter().map(|diff| String::from_utf8_lossy(&diff.hunks)).collect()
    }
}

/// Adds the next edit. It may start from a text that holds the edits of others.
fn join(parts: &mut Vec<Texts>, (before, after): Texts) {
    let Some((base, result)) = parts.last_mut() else { return parts.push((before, after)) };
    if let Some(picked) = merge(&before, result, &after) {
        *result = picked;
    } else if let Some(with_theirs) = merge(result, base, &before) {
        // This edit builds on theirs, so theirs go into both sides.
        (*base, *result) = (with_theirs, after);
    } else {
        parts.push((before, after));
    }
}

/// Makes in `ours` the change from `ancestor` to `theirs`. None on a conflict.
pub(super) fn merge(
    ancestor: &Option<Content>,
    ours: &Option<Content>,
    theirs: &Option<Content>,
) -> Option<Option<Content>> {
    match (ancestor, ours, theirs) {
        _ if ours == ancestor || ours == theirs => Some(theirs.clone()),
        _ if theirs == ancestor => Some(ours.clone()),
        (Some(ancestor), Some(ours), Some(theirs)) => {
            let bytes = diffy::merge_bytes(&ancestor.bytes, &ours.bytes, &theirs.bytes).ok()?;
            let mode = if ours.mode == ancestor.mode { theirs.mode } else { ours.mode };
            Some(Some(Content { bytes, mode }))
        }
        _ => None,
    }
}
