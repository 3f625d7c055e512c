//! What is kept on disk: the journal, its checkpoint, and the history.

mod history;
pub mod journal;
mod live_registry;
pub mod lookup;
pub mod panes;
pub mod problems;
pub mod requests;
pub mod reviews;
mod versioned;
pub mod warden;

pub use self::history::{HistoryStore, history_path, parser, prices, prices_path};
pub use self::journal::Journal;
pub use self::live_registry::LiveRegistry;
pub use self::versioned::Versioned;
