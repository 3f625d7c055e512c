//! People's orders, from the access check to the receipt. Nothing that an agent reports comes here.

pub mod access;
pub mod client;
pub mod comments;
pub mod connection;
mod first_answer;
pub mod handover;
pub mod keys;
pub mod mailbox;
pub mod open_request;
pub mod orders;
pub mod resume;
pub mod sidebar;
pub mod stops;
pub mod undo;
pub mod watchers;
