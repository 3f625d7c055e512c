//! The viewer, driven by keys and clicks and read as lines of text.

mod acting;
mod finding;
mod paging;
mod reading;
mod reviewing;
mod rig;
