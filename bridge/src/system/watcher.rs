//! Sleeping until files change. Where the system has no watches left, it looks twice a second.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

const POLL_EVERY: Duration = Duration::from_millis(500);

type Callback = Arc<dyn Fn(Option<&Path>) + Send + Sync>;

/// Calls back, from another thread, with the path that changed, or none if any may have.
pub struct FileWatcher {
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
    /// A watched folder was deleted, and its watch with it.
    stale: Arc<AtomicBool>,
    wake: Callback,
    /// Dropping this ends the polling thread.
    polling: Option<mpsc::Sender<()>>,
}

impl FileWatcher {
    pub fn new(wake: impl Fn(Option<&Path>) + Send + Sync + 'static) -> Self {
        let (wake, stale): (Callback, Arc<AtomicBool>) = (Arc::new(wake), Arc::default());
        let (callback, gone) = (wake.clone(), stale.clone());
        let watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| match event {
                Ok(event) if event.kind.is_access() => {}
                Ok(event) if !event.paths.is_empty() => {
                    if matches!(event.kind, EventKind::Remove(_)) {
                        gone.store(true, Ordering::Relaxed);
                    }
                    event.paths.iter().for_each(|path| callback(Some(path)));
                }
                _ => callback(None),
            });
        Self { watcher: watcher.ok(), watched: BTreeSet::new(), stale, wake, polling: None }
    }

    /// With a channel that holds a message whenever something has changed.
    pub fn with_channel() -> (Self, mpsc::Receiver<()>) {
        let (wake, woken) = mpsc::sync_channel(1);
        (Self::new(move |_| _ = wake.try_send(())), woken)
    }

    /// Watches the files directly in these folders, and no others. A folder that does not exist
    /// yet is replaced by the nearest one above it, so call this again after each change.
    pub fn watch(&mut self, folders: impl IntoIterator<Item = PathBuf>) {
        let existing =
            |folder: PathBuf| folder.ancestors().find(|up| up.is_dir()).map(Path::to_owned);
        let wanted: BTreeSet<_> = folders.into_iter().filter_map(existing).collect();
        let stale = self.stale.swap(false, Ordering::Relaxed);
        let mut complete = self.watcher.is_some();
        if let Some(watcher) = &mut self.watcher {
            for folder in self.watched.extract_if(.., |folder| !wanted.contains(folder)) {
                let _ = watcher.unwatch(&folder);
            }
            for folder in wanted {
                let is_new = !self.watched.contains(&folder);
                if !is_new && !stale {
                    continue;
                }
                if watcher.watch(&folder, RecursiveMode::NonRecursive).is_err() {
                    self.watched.remove(&folder);
                    complete = false;
                } else if self.watched.insert(folder) {
                    // Whatever changed before the watch began would otherwise go unseen.
                    (self.wake)(None);
                }
            }
        }
        if complete {
            self.polling = None;
        } else if self.polling.is_none() {
            self.polling = Some(poll(self.wake.clone()));
        }
    }
}

fn poll(wake: Callback) -> mpsc::Sender<()> {
    let (alive, stopped) = mpsc::channel();
    std::thread::spawn(move || {
        while stopped.recv_timeout(POLL_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
            wake(None);
        }
    });
    alive
}
