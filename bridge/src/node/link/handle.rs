//! How the holder talks to a link's thread without ever waiting for it.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use subagents_core::registry::Registry;

use super::{Link, Store};
use crate::door::mailbox::Letter;
use crate::node::connection::Nudger;
use crate::node::enrolled::Node;
use crate::node::mirror::Wanted;

/// What people here want of a node.
#[derive(Clone, Default, PartialEq)]
pub struct Errands {
    pub letters: Vec<Letter>,
    pub views: Vec<Wanted>,
}

pub struct Handle {
    pub node: Node,
    desk: Arc<Desk>,
    thread: JoinHandle<()>,
}

#[derive(Default)]
pub(super) struct Desk {
    papers: Mutex<Papers>,
    stopping: Condvar,
}

#[derive(Default)]
struct Papers {
    errands: Errands,
    is_stopped: bool,
    nudger: Option<Nudger>,
}

impl Handle {
    pub fn start(node: Node, registry: &Registry) -> Self {
        let link = Link { desk: Arc::default(), store: Store::open(&node, registry) };
        Self { node, desk: link.desk.clone(), thread: thread::spawn(|| link.run()) }
    }

    pub fn assign(&self, errands: Errands) {
        let mut papers = self.desk.papers();
        if papers.errands != errands {
            papers.errands = errands;
            papers.nudger.iter().for_each(Nudger::nudge);
        }
    }

    pub fn stop(&self) {
        let mut papers = self.desk.papers();
        papers.is_stopped = true;
        papers.nudger.iter().for_each(Nudger::nudge);
        self.desk.stopping.notify_all();
    }

    pub fn join(self) {
        let _ = self.thread.join();
    }
}

impl Desk {
    pub fn errands(&self) -> Errands {
        self.papers().errands.clone()
    }

    pub fn is_stopped(&self) -> bool {
        self.papers().is_stopped
    }

    pub fn ring_through(&self, nudger: Nudger) {
        self.papers().nudger = Some(nudger);
    }

    /// Sleeps, unless told to stop.
    pub fn pause(&self, length: Duration) {
        drop(self.stopping.wait_timeout_while(self.papers(), length, |papers| !papers.is_stopped));
    }

    fn papers(&self) -> MutexGuard<'_, Papers> {
        self.papers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
