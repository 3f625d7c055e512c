//! The one-way door. People's orders pass through here; nothing that an agent reports does.

pub mod mailbox;
pub mod request;
