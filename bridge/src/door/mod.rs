//! The one-way door. People's orders pass through here; nothing that an agent reports does.

pub mod access;
pub mod act;
pub mod keys;
pub mod mailbox;
pub mod request;
pub(crate) mod stored;
