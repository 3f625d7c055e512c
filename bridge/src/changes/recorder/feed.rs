//! The one queue of notes and file events. Where the system tells of no writes, it has only notes.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use crate::changes::paths::real_path;
use crate::changes::spool;
use crate::system::tree_watcher::{Happening, TreeEvent, TreeWatcher};
use crate::system::{FileWatcher, System};

/// The system's own queue holds about as many.
const QUEUED_ITEMS: usize = 20_000;

/// An item's place in the queue.
pub type Number = u64;

pub enum Item {
    Note(Arrival),
    File(TreeEvent),
}

pub struct Arrival {
    pub path: PathBuf,
    /// When its hook began to copy files. A copy may or may not have a later write in it.
    pub begun: Number,
}

pub struct Feed {
    system: System,
    notes_folder: PathBuf,
    source: Source,
    queue: VecDeque<(Number, Item)>,
    last_number: Number,
    drafts: HashMap<PathBuf, Number>,
    /// The notes that were found by listing their folder, and must not be queued twice.
    listed: HashSet<PathBuf>,
    /// Each watched folder, and the last item from before its watch began.
    watched: BTreeMap<PathBuf, Number>,
}

enum Source {
    Writes(TreeWatcher),
    NotesOnly { _watcher: FileWatcher, woken: Receiver<()> },
}

impl Feed {
    pub fn new(system: System) -> Self {
        let notes_folder = real_path(&spool::notes_folder(system));
        let watcher = TreeWatcher::new().and_then(|mut watcher| {
            watcher.add(&notes_folder)?;
            Ok(watcher)
        });
        let source = watcher.map_or_else(
            |_| {
                let (mut watcher, woken) = FileWatcher::with_channel();
                watcher.watch([notes_folder.clone()]);
                Source::NotesOnly { _watcher: watcher, woken }
            },
            Source::Writes,
        );
        let mut feed = Self {
            system,
            notes_folder,
            source,
            queue: VecDeque::new(),
            last_number: 0,
            drafts: HashMap::new(),
            listed: HashSet::new(),
            watched: BTreeMap::new(),
        };
        feed.list_notes();
        feed
    }

    pub fn has_lost_its_folder(&self) -> bool {
        !self.notes_folder.exists()
    }

    pub fn wait(&self, limit: Duration) {
        match &self.source {
            _ if !self.queue.is_empty() => {}
            Source::Writes(watcher) => watcher.wait(limit),
            Source::NotesOnly { woken, .. } => _ = woken.recv_timeout(limit),
        }
    }

    pub fn next(&mut self) -> Option<(Number, Item)> {
        if self.queue.is_empty() {
            self.fill();
        }
        self.queue.pop_front()
    }

    /// The number of the last item that was given out.
    pub fn reached(&self) -> Number {
        self.queue.front().map_or(self.last_number, |(number, _)| number - 1)
    }

    /// A folder that has gone meanwhile, or cannot be read, is passed over.
    pub fn watch(&mut self, folders: &[PathBuf]) -> io::Result<()> {
        let Source::Writes(watcher) = &mut self.source else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        let mut added = Vec::new();
        let mut outcome = Ok(());
        for folder in folders.iter().filter(|folder| !self.watched.contains_key(*folder)) {
            match watcher.add(folder) {
                Ok(()) => added.push(folder.clone()),
                Err(error) if error.kind() == io::ErrorKind::StorageFull => {
                    outcome = Err(error);
                    break;
                }
                Err(_) => {}
            }
        }
        self.fill();
        self.watched.extend(added.into_iter().map(|folder| (folder, self.last_number)));
        outcome
    }

    /// Ends the watches at and below a folder, except those that are `is_kept`.
    pub fn unwatch(&mut self, folder: &Path, is_kept: impl Fn(&Path) -> bool) {
        let below = self.watched.range(folder.to_owned()..).map(|(path, _)| path);
        let ended: Vec<_> = below
            .take_while(|path| path.starts_with(folder))
            .filter(|path| !is_kept(path))
            .cloned()
            .collect();
        for path in ended {
            self.watched.remove(&path);
            if let Source::Writes(watcher) = &mut self.source {
                watcher.remove(&path);
            }
        }
    }

    pub fn is_watched(&self, folder: &Path) -> bool {
        self.watched.contains_key(folder)
    }

    pub fn watch_count(&self) -> usize {
        self.watched.len()
    }

    /// Whether every write to this file after that item is in the queue.
    pub fn sees_writes_after(&self, file: &Path, number: Number) -> bool {
        file.parent()
            .and_then(|folder| self.watched.get(folder))
            .is_some_and(|since| *since < number)
    }

    fn fill(&mut self) {
        while self.queue.len() < QUEUED_ITEMS {
            let Source::Writes(watcher) = &mut self.source else { return self.list_notes() };
            let events = watcher.read();
            if events.is_empty() {
                return;
            }
            for event in events {
                self.add(event);
            }
        }
    }

    fn add(&mut self, event: TreeEvent) {
        if event.what == Happening::Overflow {
            self.push(Item::File(event));
            return self.list_notes();
        }
        if event.path.parent() != Some(&self.notes_folder) {
            return self.push(Item::File(event));
        }
        match event.what {
            Happening::Created if spool::is_draft(&event.path) => {
                self.drafts.insert(event.path, self.last_number);
            }
            Happening::MovedIn => {
                let begun = self.drafts.remove(&spool::draft_of(&event.path)).unwrap_or(0);
                if !self.listed.remove(&event.path) {
                    self.push(Item::Note(Arrival { path: event.path, begun }));
                }
            }
            _ => {}
        }
    }

    fn list_notes(&mut self) {
        let names = spool::waiting(self.system)
            .into_iter()
            .filter_map(|path| Some(path.file_name()?.to_owned()));
        let notes: Vec<_> = names.map(|name| self.notes_folder.join(name)).collect();
        let earlier = std::mem::replace(&mut self.listed, notes.iter().cloned().collect());
        for path in notes.into_iter().filter(|path| !earlier.contains(path)) {
            self.push(Item::Note(Arrival { path, begun: 0 }));
        }
    }

    fn push(&mut self, item: Item) {
        self.last_number += 1;
        self.queue.push_back((self.last_number, item));
    }
}
