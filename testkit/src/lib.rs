//! A mock model, sandboxes and terminals for testing zellij-subagents.

pub mod bridge;
pub mod capture;
pub mod harness;
pub mod model;
pub mod output;
pub mod process;
pub mod pty;
pub mod sandbox;
pub mod wait;
pub mod zellij;

pub use model::{Model, Script, Step};
pub use pty::Pty;
pub use sandbox::Sandbox;
