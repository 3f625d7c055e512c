//! Taking agents' edits out of the working files, and putting them back.

mod cautions;
mod conflict;
mod file;
mod plan;
mod restore;
mod root;
mod stack;
mod transaction;
pub mod unfinished;

use serde::{Deserialize, Serialize};

pub use self::plan::Plan;
pub(super) use self::root::DRAFT_FOLDER;
pub use self::stack::can_redo;
pub use self::transaction::UndoLock;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    #[default]
    Undo,
    Redo,
    Restore,
}

impl Direction {
    pub fn command(self) -> &'static str {
        match self {
            Self::Undo => "undo",
            Self::Redo => "redo",
            Self::Restore => "restore",
        }
    }

    pub fn opposite(self) -> Self {
        match self {
            Self::Undo => Self::Redo,
            Self::Redo | Self::Restore => Self::Undo,
        }
    }
}
