//! The relay: one process per Zellij session that nobody has to manage. A sidebar starts it. It
//! rebuilds its state from the journal, sleeps until something changes, and ends with its session.

pub mod alerts;
mod compactor;
mod holds;
mod limits;
mod listen;
mod notifier;
mod outbox;
pub mod outcomes;
mod pipe;
mod requests;
mod restart;
pub mod row_maker;
mod rows;
mod session;
mod terminals;
mod upgrade;
mod views;
mod visits;
pub mod warden;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use subagents_core::wire::{RelayMessage, Reply, Shared, ShownIn, Subject};
use subagents_core::{Agent, Time, text};

use self::alerts::Alerts;
use self::compactor::Compactor;
use self::holds::Holds;
use self::limits::Limits;
use self::listen::Caller;
use self::outcomes::{FinishedTurns, Outcomes, TurnId};
use self::pipe::Pipe;
use self::restart::Restart;
use self::row_maker::Screen;
use self::rows::Rows;
pub use self::session::run;
use self::terminals::Terminals;
pub use self::upgrade::end_outdated;
use self::views::PaneViews;
use crate::monitor::{Before, Change, Monitor};
use crate::system::System;

/// One sidebar as one client sees it. Zellij runs a copy of each plugin for each client.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct SidebarId {
    client: u16,
    plugin: u32,
}

/// The first change goes out at once; those that follow it this closely go out together.
const PACE: Duration = Duration::from_millis(20);
/// Under load the relay rests this many times as long as it worked, so that typing never competes
/// with it.
const REST_PER_WORK: u32 = 10;
const LONGEST_REST: Duration = Duration::from_millis(250);

/// What other threads tell the main loop.
enum Signal {
    Changed,
    BranchChanged,
    Counted(Outcomes),
    SessionEnded,
    Asked { request: RelayMessage, caller: Caller, reply: Sender<Reply> },
    ViewerLeft { pane: u32, viewer: u32 },
    Holding { hook: u64, pane: u32, shown_in: ShownIn, reply: Sender<Reply> },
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
    finished: FinishedTurns,
    restart: Restart,
    /// When each harness last told of its rate limits.
    rate_limits_at: HashMap<String, Time>,
    /// When to record that people have seen the panes that they are looking at.
    visit_due: Option<Instant>,
    /// The pane that a person is on their way to.
    expected_visit: Option<u32>,
    /// Why the configuration or the journal could not be read.
    problem: Option<String>,
    /// The monitor has news that has not been read.
    is_behind: bool,
    /// The monitor is not read again before this.
    rest_until: Instant,
}

impl Relay {
    /// Returns when the session has ended.
    fn serve(&mut self, signals: &Receiver<Signal>) {
        loop {
            self.work(Instant::now());
            let wait = self
                .next_deadline()
                .map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            let Ok(first) = signals.recv_timeout(wait) else { continue };
            for signal in std::iter::once(first).chain(signals.try_iter()) {
                if self.handle(signal).is_break() {
                    return;
                }
            }
        }
    }

    /// When `work` next has something to do without a signal.
    fn next_deadline(&self) -> Option<Instant> {
        let limit = self
            .limits
            .deadline()
            .and_then(|at| Instant::now().checked_add(at.since(self.system.now())));
        let deadlines = [
            self.is_behind.then_some(self.rest_until),
            self.pipe.reopen_at.or(self.pipe.stalled_at),
            self.compactor.due,
            self.views.deadline(),
            self.alerts.deadline(),
            self.holds.deadline(),
            limit,
            self.visit_due,
        ];
        deadlines.into_iter().flatten().min()
    }

    /// Breaks when the session has ended.
    fn handle(&mut self, signal: Signal) -> ControlFlow<()> {
        match signal {
            Signal::Changed => self.is_behind = true,
            Signal::BranchChanged => self.read_checkouts(),
            Signal::Counted(outcomes) => self.rows.update_outcomes(outcomes, &self.monitor),
            Signal::SessionEnded => return ControlFlow::Break(()),
            Signal::Asked { request, caller, reply } => self.answer(request, caller, reply),
            Signal::ViewerLeft { pane, viewer } => self.views.viewer_left(pane, viewer),
            Signal::Holding { hook, pane, shown_in, reply } => {
                self.holds.hold(hook, pane, shown_in, &self.covered(), reply);
            }
            Signal::HookLeft(hook) => self.holds.hook_left(hook),
            Signal::PipeReady => self.pipe.stalled_at = None,
            Signal::PipeEnded(pid) => self.pipe.ended(pid),
        }
        ControlFlow::Continue(())
    }

