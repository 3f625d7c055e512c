//! The one held `zellij pipe`. It can block for as long as Zellij likes, so a thread writes to it.

use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender};

use subagents_core::wire;

use super::Signal;
use crate::process::{self, Info};

pub struct Pipe {
    child: Child,
    lines: Sender<Vec<u8>>,
    /// A line is still being written. Changes meanwhile merge, and do not queue.
    pub busy: bool,
}

impl Pipe {
    pub fn open(zellij: &str, session: &str, signals: &Sender<Signal>) -> io::Result<Self> {
        let mut command = Command::new(zellij);
        command.args(["pipe", "--name", wire::PIPE]).env("ZELLIJ_SESSION_NAME", session);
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
        Ok(Self { child, lines, busy: false })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn send(&mut self, update: &wire::Update) {
        let mut line = Vec::new();
        self.busy =
            super::address::write_line(&mut line, update).is_ok() && self.lines.send(line).is_ok();
    }
}

/// `zellij pipe` does not end with its session.
impl Drop for Pipe {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
