//! The relay: one process per Zellij session that nobody has to manage. A sidebar starts it, it
//! rebuilds from the journal, sleeps until something changes, and ends with its session.

mod alerts;
pub mod client;
mod compactor;
mod listen;
mod notifier;
mod outbox;
mod pipe;
mod requests;
mod rows;
mod session;
mod views;

use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use subagents_core::Agent;
use subagents_core::wire::{Reply, Request, Shared};

use self::alerts::Alerts;
use self::compactor::Compactor;
use self::pipe::Pipe;
use self::rows::Rows;
pub use self::session::run;
use self::views::PaneViews;
use crate::monitor::{self, Monitor};
use crate::system::System;

/// The first change goes out at once; those that follow it this closely go out together.
const PACE: Duration = Duration::from_millis(20);
/// Under load it rests this many times as long as it worked, so typing never competes with it.
const REST_PER_WORK: u32 = 10;
const LONGEST_REST: Duration = Duration::from_millis(250);

enum Signal {
    Changed,
    SessionEnded,
    Asked { request: Request, by_sidebar: bool, reply: Sender<Reply> },
    ViewerLeft { pane: u32, viewer: u32 },
    PipeReady,
    PipeEnded(u32),
}

struct Relay {
    system: System,
    monitor: Monitor,
    rows: Rows,
    pipe: Pipe,
    shared: Shared,
    views: PaneViews,
    alerts: Alerts,
    compactor: Compactor,
    /// Why the configuration or the journal could not be read.
    problem: Option<String>,
    is_behind: bool,
    rested_at: Instant,
}

impl Relay {
    /// Returns when the session has ended.
    fn serve(&mut self, signals: &Receiver<Signal>) {
        loop {
            self.work(Instant::now());
            let rest = Some(self.rested_at).filter(|_| self.is_behind);
            let [views, alerts] = [self.views.deadline(), self.alerts.deadline()];
            let pipe = self.pipe.reopen_at.or(self.pipe.stalled_at);
            let deadlines = [rest, pipe, self.compactor.due, views, alerts];
            let next = deadlines.into_iter().flatten().min();
            let wait =
                next.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            for signal in signals.recv_timeout(wait).into_iter().chain(signals.try_iter()) {
                match signal {
                    Signal::Changed => self.is_behind = true,
                    Signal::SessionEnded => return,
                    Signal::Asked { request, by_sidebar, reply } => {
                        self.answer(request, by_sidebar, reply);
                    }
                    Signal::ViewerLeft { pane, viewer } => self.views.viewer_left(pane, viewer),
                    Signal::PipeReady => self.pipe.stalled_at = None,
                    Signal::PipeEnded(pid) => self.pipe.ended(pid),
                }
            }
        }
    }

    fn work(&mut self, now: Instant) {
        self.rows.outbox.announce |= self.pipe.reopen_if_due(&self.rows.server, now);
        let reading = self.is_behind && now >= self.rested_at;
        if reading {
            self.read();
        }
        self.views.tidy(now);
        let sent = self.send();
        if reading {
            let rest = (now.elapsed() * REST_PER_WORK).min(LONGEST_REST);
            self.rested_at = Instant::now() + if sent { rest.max(PACE) } else { rest };
        }
        self.alerts.deliver(now, &self.pipe.session, self.rows.outbox.focused().collect());
        self.compactor.run_if_due(now);
    }

    fn read(&mut self) {
        self.is_behind = false;
        // One relay alerts for the agents that are in no session.
        let here = Some(self.rows.server.process);
        let is_first = self.monitor.present.live_sessions().next().map(|it| it.server) == here;
        let is_ours = |it: &&Agent| it.server == here || it.server.is_none() && is_first;
        let read = self.monitor.refresh(|change| {
            self.compactor.plan();
            self.rows.update(&change);
            if let monitor::Before::Agents(before) = &change.before {
                for agent in change.agents.iter().filter(is_ours) {
                    self.alerts.compare(before.get(&agent.id).copied(), agent, Instant::now());
                }
            }
        });
        self.problem = read.err().map(|error| format!("{error:#}")).or(self.problem.take());
    }

    fn send(&mut self) -> bool {
        let native = self.native_views().filter_map(|(pane, main)| Some((pane, main.showing?)));
        self.shared.views = native.chain(self.views.views()).collect();
        self.shared.chore = self.views.unclaimed();
        let is_due = self.pipe.is_free() && self.rows.outbox.has_news(&self.shared);
        if is_due {
            self.pipe.send(&self.rows.outbox.next(&self.shared));
        }
        is_due
    }
}
