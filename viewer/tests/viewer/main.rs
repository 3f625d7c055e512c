//! The viewer, driven by keys and clicks and read as lines of text.

mod acting;
mod finding;
mod paging;
mod picking;
mod reading;
mod reviewing;
mod rig;
