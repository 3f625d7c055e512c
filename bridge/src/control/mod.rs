//! People's orders, from the access check to the receipt. Nothing that an agent reports comes here.

pub mod access;
pub mod connection;
pub mod keys;
pub mod mailbox;
pub mod orders;
pub mod request;
