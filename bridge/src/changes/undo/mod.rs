//! Taking agents' edits out of the working files, and putting them back.

mod conflict;
mod plan;
mod root;
mod transaction;

pub use self::plan::Plan;
pub use self::transaction::Turn;
