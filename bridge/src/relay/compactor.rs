//! The history is written by a process of its own, so that its memory and its stalls are not ours.

use std::process::Stdio;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::upgrade;

const COMPACT_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Compactor {
    pub due: Option<Instant>,
    running: Option<JoinHandle<()>>,
}

impl Compactor {
    pub fn plan(&mut self) {
        self.due.get_or_insert_with(|| Instant::now() + COMPACT_AFTER);
    }

    pub fn run_if_due(&mut self, now: Instant) {
        if self.due.take_if(|at| *at <= now).is_some() {
            match self.running.as_ref().is_none_or(JoinHandle::is_finished) {
                true => self.running = Some(thread::spawn(compact)),
                false => self.plan(),
            }
        }
    }

    pub fn finish(self) {
        let _ = self.running.map(JoinHandle::join);
        compact();
    }
}

fn compact() {
    let mut command = upgrade::installed_program();
    let _ = command.arg("compact").stdout(Stdio::null()).stderr(Stdio::null()).status();
}
