//! Live screens: a child's view in its parent's pane, the review, and `watch`.

mod controls;
mod header;
pub mod in_pane;
pub mod review;
pub mod stream;
mod updater;
pub mod watch;

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Result, bail};
use subagents_core::AgentId;
use subagents_core::tree::{self, Agent};
use subagents_viewer::Offer;

use crate::config::Config;
use crate::control::access::{self, Access};
use crate::monitor::{self, Mode, Monitor};
use crate::system::System;

/// An ended agent leaves the list after a while, and no event announces that.
pub const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Writers stamp an event before they append it, so a burst is gathered and then sorted.
const GATHER_FOR: Duration = Duration::from_millis(50);

/// Tells when a monitor is worth refreshing.
pub struct Wakeup(Receiver<()>);

impl Wakeup {
    /// Returns after a change, or after `timeout`.
    pub fn wait(&self, timeout: Duration) {
        let _ = self.0.recv_timeout(timeout);
        std::thread::sleep(GATHER_FOR);
        let _ = self.0.try_recv();
    }
}

/// How long a screen may sleep without a change. With no agents on it, nothing can grow old.
fn longest_sleep(monitor: &Monitor) -> Duration {
    if monitor.groups.is_empty() { Duration::MAX } else { LOOK_EVERY }
}

/// A monitor that writes nothing, and has not looked at transcripts yet.
pub fn follow(system: System) -> Result<(Monitor, Wakeup)> {
    let mut monitor = Monitor::new(system, Mode::Read)?;
    let (wake, woken) = mpsc::sync_channel(1);
    monitor.watch(move || _ = wake.try_send(()));
    monitor.read(&mut |_| {})?;
    Ok((monitor, Wakeup(woken)))
}

/// An action as the viewer offers it, given the check of whether it is possible.
fn offer(check: Result<()>) -> Offer {
    match check {
        Ok(()) => Offer::Available,
        Err(why) => Offer::Unavailable(why.to_string()),
    }
}

/// Who is at a screen.
#[derive(Clone)]
pub enum Actor {
    /// `by` is for the journal.
    Acts {
        by: String,
    },
    Reads {
        why: String,
    },
}

impl Actor {
    /// Whoever ran this command.
    pub fn of_caller(system: System) -> Result<Self> {
        Ok(match access::require(system, Access::Edit, &monitor::agents(system)?) {
            Ok(by) => Self::Acts { by },
            Err(why) => Self::Reads { why: format!("{why:#}") },
        })
    }

    /// Fails if they may only read.
    fn by(&self) -> Result<&str> {
        match self {
            Self::Acts { by } => Ok(by),
            Self::Reads { why } => bail!("{why}"),
        }
    }
}

/// Which agents `watch` shows.
pub struct Scope {
    /// Empty for all.
    pub ids: Vec<AgentId>,
    /// Those of them that have left the tree, each with its descendants.
    pub past: Vec<Agent>,
    pub config: Config,
}

impl Scope {
    /// The chosen agents, each followed by its descendants.
    pub fn of(&self, agents: &[Agent]) -> Vec<Agent> {
        let mut chosen = if self.ids.is_empty() { agents.to_vec() } else { Vec::new() };
        let tops = agents
            .iter()
            .map(|top| (top, agents))
            .chain(self.past.iter().map(|top| (top, &self.past[..])));
        for (top, agents) in tops.filter(|(agent, _)| self.ids.contains(&agent.id)) {
            let is_already_chosen = chosen.iter().any(|agent| agent.id == top.id);
            if is_already_chosen {
                continue;
            }
            for agent in tree::subtree(agents, top.id) {
                chosen.push(Agent { depth: agent.depth - top.depth, ..agent.clone() });
            }
        }
        for agent in &mut chosen {
            self.config.hide_descriptions(agent);
        }
        chosen
    }
}
