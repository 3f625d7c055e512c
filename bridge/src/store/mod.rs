//! What is kept on disk: the journal, its checkpoint, and the history.

mod history;
pub mod journal;
pub mod lookup;
mod present;
pub mod problems;
pub mod requests;
mod versioned;

use subagents_core::event::Origin;

pub use self::history::{HistoryStore, parser, prices};
pub use self::journal::Journal;
pub use self::present::Present;
pub use self::versioned::Versioned;

/// Begins the conversation's id in a report that `doctor` makes.
pub const TEST_PREFIX: &str = "zellij-subagents-test:";

/// No list of agents keeps such a report.
pub fn is_test(from: &Origin) -> bool {
    from.proxy && from.root.starts_with(TEST_PREFIX)
}
