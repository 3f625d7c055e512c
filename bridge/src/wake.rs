//! Sleeping until files change. Where the system has no watches left, it looks twice a second.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

const POLL_EVERY: Duration = Duration::from_millis(500);

type Ring = Arc<dyn Fn(Option<&Path>) + Send + Sync>;

/// Calls back, from another thread, with the path that changed, or none if any may have.
pub struct Wake {
    watcher: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
    /// A watched folder was deleted, and its watch with it.
    stale: Arc<AtomicBool>,
    ring: Ring,
    /// Dropping this ends the polling thread.
    polling: Option<mpsc::Sender<()>>,
}

impl Wake {
    pub fn new(ring: impl Fn(Option<&Path>) + Send + Sync + 'static) -> Self {
        let (ring, stale): (Ring, Arc<AtomicBool>) = (Arc::new(ring), Arc::default());
        let (bell, gone) = (ring.clone(), stale.clone());
        let watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| match event {
                Ok(event) if event.kind.is_access() => {}
                Ok(event) if !event.paths.is_empty() => {
                    if matches!(event.kind, EventKind::Remove(_)) {
                        gone.store(true, Ordering::Relaxed);
                    }
                    event.paths.iter().for_each(|path| bell(Some(path)));
                }
                _ => bell(None),
            });
        Self { watcher: watcher.ok(), watched: BTreeSet::new(), stale, ring, polling: None }
    }

    /// Watches the files directly in these folders, and no others. A folder that does not exist
    /// yet is stood in for by the nearest one above it, so call this again after each ring.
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
                    (self.ring)(None);
                }
            }
        }
        if complete {
            self.polling = None;
        } else if self.polling.is_none() {
            self.polling = Some(poll(self.ring.clone()));
        }
    }
}

fn poll(ring: Ring) -> mpsc::Sender<()> {
    let (alive, stopped) = mpsc::channel();
    std::thread::spawn(move || {
        while stopped.recv_timeout(POLL_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
            ring(None);
        }
    });
    alive
}
