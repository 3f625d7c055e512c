//! What is kept on disk: the journal, its checkpoint, and the history.

mod history;
pub mod journal;
pub mod lookup;
pub mod panes;
mod present;
pub mod problems;
pub mod requests;
mod versioned;

pub use self::history::{HistoryStore, history_path, parser, prices, prices_path};
pub use self::journal::Journal;
pub use self::present::Present;
pub use self::versioned::Versioned;
