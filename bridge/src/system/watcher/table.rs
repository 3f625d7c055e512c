//! Keeps a watch on whatever is at each path, as files come, go and are replaced.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::mem;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::queue::{Queue, WatchId};
use super::{Fired, Kind, SharedPath};

pub struct Table {
    /// None if the system had none left to give. Every path is then polled.
    queue: Option<Queue>,
    most_watches: usize,
    entries: HashMap<SharedPath, Entry>,
    /// The paths behind each watch. Links can lead several to one file.
    watches: HashMap<WatchId, Vec<SharedPath>>,
    /// By folder, the paths directly in it that are missing, or are empty folders.
    awaited: HashMap<SharedPath, HashSet<SharedPath>>,
    polled: HashSet<SharedPath>,
    changed: HashSet<SharedPath>,
}

#[derive(Default)]
struct Entry {
    /// False for a folder that is watched only for the paths that are awaited in it.
    is_wanted: bool,
    state: State,
}

#[derive(Clone, Default, PartialEq)]
enum State {
    /// The watch on its folder tells when it comes.
    #[default]
    Missing,
    Watched(WatchId),
    /// It exists, but could not be watched. That is rare, so the stamp is boxed.
    Polled(Box<Stamp>),
}

/// Differs once a file has been written or replaced.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    kind: Kind,
    inode: u64,
    length: u64,
    modified: Option<SystemTime>,
}

impl Table {
    pub fn new(queue: Option<Queue>, most_watches: usize) -> Self {
        Self {
            queue,
            most_watches,
            entries: HashMap::new(),
            watches: HashMap::new(),
            awaited: HashMap::new(),
            polled: HashSet::new(),
            changed: HashSet::new(),
        }
    }

    pub fn add(&mut self, path: SharedPath) {
        self.entries.entry(path.clone()).or_default().is_wanted = true;
        self.look_at(&path);
        self.report(&path);
    }

    pub fn remove(&mut self, path: &Path) {
        if let Some(entry) = self.entries.get_mut(path) {
            entry.is_wanted = false;
        }
        self.drop_if_unused(path);
    }

    /// Takes in what the watches report, sleeping up to `timeout` for that.
    pub fn wait(&mut self, timeout: Option<Duration>) {
        let Some(queue) = &mut self.queue else {
            std::thread::sleep(timeout.unwrap_or(super::POLL_EVERY));
            return;
        };
        let paths: HashSet<SharedPath> = match queue.wait(timeout) {
            Fired::Watches(ids) => {
                ids.iter().filter_map(|id| self.watches.get(id)).flatten().cloned().collect()
            }
            Fired::Unknown => self.entries.keys().cloned().collect(),
        };
        for path in paths {
            self.look_at(&path);
            self.report(&path);
        }
    }

    pub fn needs_polling(&self) -> bool {
        !self.polled.is_empty()
    }

    /// Looks at the paths that have no watch, and gives them any that have come free.
    pub fn poll(&mut self) {
        for path in self.polled.clone() {
            self.look_at(&path);
        }
    }

    /// The wanted paths that may have changed since the last call.
    pub fn take_changed(&mut self) -> HashSet<SharedPath> {
        mem::take(&mut self.changed)
    }

    #[cfg(test)]
    pub fn watch_count(&self) -> usize {
        self.watches.len()
    }

    fn report(&mut self, path: &SharedPath) {
        if self.entries.get(path).is_some_and(|entry| entry.is_wanted) {
            self.changed.insert(path.clone());
        }
    }

    /// Moves the path's watch to whatever is there now.
    fn look_at(&mut self, path: &SharedPath) {
        let Some(before) = self.entries.get(path).map(|entry| entry.state.clone()) else { return };
        let now = self.try_to_watch(path, &before);
        if now != before {
            self.set_state(path, now.clone());
            self.report(path);
        }
        // Two changes to a folder within one tick of the disk's clock leave the same stamp.
        if matches!(&now, State::Polled(stamp) if stamp.kind == Kind::Folder) {
            self.report(path);
        }

        if now == State::Missing {
            self.await_in_folder(path);
            return;
        }
        // Linux does not report a folder's deletion while a file that was in it is still open. Only
        // an empty folder can be deleted, so that is when the one above it must be watched too.
        if is_empty_folder(path) {
            self.await_in_folder(path);
        } else {
            self.stop_awaiting(path);
        }
        // Also those that came before this folder's watch began.
        for inside in self.awaited.get(path).cloned().unwrap_or_default() {
            self.look_at(&inside);
        }
    }

    fn try_to_watch(&mut self, path: &Path, before: &State) -> State {
        // Above a relative path is the empty one, which means the working directory.
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        let Ok(metadata) = path.metadata() else { return State::Missing };
        let Some(stamp) = Stamp::of(&metadata) else { return State::Missing };

        let has_room =
            matches!(before, State::Watched(_)) || self.watches.len() < self.most_watches;
        // Linux reports an unlink a moment before the name goes, and may report nothing after it.
        let is_going = metadata.nlink() == 0;
        if has_room
            && !is_going
            && let Some(queue) = &mut self.queue
            && let Ok(id) = queue.add(path, stamp.kind)
        {
            return State::Watched(id);
        }
        State::Polled(Box::new(stamp))
    }

    fn set_state(&mut self, path: &SharedPath, state: State) {
        let Some(entry) = self.entries.get_mut(path) else { return };
        match mem::replace(&mut entry.state, state.clone()) {
            State::Missing => {}
            State::Watched(id) => self.release(id, path),
            State::Polled(_) => _ = self.polled.remove(path),
        }
        match state {
            State::Missing => {}
            State::Watched(id) => self.watches.entry(id).or_default().push(path.clone()),
            State::Polled(_) => _ = self.polled.insert(path.clone()),
        }
    }

    fn release(&mut self, id: WatchId, path: &SharedPath) {
        let Some(paths) = self.watches.get_mut(&id) else { return };
        paths.retain(|other| other != path);
        if paths.is_empty() {
            self.watches.remove(&id);
            if let Some(queue) = &mut self.queue {
                queue.remove(id);
            }
        }
    }

    fn await_in_folder(&mut self, path: &SharedPath) {
        let Some(folder) = path.parent() else { return };
        let folder = SharedPath::from(folder);
        self.awaited.entry(folder.clone()).or_default().insert(path.clone());
        if !self.entries.contains_key(&folder) {
            self.entries.insert(folder.clone(), Entry::default());
            self.look_at(&folder);
        }
    }

    fn stop_awaiting(&mut self, path: &Path) {
        if let Some(folder) = path.parent()
            && let Some(awaited) = self.awaited.get_mut(folder)
            && awaited.remove(path)
            && awaited.is_empty()
        {
            self.awaited.remove(folder);
            self.drop_if_unused(folder);
        }
    }

    fn drop_if_unused(&mut self, path: &Path) {
        let Some((key, entry)) = self.entries.get_key_value(path) else { return };
        if entry.is_wanted || self.awaited.contains_key(path) {
            return;
        }
        self.set_state(&key.clone(), State::Missing);
        self.entries.remove(path);
        self.stop_awaiting(path);
    }
}

fn is_empty_folder(path: &Path) -> bool {
    path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

impl Stamp {
    /// None for a pipe or a device, which no reader opens.
    fn of(metadata: &Metadata) -> Option<Self> {
        let kind = if metadata.is_dir() {
            Kind::Folder
        } else if metadata.is_file() {
            Kind::File
        } else {
            return None;
        };
        let modified = metadata.modified().ok();
        Some(Self { kind, inode: metadata.ino(), length: metadata.len(), modified })
    }
}
