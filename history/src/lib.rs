//! The record of every agent, in SQLite. It knows nothing of the journal's files or the CLI.

mod archive;
mod calls;
mod cost;
mod erase;
mod error;
mod ingest;
mod list;
pub mod otlp;
mod prices;
mod prune;
mod query;
mod search;
mod store;
pub mod story;

pub use cost::{Cost, Costs};
pub use error::{Error, Result};
pub use ingest::Batch;
pub use list::{Filter, Order};
pub use prices::{Prices, PricesError};
pub use prune::{Pruned, Retention};
pub use query::{Recorded, in_tree_order};
pub use store::History;
