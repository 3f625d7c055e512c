//! Nodes: other machines and containers whose agents show here.
//!
//! The host runs a node's command prefix and pulls that node's journal over its stdio. One
//! process, `hold`, keeps every link up for as long as anything has a `lease`.

pub mod admit;
mod connection;
pub mod enrolled;
pub mod hold;
pub mod install;
pub mod lease;
mod link;
pub mod mirror;
pub mod protocol;
pub mod remote;
pub mod shell;
mod skew;
pub mod state;
pub mod transport;

pub use self::connection::Greeting;
