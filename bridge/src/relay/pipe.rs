//! The one pipe to the sidebars. It can block for as long as Zellij likes, so a thread writes to
//! it.

use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use subagents_core::wire;

use super::Signal;
use crate::system::files;
use crate::system::process::{self, Info};
use crate::zellij::Server;

const REOPEN_AFTER: Duration = Duration::from_millis(500);
const RETRY_AFTER_FAILURE: Duration = Duration::from_secs(5);

/// Zellij can stop reading a pipe for good, as while tabs are opening. A new pipe works.
const STALLED_AFTER: Duration = Duration::from_secs(10);

pub struct Pipe {
    /// The session's present name.
    pub session: String,
    pub reopen_at: Option<Instant>,
    /// While a line is being written, the time at which the pipe counts as stalled. Changes
    /// meanwhile merge, and do not queue.
    pub stalled_at: Option<Instant>,
    signals: Sender<Signal>,
    open: Option<PipeProcess>,
}

/// A running `zellij pipe`. Dropping it ends the process.
struct PipeProcess {
    child: Child,
    lines: Sender<Vec<u8>>,
}

impl Pipe {
    pub fn new(signals: Sender<Signal>) -> Self {
        let reopen_at = Some(Instant::now());
        Self { session: String::new(), reopen_at, stalled_at: None, signals, open: None }
    }

    /// Closes a stalled pipe, and opens a closed pipe when that is due. Returns whether it tried
    /// to.
    pub fn reopen_if_due(&mut self, server: &Server, now: Instant) -> bool {
        if self.stalled_at.take_if(|at| *at <= now).is_some() {
            self.close();
        }
        if self.reopen_at.take_if(|at| *at <= now).is_none() {
            return false;
        }

        self.open = PipeProcess::spawn(server.pipe(&self.session), &self.signals).ok();
        self.stalled_at = None;
        if self.open.is_none() {
            self.reopen_at = Some(now + RETRY_AFTER_FAILURE);
        }
        true
    }

    pub fn ended(&mut self, pid: u32) {
        if self.open.as_ref().is_some_and(|open| open.child.id() == pid) {
            self.close();
        }
    }

    /// The pipe opens again after a moment.
    pub fn close(&mut self) {
        if self.open.take().is_some() {
            self.reopen_at = Some(Instant::now() + REOPEN_AFTER);
        }
    }

    pub fn is_free(&self) -> bool {
        self.open.is_some() && self.stalled_at.is_none()
    }

    pub fn send(&mut self, update: &wire::Update) {
        let mut line = Vec::new();
        let written = files::write_json_line(&mut line, update);
        let is_sent =
            written.is_ok() && self.open.as_ref().is_some_and(|open| open.lines.send(line).is_ok());
        self.stalled_at = is_sent.then(|| Instant::now() + STALLED_AFTER);
    }
}

impl PipeProcess {
    fn spawn(mut command: Command, signals: &Sender<Signal>) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let mut input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;

        let (lines, queue) = mpsc::channel::<Vec<u8>>();
        let written = signals.clone();
        std::thread::spawn(move || {
            for line in queue {
                if input.write_all(&line).is_err() {
                    break;
                }
                let _ = written.send(Signal::PipeReady);
            }
        });

        let pid = child.id();
        let identity = Info::of(pid).map(|info| info.identity());
        let ended = signals.clone();
        std::thread::spawn(move || {
            if let Some(identity) = identity {
                process::wait_for_end(identity);
            }
            let _ = ended.send(Signal::PipeEnded(pid));
        });
        Ok(Self { child, lines })
    }
}

impl Drop for PipeProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
