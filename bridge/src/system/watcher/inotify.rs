//! Linux's watches, asked for no more than kqueue can tell.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};

use super::{Fired, Kind};

pub type WatchId = WatchDescriptor;

pub struct Queue {
    inotify: Inotify,
    bell: UnixStream,
}

impl Queue {
    pub fn new(bell: UnixStream) -> io::Result<Self> {
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK)?;
        Ok(Self { inotify, bell })
    }

    /// Watches what is at `path` now. A file that is watched already keeps its id.
    pub fn add(&mut self, path: &Path, kind: Kind) -> io::Result<WatchId> {
        let gone = AddWatchFlags::IN_DELETE_SELF | AddWatchFlags::IN_MOVE_SELF;
        let changed = match kind {
            // While a deleted file is open somewhere, only its count of links shows the deletion.
            Kind::File => AddWatchFlags::IN_MODIFY | AddWatchFlags::IN_ATTRIB,
            Kind::Folder => {
                AddWatchFlags::IN_CREATE | AddWatchFlags::IN_DELETE | AddWatchFlags::IN_MOVE
            }
        };
        Ok(self.inotify.add_watch(path, gone | changed)?)
    }

    pub fn remove(&mut self, id: WatchId) {
        // A deleted file's watch has gone by itself.
        let _ = self.inotify.rm_watch(id);
    }

    /// Sleeps until a watch fires, the bell rings or the time is up.
    pub fn wait(&mut self, timeout: Option<Duration>) -> Fired {
        // Rounded up, or the last part of a millisecond would be spent spinning.
        let millis = timeout.map(|time| time.as_micros().div_ceil(1000));
        let timeout = millis.and_then(|millis| PollTimeout::try_from(millis).ok());
        let mut sources = [
            PollFd::new(self.inotify.as_fd(), PollFlags::POLLIN),
            PollFd::new(self.bell.as_fd(), PollFlags::POLLIN),
        ];
        let _ = poll(&mut sources, timeout.unwrap_or(PollTimeout::NONE));
        if sources[1].any() == Some(true) {
            let _ = self.bell.read(&mut [0; 256]);
        }

        match self.inotify.read_events() {
            Ok(events) => {
                if events.iter().any(|event| event.mask.contains(AddWatchFlags::IN_Q_OVERFLOW)) {
                    return Fired::Unknown;
                }
                Fired::Watches(events.iter().map(|event| event.wd).collect())
            }
            Err(Errno::EAGAIN | Errno::EINTR) => Fired::Watches(Vec::new()),
            Err(_) => Fired::Unknown,
        }
    }
}
