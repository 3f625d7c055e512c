//! Agents and their history as text, JSON, OTLP and pages.

pub mod changes;
pub mod export;
pub mod frame;
pub mod lines;
pub mod listing;
pub mod otlp;
pub mod output;
pub mod page;
pub mod sessions;
pub mod sharing;
pub mod summary;
pub mod table;
pub mod usage;
pub mod waterfall;
