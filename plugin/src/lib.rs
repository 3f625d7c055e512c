//! The sidebar: rows become lines, and input becomes calls on a `Host`. Only `zellij/` knows
//! Zellij, so all of this is tested natively.

mod app;
mod dialog;
mod dock;
pub mod host;
mod link;
mod outline;
pub mod paint;
mod roster;
mod stage;
mod workspace;

pub use app::{App, Input};
