//! One change to one file, while its author is not settled.

use std::path::{Path, PathBuf};

use subagents_core::event::{EditKind, FileEdit};
use subagents_core::{AgentId, Time};
use subagents_history::{By, RunningCall, StoredStep};

use super::calls::{Call, CallId};
use crate::changes::paths::to_text;

#[derive(Clone)]
pub struct Change {
    pub position: i64,
    /// How many positions from its own are free, for the parts that it may be split into.
    pub room: i64,
    pub at: Time,
    /// In nanoseconds, by the file system's clock. None for a file that is gone.
    pub written_at: Option<i64>,
    pub root: PathBuf,
    pub file: FileEdit,
    /// The file was written, and has the same bytes as before. Such a change is not stored.
    pub is_empty: bool,
    /// How many times the file was written or replaced. None if that may not have been seen.
    pub writes: Option<u32>,
    /// Git may have made a part of it.
    pub is_partly_git: bool,
    pub is_rough: bool,
    /// The agents whose git commands may have thrown work away with it.
    pub discarders: Vec<AgentId>,
    pub suspects: Vec<Suspect>,
}

/// A call that was running, and so may have made the change.
#[derive(Clone)]
pub struct Suspect {
    pub id: CallId,
    pub call: Option<RunningCall>,
}

impl Suspect {
    pub fn of(call: &Call) -> Self {
        let running = call
            .caller
            .as_ref()
            .map(|caller| RunningCall { agent: caller.id(), id: caller.call.clone() });
        Self { id: call.id, call: running }
    }
}

impl Change {
    pub fn path(&self) -> &Path {
        Path::new(&self.file.path)
    }

    pub fn has_suspect(&self, call: CallId) -> bool {
        self.suspects.iter().any(|suspect| suspect.id == call)
    }

    /// Whether there was a version in between that was not seen.
    pub fn is_blurred(&self) -> bool {
        let removals = u32::from(self.file.kind == EditKind::Deleted);
        self.writes.is_some_and(|writes| writes + removals > 1)
    }

    pub fn to_step(&self) -> StoredStep {
        let by = if self.suspects.is_empty() {
            By::SomeoneElse
        } else {
            By::Maybe(self.suspects.iter().filter_map(|suspect| suspect.call.clone()).collect())
        };
        let file = FileEdit { position: Some(self.position), ..self.file.clone() };
        StoredStep {
            at: self.at,
            root: to_text(&self.root),
            file,
            by,
            is_rough: self.is_rough,
            is_blurred: self.is_blurred(),
            discarders: self.discarders.clone(),
        }
    }
}