    fn work(&mut self, now: Instant) {
        self.limits.note_clocks(self.system.now(), now);
        self.rows.outbox.must_announce |= self.pipe.reopen_if_due(&self.rows.server, now);
        self.note_visits(now);

        let is_read_due = self.is_behind && now >= self.rest_until;
        if is_read_due {
            self.read();
        }
        self.views.tidy(now);
        self.holds.let_go(now, &self.covered());
        self.enforce_limits(now);

        let has_sent = self.send();
        if is_read_due {
            let rest = (now.elapsed() * REST_PER_WORK).min(LONGEST_REST);
            self.rest_until = Instant::now() + if has_sent { rest.max(PACE) } else { rest };
        }

        self.alerts.deliver(now, &self.pipe.session, self.rows.outbox.focused().collect());
        self.compactor.run_if_due(now);
    }

    /// Takes the monitor's news into the rows, the limits and the alerts.
    fn read(&mut self) {
        self.is_behind = false;
        let here = self.rows.server.process;
        // The first session's relay rings for the agents that are in no session. The warden does the rest.
        let first_session = self.monitor.live.registry.live_sessions().next();
        let is_first = first_session.is_some_and(|session| session.server == here);

        let mut collisions_may_differ = false;
        let mut mains_moved = false;
        let mut turns_may_differ = false;
        let outcome = self.monitor.refresh(|change| {
            turns_may_differ |= TurnId::may_differ_after(&change);
            collisions_may_differ |= involves_changed_files(&change);
            self.compactor.schedule();
            self.rows.update(&change);

            for agent in change.changed_agents() {
                note_rate_limits(agent, &mut self.rate_limits_at, &mut self.shared);
                if agent.is_top_level() && agent.has_unseen() && self.rows.is_looked_at(agent) {
                    self.visit_due.get_or_insert(Instant::now() + visits::MARKED_AFTER);
                }

                let is_ours = agent.server.map_or(is_first, |server| server == here);
                if !is_ours {
                    continue;
                }
                let prices = self.rows.prices.as_ref();
                if agent.server.is_some() {
                    self.limits.check(agent, change.registry, prices, self.system.now());
                }
                if let Before::Agents(before) = &change.before {
                    let old = before.get(&agent.id).copied();
                    self.alerts.compare(old, agent, Instant::now());
                    mains_moved |= agent.is_top_level() && has_moved(old, agent);
                }
            }
        });

        if collisions_may_differ {
            self.rows.update_collisions(&self.monitor);
        }
        if turns_may_differ {
            self.follow_turns();
        }
        if mains_moved {
            self.follow_panes();
        }
        if let Err(error) = outcome {
            self.problem = Some(format!("{error:#}"));
        }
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
            let Some(agent) = agents.iter().find(|agent| agent.id == id && agent.is_live()) else {
                continue;
            };
            let text = limits::enforce(self.system, &agents, id, &limit);
            self.shared.notice = Some((self.system.now(), format!("{} {text}", agent.name)));
            self.alerts.add(agent, "limit", text, now);
        }
    }

    /// Sends the sidebars what is new, if the pipe is free. Returns whether a line went out.
    fn send(&mut self) -> bool {
        let native = self.native_views().filter_map(|(pane, main)| Some((pane, main.showing?)));
        self.shared.views = native.collect();
        self.shared.reviews.clear();
        for (pane, subject) in self.views.views() {
            match subject {
                Subject::Child(id) => _ = self.shared.views.insert(pane, *id),
                Subject::Review(reviewed) => {
                    self.shared.views.remove(&pane);
                    self.shared.reviews.insert(pane, reviewed.agent);
                }
            }
        }
        self.shared.pending_swap = self.views.unclaimed();
        let is_due = self.pipe.is_free() && self.rows.outbox.has_news(&self.shared);
        if is_due {
            self.pipe.send(&self.rows.outbox.next(&self.shared));
        }
        is_due
    }
}

/// Whether any changed agent has changed files, now or before.
fn involves_changed_files(change: &Change) -> bool {
    let Before::Agents(before) = &change.before else { return false };
    change.changed_agents().chain(before.values().copied()).any(|agent| !agent.changed.is_empty())
}

/// Whether an agent is new, is in another pane, or has ended or come back.
fn has_moved(old: Option<&Agent>, new: &Agent) -> bool {
    old.is_none_or(|old| {
        old.server != new.server || old.pane != new.pane || old.is_live() != new.is_live()
    })
}

/// Shares the agent's rate limits, if they are the latest that its harness has reported.
pub fn note_rate_limits(agent: &Agent, latest: &mut HashMap<String, Time>, shared: &mut Shared) {
    let harness = &agent.origin.harness;
    if let Some(at) = agent.rate_limits_at
        && latest.get(harness).is_none_or(|known| at > *known)
    {
        latest.insert(harness.clone(), at);
        shared.rate_limits.insert(text::label(harness), agent.rate_limits.clone());
    }
}
