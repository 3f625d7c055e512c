//! The sidebar: rows become lines, and input becomes calls on a `Host`. Only `zellij.rs` knows
//! Zellij, so all of this is tested natively.

mod actions;
mod app;
mod dialog;
mod dock;
pub mod host;
mod input;
mod link;
mod outline;
pub mod paint;
mod roster;
mod stage;
mod workspace;

pub use app::{App, Input};
