//! What the sidebar asks of its host, gathered for the session to carry out.

use std::collections::BTreeSet;
use std::time::Duration;

use subagents_core::Time;
use subagents_core::wire::RelayMessage;
use subagents_plugin::host::{Host, Job, PaneId};

use crate::system::{System, tmux};

pub struct TerminalHost {
    pub system: System,
    pub timers: BTreeSet<Time>,
    pub requests: Vec<RelayMessage>,
    pub has_quit: bool,
}

impl Host for TerminalHost {
    fn now(&self) -> Time {
        self.system.now()
    }

    fn set_timer(&mut self, after: Duration) {
        self.timers.insert(self.now() + after);
    }

    fn run(&mut self, job: Job) {
        if let Job::Tell(request) = job {
            self.requests.push(request);
        }
    }

    fn focus(&mut self, pane: PaneId) {
        if let Some(pane) = pane.terminal() {
            tmux::go_to(pane);
        }
    }

    fn close_self(&mut self) {
        self.has_quit = true;
    }
}
