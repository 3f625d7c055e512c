//! How the holder talks to a link's thread without ever waiting for it.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use subagents_core::registry::Registry;

use super::{Link, Store};
use crate::control::mailbox::Envelope;
use crate::nodes::connection::Waker;
use crate::nodes::enrolled::Node;
use crate::nodes::mirror::Wanted;
use crate::system::System;

/// What people here want of a node.
#[derive(Clone, Default, PartialEq)]
pub struct Pending {
    pub envelopes: Vec<Envelope>,
    pub views: Vec<Wanted>,
}

pub struct Handle {
    pub node: Node,
    shared: Arc<Shared>,
    thread: JoinHandle<()>,
}

#[derive(Default)]
pub(super) struct Shared {
    state: Mutex<State>,
    stopping: Condvar,
}

#[derive(Default)]
struct State {
    pending: Pending,
    is_stopped: bool,
    waker: Option<Waker>,
}

impl State {
    fn wake_link(&self) {
        if let Some(waker) = &self.waker {
            waker.wake();
        }
    }
}

impl Handle {
    pub fn start(system: System, node: Node, registry: &Registry) -> Self {
        let link = Link { shared: Arc::default(), store: Store::open(system, &node, registry) };
        Self { node, shared: link.shared.clone(), thread: thread::spawn(|| link.run()) }
    }

    pub fn assign(&self, pending: Pending) {
        let mut state = self.shared.state.lock();
        if state.pending != pending {
            state.pending = pending;
            state.wake_link();
        }
    }

    pub fn stop(&self) {
        let mut state = self.shared.state.lock();
        state.is_stopped = true;
        state.wake_link();
        self.shared.stopping.notify_all();
    }

    pub fn join(self) {
        let _ = self.thread.join();
    }
}

impl Shared {
    pub fn pending(&self) -> Pending {
        self.state.lock().pending.clone()
    }

    pub fn is_stopped(&self) -> bool {
        self.state.lock().is_stopped
    }

    pub fn set_waker(&self, waker: Waker) {
        self.state.lock().waker = Some(waker);
    }

    /// Sleeps, unless told to stop.
    pub fn pause(&self, length: Duration) {
        self.stopping.wait_while_for(&mut self.state.lock(), |state| !state.is_stopped, length);
    }
}
