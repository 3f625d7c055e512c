//! Sleeping until files change, by the same rules on every system.
//!
//! The rules are those of macOS's kqueue. A file's watch reports writes to that file. A folder's
//! watch reports that an entry came or went, but not which one, and never a write to a file in it.
//! So a reader names each file that it reads. Linux could tell us more and is not asked to, so a
//! reader that would be deaf on macOS is deaf on Linux too.

#[cfg_attr(target_os = "linux", path = "inotify.rs")]
#[cfg_attr(target_os = "macos", path = "kqueue.rs")]
mod queue;
mod table;

use std::collections::HashSet;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use self::queue::Queue;
use self::table::Table;

/// How often we look at the paths for which no watch was left.
const POLL_EVERY: Duration = Duration::from_millis(500);
/// Each takes a descriptor on macOS, and on Linux one of a number that the user's programs share.
const MOST_WATCHES: usize = 4096;

/// Thousands of paths may be watched, so those who keep a path share one copy.
pub type SharedPath = Arc<Path>;

/// Calls back, from a thread of its own, with each of its paths that may have changed.
///
/// A path need not exist, and may be deleted or replaced. Each is reported once as its watch
/// begins, so nothing is missed between a read and the watch.
pub struct FileWatcher {
    paths: HashSet<SharedPath>,
    changes: Sender<Change>,
    /// Interrupts the thread's sleep. It closes after `changes`, which ends the thread.
    bell: Option<UnixStream>,
}

struct Change {
    added: Vec<SharedPath>,
    removed: Vec<SharedPath>,
}

impl FileWatcher {
    pub fn new(wake: impl Fn(&Path) + Send + 'static) -> Self {
        let (queue, bell) = open_queue().ok().unzip();
        let (changes, received) = mpsc::channel();
        thread::spawn(move || follow(Table::new(queue, MOST_WATCHES), &received, wake));
        Self { paths: HashSet::new(), changes, bell }
    }

    /// With a channel that holds a message whenever something has changed.
    pub fn with_channel() -> (Self, Receiver<()>) {
        let (wake, woken) = mpsc::sync_channel(1);
        (Self::new(move |_| _ = wake.try_send(())), woken)
    }

    /// Watches these paths and no others: a file for its contents, a folder for its entries.
    pub fn watch(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let wanted: HashSet<_> = paths.into_iter().map(SharedPath::from).collect();
        let removed = self.paths.difference(&wanted).cloned().collect();
        self.change(wanted.into_iter().collect(), removed);
    }

    /// As `watch`, for a caller that has many paths and knows which of them differ.
    pub fn change(&mut self, mut added: Vec<SharedPath>, mut removed: Vec<SharedPath>) {
        added.retain(|path| self.paths.insert(path.clone()));
        removed.retain(|path| self.paths.remove(path));
        if added.is_empty() && removed.is_empty() {
            return;
        }
        let _ = self.changes.send(Change { added, removed });
        if let Some(bell) = &mut self.bell {
            let _ = bell.write(&[0]);
        }
    }
}

/// Gives the queue, and the bell that interrupts a wait on it.
fn open_queue() -> std::io::Result<(Queue, UnixStream)> {
    let (bell, ringing) = UnixStream::pair()?;
    // A bell too full to write to has rung already.
    bell.set_nonblocking(true)?;
    ringing.set_nonblocking(true)?;
    Ok((Queue::new(ringing)?, bell))
}

/// The thread's work, until its `FileWatcher` is dropped.
fn follow(mut table: Table, changes: &Receiver<Change>, wake: impl Fn(&Path)) {
    let mut polled_at = Instant::now();
    loop {
        match changes.try_recv() {
            Ok(change) => {
                for path in change.removed {
                    table.remove(&path);
                }
                for path in change.added {
                    table.add(path);
                }
            }
            Err(TryRecvError::Empty) if table.needs_polling() => {
                table.wait(Some(POLL_EVERY.saturating_sub(polled_at.elapsed())));
                if polled_at.elapsed() >= POLL_EVERY {
                    table.poll();
                    polled_at = Instant::now();
                }
            }
            Err(TryRecvError::Empty) => table.wait(None),
            Err(TryRecvError::Disconnected) => return,
        }
        for path in table.take_changed() {
            wake(&path);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Folder,
}

/// What a wait on the queue found.
enum Fired {
    Watches(Vec<queue::WatchId>),
    /// Events were lost.
    Unknown,
}

#[cfg(test)]
mod tests;
