//! Lines, and which line is which from one version of a text to the next. Nothing here knows of
//! files, agents or the history.

mod align;
mod apply;
mod committed;
pub mod diff;
mod format;
mod moves;
mod net;
mod pending;
mod recover;
mod revert;
mod slide;
mod staged;
mod weave;
mod window;

pub use self::format::sorted_essentials;
pub use self::pending::{Cause, PendingLine};
pub use self::recover::{Fates, Losses};
pub use self::revert::{Conflict, SingleHunks, merge};
pub use self::weave::{Hand, Lead, NextVersion, StepNumber, Weave, push_line};

#[cfg(test)]
mod tests;
