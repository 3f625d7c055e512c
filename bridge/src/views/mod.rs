//! Live screens: a child's view in its parent's pane, and `watch`.

mod changes;
mod header;
pub mod in_pane;
mod updater;
pub mod watch;

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::Result;
use subagents_core::AgentId;
use subagents_core::tree::{self, Agent};

use crate::config::Config;
use crate::monitor::{Mode, Monitor};
use crate::system::System;

/// Nothing announces that an ending has been shown long enough.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Writers stamp an event before they append it, so a burst is gathered and then sorted.
const GATHER_FOR: Duration = Duration::from_millis(50);

/// Tells when a monitor is worth refreshing.
pub struct Wakeup(Receiver<()>);

impl Wakeup {
    pub fn wait(&self, has_agents: bool) {
        let _ = self.0.recv_timeout(if has_agents { LOOK_EVERY } else { Duration::MAX });
        std::thread::sleep(GATHER_FOR);
        let _ = self.0.try_recv();
    }
}

/// A monitor that writes nothing, and has not looked at transcripts yet.
pub fn follow(system: System) -> Result<(Monitor, Wakeup)> {
    let (mut monitor, (wake, woken)) = (Monitor::new(system, Mode::Read)?, mpsc::sync_channel(1));
    monitor.watch(move || _ = wake.try_send(()));
    monitor.read(&mut |_| {})?;
    Ok((monitor, Wakeup(woken)))
}

/// Which agents `watch` shows.
pub struct Scope {
    /// Empty for all.
    pub ids: Vec<AgentId>,
    pub config: Config,
}

impl Scope {
    /// The chosen agents, each followed by its descendants.
    pub fn of(&self, agents: &[Agent]) -> Vec<Agent> {
        let mut chosen = if self.ids.is_empty() { agents.to_vec() } else { Vec::new() };
        for top in agents.iter().filter(|agent| self.ids.contains(&agent.id)) {
            if !chosen.iter().any(|agent| agent.id == top.id) {
                let lifted =
                    |agent: &Agent| Agent { depth: agent.depth - top.depth, ..agent.clone() };
                chosen.extend(tree::subtree(agents, top.id).iter().map(lifted));
            }
        }
        chosen.iter_mut().for_each(|agent| self.config.hide_descriptions(agent));
        chosen
    }
}
