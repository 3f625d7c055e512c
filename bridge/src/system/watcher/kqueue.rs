//! macOS's watches. Each keeps its file open.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::sys::event::{EvFlags, EventFilter, FilterFlag, KEvent, Kqueue};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::time::TimeSpec;

use super::{Fired, Kind};

/// The highest limit on descriptors that setrlimit(2) promises to take.
const OPEN_MAX: u64 = 10_240;
const EVENTS_PER_WAIT: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WatchId {
    device: u64,
    inode: u64,
}

pub struct Queue {
    kqueue: Kqueue,
    bell: UnixStream,
    files: HashMap<WatchId, File>,
    ids: HashMap<RawFd, WatchId>,
}

impl Queue {
    pub fn new(bell: UnixStream) -> io::Result<Self> {
        let kqueue = Kqueue::new()?;
        kqueue.kevent(&[readable(bell.as_raw_fd())], &mut [], None)?;
        Ok(Self { kqueue, bell, files: HashMap::new(), ids: HashMap::new() })
    }

    /// Watches what is at `path` now. A file that is watched already keeps its id.
    pub fn add(&mut self, path: &Path, kind: Kind) -> io::Result<WatchId> {
        // A descriptor that is only for events does not keep its disk from being ejected.
        let flags = libc::O_EVTONLY | libc::O_NONBLOCK;
        let file = OpenOptions::new().read(true).custom_flags(flags).open(path)?;
        let metadata = file.metadata()?;
        let id = WatchId { device: metadata.dev(), inode: metadata.ino() };
        if self.files.contains_key(&id) {
            return Ok(id);
        }
        make_room(self.files.len() + 1)?;

        let gone = FilterFlag::NOTE_DELETE | FilterFlag::NOTE_RENAME | FilterFlag::NOTE_REVOKE;
        let changed = match kind {
            // Truncating a file changes an attribute, and is no write.
            Kind::File => FilterFlag::NOTE_WRITE | FilterFlag::NOTE_ATTRIB,
            Kind::Folder => FilterFlag::NOTE_WRITE,
        };
        self.kqueue.kevent(&[noted(file.as_raw_fd(), gone | changed)], &mut [], None)?;
        self.ids.insert(file.as_raw_fd(), id);
        self.files.insert(id, file);
        Ok(id)
    }

    pub fn remove(&mut self, id: WatchId) {
        // Closing the file ends its watch.
        if let Some(file) = self.files.remove(&id) {
            self.ids.remove(&file.as_raw_fd());
        }
    }

    /// Sleeps until a watch fires, the bell rings or the time is up.
    pub fn wait(&mut self, timeout: Option<Duration>) -> Fired {
        let timeout = timeout.map(|time| *TimeSpec::from_duration(time).as_ref());
        // Only room for the answer, which overwrites it.
        let mut events = [readable(0); EVENTS_PER_WAIT];
        let count = match self.kqueue.kevent(&[], &mut events, timeout) {
            Ok(count) => count,
            Err(Errno::EINTR) => 0,
            Err(_) => return Fired::Unknown,
        };

        let mut fired = Vec::new();
        for event in &events[..count] {
            let descriptor = event.ident() as RawFd;
            if descriptor == self.bell.as_raw_fd() {
                let _ = self.bell.read(&mut [0; 256]);
            } else if let Some(id) = self.ids.get(&descriptor) {
                fired.push(*id);
            }
        }
        Fired::Watches(fired)
    }
}

fn readable(socket: RawFd) -> KEvent {
    let filter = EventFilter::EVFILT_READ;
    KEvent::new(socket as usize, filter, EvFlags::EV_ADD, FilterFlag::empty(), 0, 0)
}

fn noted(file: RawFd, notes: FilterFlag) -> KEvent {
    // Without `EV_CLEAR`, an event would be reported again at every wait.
    let flags = EvFlags::EV_ADD | EvFlags::EV_CLEAR;
    KEvent::new(file as usize, EventFilter::EVFILT_VNODE, flags, notes, 0, 0)
}

/// Watches may take half of the process's descriptors, so that files and sockets still open. The
/// usual limit is 256, and is raised once that half is used.
fn make_room(watches: usize) -> io::Result<()> {
    let needed = 2 * watches as u64;
    let (limit, ceiling) = getrlimit(Resource::RLIMIT_NOFILE)?;
    if needed <= limit {
        return Ok(());
    }
    let raised = ceiling.min(OPEN_MAX);
    if needed > raised {
        return Err(Errno::EMFILE.into());
    }
    Ok(setrlimit(Resource::RLIMIT_NOFILE, raised, ceiling)?)
}
