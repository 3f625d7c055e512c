//! The relay: one process per Zellij session that nobody has to manage. A sidebar starts it, it
//! rebuilds from the journal, sleeps until something changes, and ends with its session.

mod address;
mod alerts;
mod feed;
mod listen;
mod lookout;
mod notifier;
mod pipe;
mod refresh;
mod requests;
mod rows;
mod session;
mod stages;

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, SyncSender};
use std::time::{Duration, Instant};

use subagents_core::event::Process;
use subagents_core::registry::GroupId;
use subagents_core::tree::Agent;
use subagents_core::wire::{Reply, Request, Shared};

pub use self::address::{Address, write_line};
use self::alerts::{Alert, Alerts};
use self::feed::Feed;
pub(crate) use self::lookout::Lookout;
use self::pipe::Pipe;
pub use self::session::run;
use self::stages::Stages;
use crate::config::Config;
use crate::observe;
use crate::present::Present;

/// The first change goes out at once; those that follow it this closely go out together.
const PACE: Duration = Duration::from_millis(20);
/// Under load it rests this many times as long as it worked, so typing never competes with it.
const REST_PER_WORK: u32 = 10;
const LONGEST_REST: Duration = Duration::from_millis(250);
const REOPEN_PIPE_AFTER: Duration = Duration::from_millis(500);
const COMPACT_AFTER: Duration = Duration::from_secs(10);

pub(crate) enum Signal {
    Changed,
    Died(Process),
    Asked { request: Request, by_sidebar: bool, reply: Sender<Reply> },
    ViewerLeft { pane: u32, viewer: u32 },
    PipeReady,
    PipeEnded(u32),
}

struct Relay {
    address: Address,
    name: String,
    /// Where this binary and Zellij's were at the start; an upgrade may have replaced either.
    programs: (std::path::PathBuf, String),
    config: Config,
    prices: Option<subagents_history::Prices>,
    problem: Option<String>,
    signals: Sender<Signal>,

    present: Present,
    groups: BTreeMap<GroupId, Vec<Agent>>,
    /// None when every group is.
    stale: Option<BTreeSet<GroupId>>,
    /// The groups in which a harness shows a child on its own screen.
    navigating: Vec<GroupId>,
    lookout: Lookout,
    feed: Feed,
    pipe: Option<Pipe>,
    shared: Shared,
    stages: Stages,
    alerts: Alerts,
    notifier: Option<SyncSender<(Alert, Vec<u32>)>>,
    compactor: Option<std::thread::JoinHandle<()>>,

    unread: bool,
    rested_at: Instant,
    reopen_at: Option<Instant>,
    compact_at: Option<Instant>,
}

impl Relay {
    /// Returns when the session has ended.
    fn serve(&mut self, signals: &Receiver<Signal>) {
        loop {
            self.work(Instant::now());
            let rest = Some(self.rested_at).filter(|_| self.unread);
            let deadlines = [
                rest,
                self.reopen_at,
                self.compact_at,
                self.stages.deadline(),
                self.alerts.deadline(),
            ];
            let wait = deadlines
                .into_iter()
                .flatten()
                .min()
                .map(|at| at.saturating_duration_since(Instant::now()));
            let first = signals.recv_timeout(wait.unwrap_or(Duration::MAX)).ok();
            for signal in first.into_iter().chain(signals.try_iter()) {
                match signal {
                    Signal::Died(process) if process == self.address.server => return,
                    signal => self.handle(signal),
                }
            }
        }
    }

    fn handle(&mut self, signal: Signal) {
        match signal {
            Signal::Changed => self.unread = true,
            Signal::Died(process) => {
                self.lookout.ended(process);
                let agents = self
                    .groups
                    .values()
                    .flatten()
                    .filter(|agent| [agent.process, agent.client].contains(&Some(process)));
                let mut deaths: Vec<_> = agents.filter_map(observe::death).collect();
                deaths.extend(observe::ended_sessions(&self.present.registry));
                self.record(&deaths);
            }
            Signal::Asked { request, by_sidebar, reply } => self.answer(request, by_sidebar, reply),
            Signal::ViewerLeft { pane, viewer } => self.stages.viewer_left(pane, viewer),
            Signal::PipeReady => self.pipe.iter_mut().for_each(|pipe| pipe.busy = false),
            Signal::PipeEnded(pid) => {
                if self.pipe.take_if(|pipe| pipe.pid() == pid).is_some() {
                    self.reopen_at = Some(Instant::now() + REOPEN_PIPE_AFTER);
                }
            }
        }
    }

    fn work(&mut self, now: Instant) {
        if self.reopen_at.take_if(|at| *at <= now).is_some() {
            self.pipe = Pipe::open(&self.programs.1, &self.name, &self.signals).ok();
            self.reopen_at = self.pipe.is_none().then(|| now + 10 * REOPEN_PIPE_AFTER);
            self.feed.announce = true;
        }
        let reading = self.unread && now >= self.rested_at;
        if reading {
            self.read();
        }
        self.stages.tidy(now);
        let sent = self.send();
        if reading {
            let rest = (now.elapsed() * REST_PER_WORK).min(LONGEST_REST);
            self.rested_at = Instant::now() + if sent { rest.max(PACE) } else { rest };
            self.save();
        }
        self.alert(now);
        if self.compact_at.take_if(|at| *at <= now).is_some() {
            self.compact();
        }
    }

    fn send(&mut self) -> bool {
        let native = self.native_views().filter_map(|(pane, main)| Some((pane, main.showing?)));
        self.shared.views = native.chain(self.stages.views()).collect();
        self.shared.chore = self.stages.unclaimed();
        let pipe = self.pipe.as_mut().filter(|pipe| !pipe.busy && self.feed.has_news(&self.shared));
        pipe.map(|pipe| pipe.send(&self.feed.next(&self.shared))).is_some()
    }

    fn alert(&mut self, now: Instant) {
        for alert in self.alerts.take_due(now) {
            let in_sight =
                |pane| Some(pane) == alert.pane && alert.session.as_ref() == Some(&self.name);
            if let Some(notifier) = self
                .notifier
                .as_ref()
                .filter(|_| !self.feed.focused().any(|(pane, _)| in_sight(pane)))
            {
                let _ =
                    notifier.try_send((alert, self.feed.focused().map(|(_, pid)| pid).collect()));
            }
        }
    }

    /// History is written by a process of its own, so its memory and its stalls are not ours.
    fn compact(&mut self) {
        if self.compactor.as_ref().is_some_and(|waiting| !waiting.is_finished()) {
            self.compact_at = Some(Instant::now() + COMPACT_AFTER);
            return;
        }
        let mut command = Command::new(&self.programs.0);
        command.arg("compact").stdout(Stdio::null()).stderr(Stdio::null());
        self.compactor = Some(std::thread::spawn(move || _ = command.status()));
    }
}
