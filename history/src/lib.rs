//! The history of every agent, in SQLite. It knows nothing of the journal's files or the CLI.

mod archive;
mod calls;
mod cost;
mod discards;
mod edits;
mod erase;
mod error;
mod ingest;
mod list;
mod migrations;
pub mod otlp;
mod prices;
mod query;
mod retention;
mod search;
mod shell_diffs;
mod spending;
mod steps;
mod store;
mod texts;
pub mod transcript;
mod transcript_parts;

pub use self::discards::OpenDiscard;
pub use cost::{Cost, Costs};
pub use error::{Error, Result};
pub use ingest::{Batch, Imported, NewerLine, OnRecord};
pub use list::{Filter, Order};
pub use prices::{Prices, PricesError, plain as plain_model};
pub use query::{Recorded, in_tree_order};
pub use retention::{Pruned, Retention};
pub use spending::{PERIOD, Place, Spender, Spent};
pub use steps::{By, RunningCall, STEP_ROOM, StoredStep, position_of};
pub use store::History;
pub use texts::{TextReader, sha256};
pub use transcript_parts::own_transcript_parts;
