//! Who changed what. The recorder keeps one chain of versions for each file, as the disk had them.
//! The rest reads those chains, and takes agents' lines out of the working files.

pub mod blame;
mod chain;
mod commands;
mod committed;
pub mod coverage;
pub mod discarded;
mod disk;
mod lines;
mod net;
pub mod patch;
mod paths;
pub mod recorder;
pub mod renames;
pub mod reported;
pub mod review;
mod selection;
pub mod spool;
mod stated;
pub mod uncommitted;
pub mod undo;
pub mod unshared;

use subagents_core::event::Missing;
use subagents_core::limits;

pub use self::chain::{Author, texts_of};
pub use self::lines::diff;
pub use self::net::{Changes, FileChange};
pub use self::paths::{real_path, relative, root_of};
pub use self::selection::{Part, Scope, turn_start, turn_start_in};

/// Why a file has no diff, or cannot be undone.
pub fn why_missing(missing: Missing) -> String {
    match missing {
        Missing::Binary => "it is binary".to_owned(),
        Missing::TooLarge => format!("it is larger than {} MiB", limits::FILE_BYTES >> 20),
        Missing::NotKept => "its text was not kept".to_owned(),
        Missing::Unseen => "the exact change was not seen".to_owned(),
    }
}
