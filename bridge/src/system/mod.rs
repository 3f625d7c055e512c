//! The operating system: the clock, paths, private files, processes and the terminal.

pub mod clock;
pub mod editor;
pub mod files;
pub mod git;
pub mod pager;
pub mod paths;
pub mod process;
pub mod random;
pub mod socket;
pub mod terminal;
pub mod tmux;
pub mod tree_watcher;
mod watcher;

use subagents_core::Time;

pub use self::paths::Paths;
pub use self::watcher::{FileWatcher, SharedPath};

/// Made once, in `main`, and passed to whatever needs a path or the time.
#[derive(Clone, Copy)]
pub struct System {
    pub paths: &'static Paths,
    pub clock: fn() -> Time,
}

impl System {
    pub fn now(self) -> Time {
        (self.clock)()
    }

    pub fn at(paths: Paths) -> Self {
        Self { paths: Box::leak(Box::new(paths)), clock: clock::now }
    }
}
