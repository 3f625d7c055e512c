//! Records what only this machine can see, such as a dead process or a transcript's tokens.
//! A node has no relay to do it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::Sender;

use anyhow::Result;
use subagents_core::event::{Event, Process};
use subagents_core::id::AgentId;
use subagents_core::registry::{Changed, GroupId};
use subagents_core::tree::Agent;

use crate::observe;
use crate::present::Present;
use crate::record::Recorder;
use crate::relay::{Lookout, Signal};

pub struct Observer {
    present: Present,
    lookout: Lookout,
    groups: BTreeMap<GroupId, Vec<Agent>>,
    is_all_stale: bool,
}

impl Observer {
    pub fn start(signals: Sender<Signal>) -> Result<Self> {
        // What happened while no host was looking goes out with the first batch.
        Present::agents_now()?;
        let (present, lookout) = (Present::load()?, Lookout::new(signals));
        Ok(Self { present, lookout, groups: BTreeMap::new(), is_all_stale: true })
    }

    pub fn look(&mut self) -> Result<()> {
        let (mut due, mut stale) = (self.lookout.take_changed(), BTreeSet::new());
        self.lookout.watch();
        self.present.catch_up(|_, changed| match changed {
            Changed::Group(group) => _ = stale.insert(group),
            Changed::Moved { from, to } => stale.extend([from, to]),
            Changed::Everything => self.is_all_stale = true,
        })?;
        if std::mem::take(&mut self.is_all_stale) {
            stale.extend(self.present.registry.groups().chain(self.groups.keys().copied()));
        }
        for group in stale {
            let agents = self.present.registry.group(group);
            let before = self.groups.remove(&group).unwrap_or_default();
            let states: BTreeMap<_, _> =
                before.iter().map(|agent| (agent.id, agent.state)).collect();
            let changed = agents.iter().filter(|agent| states.get(&agent.id) != Some(&agent.state));
            due.extend(changed.map(|agent| (group, agent.id)));
            self.lookout.follow(group, agents.iter());
            self.groups.extend((!agents.is_empty()).then_some((group, agents)));
        }
        let around = |(group, id): (GroupId, AgentId)| {
            let agents = self.groups.get(&group)?;
            Some(observe::records(agents.iter().find(|agent| agent.id == id)?, agents))
        };
        self.record(&due.into_iter().filter_map(around).flatten().collect::<Vec<_>>());
        self.lookout.watch();
        self.is_all_stale = self.present.save_if_due().unwrap_or(true);
        Ok(())
    }

    pub fn bury(&mut self, process: Process) {
        self.lookout.ended(process);
        let its = self
            .groups
            .values()
            .flatten()
            .filter(|agent| [agent.process, agent.client].contains(&Some(process)));
        self.record(&its.filter_map(observe::death).collect::<Vec<_>>());
    }

    /// An agent of this machine, however long ago it ended.
    pub fn find(&self, id: AgentId) -> Option<Agent> {
        let listed = self.groups.values().flatten().find(|agent| agent.id == id).cloned();
        listed.or_else(|| Recorder::existing()?.history.agent(id).ok()?).filter(observe::is_ours)
    }

    /// What the agents reported still goes out from a full disk.
    fn record(&self, events: &[Event]) {
        let _ = self.present.journal.append(events);
    }
}
