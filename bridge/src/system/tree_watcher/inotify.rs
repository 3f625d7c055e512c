use std::collections::HashMap;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{
    AddWatchFlags as Flags, InitFlags, Inotify, InotifyEvent, WatchDescriptor,
};

use super::{Happening, TreeEvent};

const WANTED: Flags = Flags::IN_CREATE
    .union(Flags::IN_MODIFY)
    .union(Flags::IN_CLOSE_WRITE)
    .union(Flags::IN_ATTRIB)
    .union(Flags::IN_MOVE)
    .union(Flags::IN_DELETE)
    .union(Flags::IN_MOVE_SELF)
    .union(Flags::IN_ONLYDIR)
    .union(Flags::IN_DONT_FOLLOW);

pub struct TreeWatcher {
    inotify: Inotify,
    folders: HashMap<WatchDescriptor, PathBuf>,
    watches: HashMap<PathBuf, WatchDescriptor>,
    /// Half of what the user's programs share.
    most_watches: usize,
}

impl TreeWatcher {
    pub fn new() -> io::Result<Self> {
        let limit = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
        Ok(Self {
            inotify: Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK)?,
            folders: HashMap::new(),
            watches: HashMap::new(),
            most_watches: limit.trim().parse().unwrap_or(usize::MAX) / 2,
        })
    }

    /// Watches the entries of one folder. Fails with `StorageFull` if no watch is left.
    pub fn add(&mut self, folder: &Path) -> io::Result<()> {
        if self.folders.len() >= self.most_watches {
            return Err(Errno::ENOSPC.into());
        }
        let watch = self.inotify.add_watch(folder, WANTED)?;
        // A folder that was moved keeps its watch.
        if let Some(earlier) = self.folders.insert(watch, folder.to_owned()) {
            self.watches.remove(&earlier);
        }
        self.watches.insert(folder.to_owned(), watch);
        Ok(())
    }

    pub fn remove(&mut self, folder: &Path) {
        if let Some(watch) = self.watches.remove(folder) {
            self.folders.remove(&watch);
            // A deleted folder's watch has gone by itself.
            let _ = self.inotify.rm_watch(watch);
        }
    }

    /// Sleeps until there is something to read, or the time is up.
    pub fn wait(&self, limit: Duration) {
        let limit =
            PollTimeout::try_from(limit.as_micros().div_ceil(1000)).unwrap_or(PollTimeout::MAX);
        let _ = poll(&mut [PollFd::new(self.inotify.as_fd(), PollFlags::POLLIN)], limit);
    }

    /// The next few events. Empty if there are none.
    pub fn read(&mut self) -> Vec<TreeEvent> {
        while let Ok(events) = self.inotify.read_events() {
            let events: Vec<_> =
                events.into_iter().filter_map(|event| self.translate(event)).collect();
            if !events.is_empty() {
                return events;
            }
        }
        Vec::new()
    }

    fn translate(&self, InotifyEvent { wd, mask, name, .. }: InotifyEvent) -> Option<TreeEvent> {
        if mask.contains(Flags::IN_Q_OVERFLOW) {
            return Some(TreeEvent { path: PathBuf::new(), what: Happening::Overflow });
        }
        let folder = self.folders.get(&wd)?;
        let Some(name) = name else {
            let has_gone = mask.intersects(Flags::IN_IGNORED | Flags::IN_MOVE_SELF);
            return has_gone
                .then(|| TreeEvent { path: folder.clone(), what: Happening::FolderWent });
        };

        let meanings: &[(Flags, Happening)] = if mask.contains(Flags::IN_ISDIR) {
            &[
                (Flags::IN_CREATE.union(Flags::IN_MOVED_TO), Happening::FolderCame),
                (Flags::IN_DELETE.union(Flags::IN_MOVED_FROM), Happening::FolderWent),
            ]
        } else {
            &[
                (Flags::IN_CREATE, Happening::Created),
                (Flags::IN_MODIFY, Happening::Written),
                (Flags::IN_CLOSE_WRITE, Happening::Closed),
                (Flags::IN_ATTRIB, Happening::Attributes),
                (Flags::IN_MOVED_TO, Happening::MovedIn),
                (Flags::IN_DELETE.union(Flags::IN_MOVED_FROM), Happening::Removed),
            ]
        };
        let (_, what) = meanings.iter().find(|(flags, _)| mask.intersects(*flags))?;
        Some(TreeEvent { path: folder.join(name), what: *what })
    }
}
