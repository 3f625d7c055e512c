//! Runs `compact`, which writes the history. It is a process of its own, so that its memory and its
//! stalls are not the relay's.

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
    pub fn schedule(&mut self) {
        self.due.get_or_insert_with(|| Instant::now() + COMPACT_AFTER);
    }

    pub fn run_if_due(&mut self, now: Instant) {
        if self.due.take_if(|at| *at <= now).is_none() {
            return;
        }
        if self.running.as_ref().is_none_or(JoinHandle::is_finished) {
            self.running = Some(thread::spawn(compact));
        } else {
            self.schedule();
        }
    }

    /// Waits for a compaction that is under way, and then runs a last one.
    pub fn finish(self) {
        if let Some(running) = self.running {
            let _ = running.join();
        }
        compact();
    }
}

pub fn compact() {
    let mut command = upgrade::installed_program();
    let _ = command.arg("compact").stdout(Stdio::null()).stderr(Stdio::null()).status();
}
