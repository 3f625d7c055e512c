//! The record of every agent, in SQLite. It knows nothing of the journal's files or the CLI.

mod archive;
mod calls;
mod cost;
mod edits;
mod erase;
mod error;
mod ingest;
mod list;
pub mod otlp;
mod prices;
mod prune;
mod query;
mod search;
mod shares;
mod shell_diffs;
mod spending;
mod store;
pub mod story;

pub use cost::{Cost, Costs};
pub use edits::sha256;
pub use error::{Error, Result};
pub use ingest::{Batch, Imported, OnRecord};
pub use list::{Filter, Order};
pub use prices::{Prices, PricesError, plain as plain_model};
pub use prune::{Pruned, Retention};
pub use query::{Recorded, in_tree_order};
pub use spending::{PERIOD, Spender, Spent};
pub use store::History;
