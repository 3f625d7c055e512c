//! The sidebar: rows become lines, and input becomes calls on a `Host`. Only `zellij/` knows
//! Zellij, so the rest also runs in a terminal, as `watch`, and is tested natively.

mod app;
pub mod byte_list;
mod dialog;
mod filter;
pub mod host;
mod likeness;
mod link;
mod outline;
mod own_pane;
pub mod paint;
pub mod request;
mod swaps;
mod tree;
mod workspace;

pub use app::{App, Input};
