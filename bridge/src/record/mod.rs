//! The flight recorder: following agents now, and the history of what they did.

pub mod collector;
pub mod export;
pub mod facts;
pub mod feed;
pub mod follow;
pub mod lines;
pub mod output;
pub mod page;
pub mod progress;
pub mod recorder;
pub mod scope;
pub mod sessions;
pub mod subject;
pub mod table;

pub use self::recorder::Recorder;
