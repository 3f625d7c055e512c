//! The relay: one process per Zellij session that nobody has to manage. A sidebar starts it, it
//! rebuilds from the journal, sleeps until something changes, and ends with its session.

mod alerts;
mod compactor;
mod holds;
mod limits;
mod listen;
mod notifier;
mod outbox;
mod pipe;
mod requests;
mod restart;
mod rows;
mod session;
mod terminals;
mod upgrade;
mod views;
mod visits;

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use subagents_core::wire::{Order, Reply, Request, Shared};
use subagents_core::{Agent, Time, text};

use self::alerts::Alerts;
use self::compactor::Compactor;
use self::holds::Holds;
use self::limits::Limits;
use self::pipe::Pipe;
use self::restart::Restart;
use self::rows::Rows;
pub use self::session::run;
use self::terminals::Terminals;
pub use self::upgrade::end_outdated;
use self::views::PaneViews;
use crate::control::orders;
use crate::monitor::{Before, Monitor};
use crate::system::System;

/// The first change goes out at once; those that follow it this closely go out together.
const PACE: Duration = Duration::from_millis(20);
/// Under load it rests this many times as long as it worked, so typing never competes with it.
const REST_PER_WORK: u32 = 10;
const LONGEST_REST: Duration = Duration::from_millis(250);

enum Signal {
    Changed,
    BranchChanged,
    SessionEnded,
    Asked { request: Request, by_sidebar: bool, reply: Sender<Reply> },
    ViewerLeft { pane: u32, viewer: u32 },
    Holding { hook: u64, pane: u32, reply: Sender<Reply> },
    HookLeft(u64),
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
    holds: Holds,
    limits: Limits,
    alerts: Alerts,
    compactor: Compactor,
    terminals: Terminals,
    restart: Restart,
    /// When each harness last told of its rate limits.
    rate_limits_at: BTreeMap<String, Time>,
    visit_due: Option<Instant>,
    expected_visit: Option<u32>,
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
            let limit = self.limits.deadline();
            let limit =
                limit.and_then(|at| Instant::now().checked_add(at.since(self.system.now())));
            let deadlines = [
                rest,
                pipe,
                self.compactor.due,
                views,
                alerts,
                self.holds.deadline(),
                limit,
                self.visit_due,
            ];
            let next = deadlines.into_iter().flatten().min();
            let wait =
                next.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            for signal in signals.recv_timeout(wait).into_iter().chain(signals.try_iter()) {
                match signal {
                    Signal::Changed => self.is_behind = true,
                    Signal::BranchChanged => self.read_checkouts(),
                    Signal::SessionEnded => return,
                    Signal::Asked { request, by_sidebar, reply } => {
                        self.answer(request, by_sidebar, reply);
                    }
                    Signal::ViewerLeft { pane, viewer } => self.views.viewer_left(pane, viewer),
                    Signal::Holding { hook, pane, reply } => {
                        self.holds.hold(hook, pane, &self.covered(), reply);
                    }
                    Signal::HookLeft(hook) => self.holds.hook_left(hook),
                    Signal::PipeReady => self.pipe.stalled_at = None,
                    Signal::PipeEnded(pid) => self.pipe.ended(pid),
                }
            }
        }
    }

    fn work(&mut self, now: Instant) {
        self.limits.note_clocks(self.system.now(), now);
        self.rows.outbox.announce |= self.pipe.reopen_if_due(&self.rows.server, now);
        self.note_visits(now);
        let reading = self.is_behind && now >= self.rested_at;
        if reading {
            self.read();
        }
        self.views.tidy(now);
        self.holds.let_go(now, &self.covered());
        self.enforce_limits(now);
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
        // One relay looks after the agents that are in no session.
        let here = Some(self.rows.server.process);
        let is_first =
            self.monitor.present.registry.live_sessions().next().map(|it| it.server) == here;
        let is_ours = |it: &&Agent| it.server == here || it.server.is_none() && is_first;
        let (mut may_collide, mut mains_changed) = (false, false);
        let read = self.monitor.refresh(|change| {
            if let Before::Agents(before) = &change.before {
                may_collide |= change
                    .agents
                    .iter()
                    .chain(before.values().copied())
                    .any(|it| !it.changed.is_empty());
            }
            self.compactor.plan();
            self.rows.update(&change);
            let changed = match change.before {
                Before::Progress(at) => &change.agents[at..=at],
                Before::Agents(_) => change.agents,
            };
            for agent in changed {
                let harness = &agent.origin.harness;
                if let Some(at) =
                    agent.rate_limits_at.filter(|at| Some(at) > self.rate_limits_at.get(harness))
                {
                    self.rate_limits_at.insert(harness.clone(), at);
                    self.shared.rate_limits.insert(text::label(harness), agent.rate_limits.clone());
                }
                if agent.parent.is_none() && agent.has_unseen() && self.rows.is_looked_at(agent) {
                    self.visit_due.get_or_insert(Instant::now() + visits::MARKED_AFTER);
                }
            }
            for agent in changed.iter().filter(is_ours) {
                let prices = self.rows.prices.as_ref();
                self.limits.check(agent, change.registry, prices, self.system.now());
                if let Before::Agents(before) = &change.before {
                    let was = before.get(&agent.id).copied();
                    self.alerts.compare(was, agent, Instant::now());
                    let place = |it: &Agent| (it.server, it.pane, it.is_live());
                    mains_changed |= agent.parent.is_none() && was.map(place) != Some(place(agent));
                }
            }
        });
        if may_collide {
            self.rows.update_collisions(&self.monitor);
        }
        if mains_changed {
            self.follow_panes();
        }
        self.problem = read.err().map(|error| format!("{error:#}")).or(self.problem.take());
    }

    fn read_checkouts(&mut self) {
        self.shared.checkouts = self.terminals.checkouts(self.rows.config.separator());
    }

    /// The panes that a viewer stands in front of, or is about to.
    fn covered(&self) -> Vec<u32> {
        self.views.views().map(|(pane, _)| pane).collect()
    }

    fn enforce_limits(&mut self, now: Instant) {
        for (id, limit) in self.limits.take_due(self.system.now()) {
            let agents = self.monitor.agents();
            let Some(agent) = agents.iter().find(|it| it.id == id && it.is_live()) else {
                continue;
            };
            let text = match orders::send(self.system, &agents, id, Order::Cancel, &limit) {
                Ok(_) => format!("passed {limit}, and is being cancelled."),
                Err(why) => format!("passed {limit}, but goes on. {why:#}"),
            };
            self.shared.notice = Some((self.system.now(), format!("{} {text}", agent.name)));
            self.alerts.add(agent, "limit", text, now);
        }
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
