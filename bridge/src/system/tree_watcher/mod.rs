//! Every write to the files of many folders, in the order in which the writes happened. Only Linux
//! tells that.

#[cfg_attr(target_os = "linux", path = "inotify.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod platform;

use std::path::PathBuf;

pub use self::platform::TreeWatcher;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Happening {
    Created,
    Written,
    /// It had been open for writing.
    Closed,
    Attributes,
    MovedIn,
    Removed,
    FolderCame,
    FolderWent,
    /// The system dropped events, for any folder.
    Overflow,
}

pub struct TreeEvent {
    pub path: PathBuf,
    pub what: Happening,
}
