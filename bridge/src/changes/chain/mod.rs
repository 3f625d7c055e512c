//! Each file's changes in order, whoever made them.

mod load;
mod woven;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use subagents_core::event::{EditKind, FileEdit, Missing, Version};
use subagents_core::{AgentId, Time};
use subagents_history::{History, RunningCall};

pub use self::load::{of_agents, of_paths};
pub use self::woven::{Woven, hash_of};
use super::disk::{self, Content, Found};
use super::paths::relative;

#[derive(Debug, Clone, PartialEq)]
pub enum Author {
    Agent(AgentId),
    /// One of these calls, or anybody else.
    Maybe(Vec<RunningCall>),
    Git,
    SomeoneElse,
    /// The change came while nothing was being recorded.
    Unwatched,
    /// A person's undo or redo.
    Undo(Undo),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Undo {
    /// The agent that the person named.
    pub agent: AgentId,
    pub at: Time,
    pub position: i64,
    pub is_redo: bool,
    /// It put back what had been discarded. `is_redo` is set too.
    pub is_restore: bool,
}

/// One change to one file.
#[derive(Clone)]
pub struct Step {
    pub by: Author,
    pub at: Time,
    /// Its place among the steps of all files.
    pub position: i64,
    /// What an undo knows it by.
    pub id: String,
    /// The file's repository, or else the folder in which the agent worked.
    pub root: String,
    pub file: FileEdit,
    /// The version before it was not seen, and is the last that git or the history had.
    pub is_rough: bool,
    /// It is several writes, which were read as one.
    pub is_blurred: bool,
    /// If git had a part in it, the agents that were running a git command which discards this file.
    pub discarders: Vec<AgentId>,
    /// The undo that took it out, unless a redo has put it back.
    pub undone_by: Option<Undo>,
    /// The same for each hunk that was taken out singly, by its index.
    pub undone_hunks: BTreeMap<usize, Undo>,
    /// For an undo or a redo, the ids of the steps and hunks that it took out or put back.
    pub reverts: Vec<String>,
}

/// One file's steps in order, through its renames. There is at least one.
#[derive(Clone)]
pub struct Chain {
    pub steps: Vec<Step>,
    /// Another file has since been moved to its path.
    pub is_displaced: bool,
}

impl Author {
    pub fn agent(&self) -> Option<AgentId> {
        if let Self::Agent(id) = self { Some(*id) } else { None }
    }

    pub fn calls(&self) -> &[RunningCall] {
        if let Self::Maybe(calls) = self { calls } else { &[] }
    }

    /// False if it may only have moved text that already existed.
    pub fn is_writer(&self) -> bool {
        matches!(self, Self::Agent(_) | Self::Maybe(_) | Self::SomeoneElse)
    }
}

impl Step {
    pub fn new(by: Author, at: Time, position: i64, root: &str, file: FileEdit) -> Self {
        Self {
            by,
            at,
            position,
            id: position.to_string(),
            root: root.to_owned(),
            file,
            is_rough: false,
            is_blurred: false,
            discarders: Vec::new(),
            undone_by: None,
            undone_hunks: BTreeMap::new(),
            reverts: Vec::new(),
        }
    }

    pub fn is_undone(&self) -> bool {
        self.undone_by.is_some()
    }

    /// The undos that stand, each with the hunk that it took out, or None for the whole step.
    pub fn undos(&self) -> impl Iterator<Item = (Option<usize>, Undo)> {
        let singles = self.undone_hunks.iter().map(|(hunk, undo)| (Some(*hunk), *undo));
        self.undone_by.map(|undo| (None, undo)).into_iter().chain(singles)
    }

    /// What an undo knows one of its hunks by.
    pub fn hunk_id(&self, hunk: usize) -> String {
        format!("{}#{hunk}", self.id)
    }

    /// For an undo or a redo, each single hunk in `reverts`, as its step's id and its index.
    fn reverted_hunks(&self) -> impl Iterator<Item = (&str, usize)> {
        let parts = self.reverts.iter().filter_map(|id| id.rsplit_once('#'));
        parts.filter_map(|(step, hunk)| Some((step, hunk.parse().ok()?)))
    }

    /// For a step that threw work away, whether this agent may have done that.
    pub fn may_be_discard_by(&self, agent: AgentId) -> bool {
        self.discarders.contains(&agent) || self.by == Author::Agent(agent)
    }

    pub fn creates_or_deletes(&self) -> bool {
        matches!(self.file.kind, EditKind::Created | EditKind::Deleted)
    }

    /// The file's mode before and after, if the step changed it.
    pub fn mode_change(&self) -> Option<(u32, u32)> {
        let modes = (self.file.before.as_ref()?.mode, self.file.after.as_ref()?.mode);
        (modes.0 != modes.1).then_some(modes)
    }
}

impl Chain {
    fn last(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }

    /// The file's latest path.
    pub fn path(&self) -> &str {
        &self.last().file.path
    }

    /// Every path that the file has had.
    pub fn paths(&self) -> BTreeSet<&String> {
        self.steps.iter().flat_map(|step| step.file.paths()).collect()
    }

    /// Whether the file ever lay at or below this path, which is absolute or starts from its root.
    pub fn is_under(&self, wanted: &Path) -> bool {
        self.steps.iter().any(|step| {
            step.file.paths().any(|path| {
                Path::new(path).starts_with(wanted)
                    || Path::new(relative(path, &step.root)).starts_with(wanted)
            })
        })
    }

    /// The file as it is now, if it is on this machine.
    pub fn read(&self) -> Found {
        if self.is_displaced { Found::Absent } else { disk::read(self.path().as_ref()).found }
    }
}

/// The texts before and after one change, if they are on record. A file that does not exist is empty.
pub fn texts_of(history: &History, file: &FileEdit) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
    if file.missing.is_some() {
        return Ok(None);
    }
    Ok(match (load(history, &file.before)?, load(history, &file.after)?) {
        (Found::Unread(_), _) | (_, Found::Unread(_)) => None,
        (before, after) => Some((before.bytes().to_vec(), after.bytes().to_vec())),
    })
}

pub fn load(history: &History, version: &Option<Version>) -> Result<Found> {
    let Some(Version { sha256, mode }) = version else { return Ok(Found::Absent) };
    Ok(match history.text(sha256)? {
        Some(bytes) => Found::File(Content { bytes, mode: mode & 0o777 }),
        None => Found::Unread(Missing::NotKept),
    })
}
