//! Entries in, styled rows of a given width out. Agents' text is made safe here.

pub mod code;
mod diff;
pub mod entry;
pub mod markdown;
pub mod rows;
mod table;
pub mod trailer;
pub mod words;
