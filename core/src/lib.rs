//! Events in, tree out. No I/O and no clock, so that the bridge, the plugin and the browser
//! page all run the same code and cannot disagree.

pub mod event;
pub mod id;
pub mod limits;
pub mod secrets;
pub mod text;
pub mod time;
pub mod transcript;
