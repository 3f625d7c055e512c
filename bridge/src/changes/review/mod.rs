//! A checkout's uncommitted changes as edits that each have one owner, and that a person can stage
//! or undo one by one.

pub mod of_agents;
mod owners;
mod phases;
mod read;
mod staging;
mod versions;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::event::EditKind;
use subagents_core::{AgentId, Time};

pub use self::phases::Share;
pub use self::staging::{Direction, Staging};
use self::versions::Versions;
use super::Part;
use super::disk::Stamp;
use crate::system::git::{self, Difference, Git};

/// Indexes into a file's edits.
pub type Picked = BTreeSet<usize>;

/// In the order in which a review lists them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Agent(AgentId),
    Maybe { agents: Vec<AgentId>, during: Option<String> },
    SomeoneElse,
}

/// What git says of a checkout, and the stamps of those files. It is quick to get and to compare.
#[derive(Clone, PartialEq)]
pub struct Status {
    pub root: PathBuf,
    /// None outside git.
    pub differences: Option<BTreeMap<PathBuf, Difference>>,
    stamps: Vec<Option<Stamp>>,
    git: Git,
}

pub struct File {
    /// Absolute.
    pub path: PathBuf,
    /// Its committed path, if it was renamed.
    pub from: Option<PathBuf>,
    pub kind: EditKind,
    /// Differs once the file or its committed version has changed.
    pub stamp: String,
    /// Why it has no lines. It is then staged only whole.
    pub no_diff: Option<String>,
    /// Oldest first.
    pub edits: Vec<Edit>,
    pub lines: Vec<Line>,
    /// It came to its path by a rename.
    was_moved_in: bool,
    versions: Versions,
}

pub struct Edit {
    /// The same for as long as the file's stamp is.
    pub key: String,
    pub owner: Owner,
    pub at: Time,
    pub effect: Effect,
    /// What an undo knows it by, if it is on record.
    pub part: Option<Part>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Effect {
    Lines,
    /// It created or deleted the file.
    Existence,
    Rename,
    Mode,
    /// The index lacks lines that the commit and the file both have.
    Index,
    /// Anything that was done to a file with no diff.
    Whole,
}

/// The edits are named by their indexes.
pub struct Line {
    pub text: Vec<u8>,
    /// None for a line of the commit.
    pub added_by: Option<usize>,
    /// None for a line of the working file.
    pub removed_by: Option<usize>,
    pub is_in_index: bool,
}

impl Status {
    pub fn of(root: &Path) -> Result<Self> {
        Self::by(Git::at(root))
    }

    pub fn by(git: Git) -> Result<Self> {
        let root = git.root.clone();
        let differences = git::work_tree(&root).map(|_| git.differences()).transpose()?;
        let paths = differences.iter().flat_map(BTreeMap::keys);
        let stamps = paths.map(|path| Stamp::at(path)).collect();
        Ok(Self { root, differences, stamps, git })
    }
}

impl Owner {
    /// The agents that made the change, or may have.
    pub fn agents(&self) -> &[AgentId] {
        match self {
            Self::Agent(id) => std::slice::from_ref(id),
            Self::Maybe { agents, .. } => agents,
            Self::SomeoneElse => &[],
        }
    }
}

impl File {
    pub fn pick(&self, is_wanted: impl Fn(&Edit) -> bool) -> Picked {
        (0..self.edits.len()).filter(|index| is_wanted(&self.edits[*index])).collect()
    }

    /// Whether the working file is still as it was read.
    pub fn is_on_disk(&self) -> bool {
        Stamp::at(&self.path) == self.versions.stamp
    }

    fn edit_of(&self, effect: Effect) -> Option<usize> {
        self.edits.iter().position(|edit| edit.effect == effect)
    }
}
