//! The one pipe to the sidebars. It can block for as long as Zellij likes, so a thread writes to it.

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

/// Zellij can stop reading a pipe for good, as while tabs are opening. A new one works.
const STALLED_AFTER: Duration = Duration::from_secs(10);

pub struct Pipe {
    /// The session's present name.
    pub session: String,
    pub reopen_at: Option<Instant>,
    /// Set while a line is being written. Changes meanwhile merge, and do not queue.
    pub stalled_at: Option<Instant>,
    signals: Sender<Signal>,
    open: Option<Open>,
}

struct Open {
    child: Child,
    lines: Sender<Vec<u8>>,
}

impl Pipe {
    pub fn new(signals: Sender<Signal>) -> Self {
        let reopen_at = Some(Instant::now());
        Self { session: String::new(), reopen_at, stalled_at: None, signals, open: None }
    }

    /// Says whether it was due.
    pub fn reopen_if_due(&mut self, server: &Server, now: Instant) -> bool {
        if self.stalled_at.take_if(|at| *at <= now).is_some() {
            self.close();
        }
        let is_due = self.reopen_at.take_if(|at| *at <= now).is_some();
        if is_due {
            self.open = Open::new(server.pipe(&self.session), &self.signals).ok();
            self.stalled_at = None;
            self.reopen_at = self.open.is_none().then(|| now + 10 * REOPEN_AFTER);
        }
        is_due
    }

    pub fn ended(&mut self, pid: u32) {
        if self.open.as_ref().is_some_and(|open| open.child.id() == pid) {
            self.close();
        }
    }

    /// It opens again after a moment.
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
            written.is_ok() && self.open.as_ref().is_some_and(|it| it.lines.send(line).is_ok());
        self.stalled_at = is_sent.then(|| Instant::now() + STALLED_AFTER);
    }
}

impl Open {
    fn new(mut command: Command, signals: &Sender<Signal>) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let mut input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;

        let (lines, queue) = mpsc::channel::<Vec<u8>>();
        let written = signals.clone();
        std::thread::spawn(move || {
            for _ in queue.iter().map_while(|line| input.write_all(&line).ok()) {
                let _ = written.send(Signal::PipeReady);
            }
        });
        let (pid, ended) = (child.id(), signals.clone());
        let identity = Info::of(pid).map(|info| info.identity());
        std::thread::spawn(move || {
            identity.into_iter().for_each(process::wait_for_end);
            let _ = ended.send(Signal::PipeEnded(pid));
        });
        Ok(Self { child, lines })
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
