//! The warden: one process that enforces limits and notifies for the agents that no relay looks
//! after. Whoever records the start of some work starts it, and it ends once all are at rest.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::Result;
use subagents_core::event::Process;
use subagents_core::tree::State;
use subagents_core::{Agent, Time};
use subagents_history::Prices;

use super::alerts::Alerts;
use super::limits::{self, Limits};
use super::notifier::Delivery;
use crate::config::Config;
use crate::control::{client, watchers};
use crate::monitor::{Before, Mode, Monitor};
use crate::store::{self, warden};
use crate::system::{System, files, process};
use crate::zellij::Server;

const LINGER: Duration = Duration::from_secs(10);
/// A burst of events is read in one piece.
const PACE: Duration = Duration::from_millis(100);

struct Warden {
    system: System,
    config: Config,
    prices: Option<Prices>,
    monitor: Monitor,
    limits: Limits,
    alerts: Alerts,
    /// What happened before this is no news.
    since: Time,
}

pub fn run(system: System, since: Time) -> Result<()> {
    process::let_go_of_parent();
    let lock_path = warden::lock_path(system);
    let Some(mut lock) = files::lock_alone(&lock_path)? else { return Ok(()) };

    let (wake, woken) = mpsc::sync_channel(1);
    let mut monitor = Monitor::new(system, Mode::Read)?;
    monitor.watch(move || _ = wake.try_send(()));
    monitor.also_watch([lock_path.clone()]);
    let config = Config::load(system)?;
    let mut warden = Warden {
        system,
        prices: store::prices(system).ok(),
        monitor,
        limits: Limits::new(config.stop),
        alerts: Alerts::new(system, &config.notify),
        config,
        since,
    };

    loop {
        warden.serve(&woken);
        // Whoever began to work just now saw the lock still taken, and started no other warden.
        drop(lock);
        warden.read();
        if !lock_path.exists() || !warden.is_needed() {
            return Ok(());
        }
        let Some(again) = files::lock_alone(&lock_path)? else { return Ok(()) };
        lock = again;
    }
}

impl Warden {
    /// Returns once it has not been needed for a while, or the state folder is gone.
    fn serve(&mut self, woken: &Receiver<()>) {
        let mut leaves_at = None;
        while warden::lock_path(self.system).exists() {
            let now = Instant::now();
            self.limits.note_clocks(self.system.now(), now);
            self.read();
            self.enforce_limits(now);
            self.notify(now);

            leaves_at = if self.is_needed() { None } else { leaves_at.or(Some(now + LINGER)) };
            if leaves_at.is_some_and(|at| at <= now) {
                return;
            }
            let limit =
                self.limits.deadline().and_then(|at| now.checked_add(at.since(self.system.now())));
            let deadline = [limit, self.alerts.deadline(), leaves_at].into_iter().flatten().min();
            let wait = deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(now));
            if woken.recv_timeout(wait).is_ok() {
                std::thread::sleep(PACE);
            }
        }
    }

    fn is_needed(&self) -> bool {
        let is_at_work = |agent: &Agent| {
            matches!(agent.state, State::Running | State::Waiting) && !agent.is_stand_in
        };
        warden::is_wanted(&self.config) && self.monitor.groups.values().flatten().any(is_at_work)
    }

    fn read(&mut self) {
        // A limit that the user has changed holds from the agent's next step.
        if let Ok(config) = Config::load(self.system) {
            self.limits.stop = config.stop;
            if config.notify != self.config.notify {
                self.alerts = Alerts::new(self.system, &config.notify);
            }
            self.config = config;
        }
        let _ = self.monitor.refresh(|change| {
            for agent in change.changed_agents() {
                self.limits.check(agent, change.registry, self.prices.as_ref(), self.system.now());
                if let Before::Agents(before) = &change.before {
                    let old = before.get(&agent.id).copied();
                    if old.is_some() || agent.ended_at.or(agent.waiting_since) >= Some(self.since) {
                        self.alerts.compare(old, agent, Instant::now());
                    }
                }
            }
        });
    }

    fn enforce_limits(&mut self, now: Instant) {
        for (id, limit) in self.limits.take_due(self.system.now()) {
            let agents = self.monitor.agents();
            let agent = agents.iter().find(|agent| agent.id == id && agent.is_live());
            if let Some(agent) = agent.filter(|agent| !has_relay(agent.server)) {
                let text = limits::enforce(self.system, &agents, id, &limit);
                self.alerts.add(agent, "limit", text, now);
            }
        }
    }

    fn notify(&mut self, now: Instant) {
        for alert in self.alerts.take_due(now).into_iter().filter(|alert| !has_relay(alert.server))
        {
            // A sidebar and `watch` ring for themselves.
            let has_screen = self.monitor.live.registry.live_sessions().next().is_some()
                || watchers::is_any_open(self.system);
            let bell_in = if has_screen { None } else { alert.terminal };
            self.alerts.send(Delivery { alert, bell_in, runs_programs: true });
        }
    }
}

fn has_relay(server: Option<Process>) -> bool {
    server.and_then(Server::of_process).is_some_and(|server| client::relay_pid(&server).is_some())
}
