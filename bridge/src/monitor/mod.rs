//! The one loop that follows the journal and looks at transcripts and processes.

mod observe;
pub mod warnings;
mod watcher;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use subagents_core::AgentId;
use subagents_core::event::{Event, Process};
use subagents_core::registry::{Changed, GroupId, Registry};
use subagents_core::tree::{self, Agent, Collision};
use subagents_history::Retention;

use self::watcher::AgentWatcher;
use crate::changes::spool;
use crate::store::{self, HistoryStore, Present};
use crate::system::System;

/// One observation can lead to another, as when a transcript names the next file to read.
const ROUNDS: usize = 3;

/// What becomes of the facts that nobody reports.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// They are kept in memory, and nothing is written.
    Read,
    /// They go into the journal, and checkpoints are written.
    Record,
}

/// A group as it is now.
pub struct Change<'a> {
    pub group: GroupId,
    pub agents: &'a [Agent],
    pub before: Before<'a>,
    pub registry: &'a Registry,
}

pub enum Before<'a> {
    /// The same, but for the progress of the child at this index.
    Progress(usize),
    Agents(BTreeMap<AgentId, &'a Agent>),
}

pub struct Monitor {
    system: System,
    mode: Mode,
    pub present: Present,
    pub groups: BTreeMap<GroupId, Vec<Agent>>,
    /// If set, the agents of other sessions are left to their own relays.
    pub session: Option<Process>,
    /// The groups to work out again. None stands for all.
    stale: Option<BTreeSet<GroupId>>,
    unobserved: BTreeSet<(GroupId, AgentId)>,
    watcher: Option<AgentWatcher>,
}

/// The agents of `ps`.
pub fn agents(system: System) -> Result<Vec<Agent>> {
    let mut monitor = Monitor::new(system, Mode::Read)?;
    monitor.refresh(|_| {})?;
    Ok(monitor.agents())
}

/// Opens the history with everything that has happened so far in it, and deletes the part of the
/// journal that both it and the checkpoint have passed.
pub fn update_history(system: System) -> Result<HistoryStore> {
    let mut stored = HistoryStore::open(system)?;
    spool::drain(system, &mut stored)?;
    let mut monitor = Monitor::new(system, Mode::Record)?;
    monitor.refresh(|_| {})?;
    store::requests::discard_settled(system, &tree::join(monitor.groups.values().cloned()));
    stored.flush()?;
    monitor.present.journal.trim(stored.cursor()?.min(monitor.present.saved_cursor()))?;
    Ok(stored)
}

/// Writes a checkpoint, and then, if the settings could be read, updates and prunes the history.
pub fn compact(system: System, retention: Result<Retention>) -> Result<()> {
    let mut present = Present::load(system)?;
    present.save()?;
    let stored = retention.and_then(|retention| update_history(system)?.prune_if_due(retention));
    if stored.is_err() && present.journal.drop_excess(present.saved_cursor())? {
        store::problems::count(
            system,
            "Journal",
            "dropped its oldest events, which the history could not take in",
        );
    }
    stored
}

impl Monitor {
    pub fn new(system: System, mode: Mode) -> Result<Self> {
        let (present, (groups, session, stale, unobserved, watcher)) =
            (Present::load(system)?, Default::default());
        Ok(Self { system, mode, present, groups, session, stale, unobserved, watcher })
    }

    /// From now on `wake` is called, on another thread, whenever `refresh` has something to do.
    pub fn watch(&mut self, wake: impl Fn() + Send + Sync + 'static) {
        self.watcher = Some(AgentWatcher::new(self.present.journal.current(), wake));
    }

    /// Changes in these files wake it too.
    pub fn also_watch(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        if let Some(watcher) = &mut self.watcher {
            watcher.set_extra(files);
        }
    }

    /// The live agents and the recent endings, in display order.
    pub fn agents(&self) -> Vec<Agent> {
        let mut agents = tree::join(self.groups.values().cloned());
        agents.retain(|agent| !agent.origin.is_test());
        let mut agents = tree::recent(agents, self.system.now());
        warnings::add_collisions(&mut agents, self.collisions());
        agents
    }

    /// Across all panes, since agents of any two may share a checkout.
    pub fn collisions(&self) -> BTreeMap<AgentId, Vec<Collision>> {
        tree::collisions(self.groups.values().flatten())
    }

    pub fn group_of(&self, id: AgentId) -> Option<&[Agent]> {
        self.groups.values().map(Vec::as_slice).find(|group| group.iter().any(|it| it.id == id))
    }

    pub fn refresh(&mut self, mut changed: impl FnMut(Change)) -> Result<()> {
        let read = self.read(&mut changed);
        for _ in 0..ROUNDS {
            let seen = self.observe();
            if seen.is_empty() {
                break;
            }
            self.record(&seen);
            let _ = self.read(&mut changed);
        }
        if self.present.is_checkpoint_due() {
            self.present.forget();
            if self.mode == Mode::Record {
                let _ = self.present.save();
            }
            let registry = &self.present.registry;
            let shrunk = self.groups.iter().filter(|(id, all)| registry.size_of(**id) < all.len());
            self.stale =
                self.stale.take().map(|stale| &stale | &shrunk.map(|(id, _)| *id).collect());
            let _ = self.read(&mut changed);
        }
        read
    }

    /// Takes in the journal alone, which is quick. It redoes as few agents as it can.
    pub fn read(&mut self, changed: &mut impl FnMut(Change)) -> Result<()> {
        // Before the journal is read, or a line written in between would wake nobody.
        if let Some(watcher) = &mut self.watcher {
            self.unobserved.extend(watcher.take_changed());
        }
        let (stale, mut progressed) = (&mut self.stale, BTreeSet::new());
        let read = self.present.catch_up(|event, change| match change {
            Changed::Group(group) if event.is_progress() => {
                _ = progressed.insert((group, event.id()));
            }
            _ => mark(stale, change),
        });
        for (group, id) in progressed {
            match self.advance(group, id).map(Before::Progress) {
                Some(before) => changed(Change {
                    group,
                    agents: &self.groups[&group],
                    before,
                    registry: &self.present.registry,
                }),
                None => mark(&mut self.stale, Changed::Group(group)),
            }
        }
        let all =
            |it: &Self| it.present.registry.groups().chain(it.groups.keys().copied()).collect();
        for group in self.stale.replace(BTreeSet::new()).unwrap_or_else(|| all(self)) {
            let (agents, old) = (self.present.registry.group(group), self.groups.remove(&group));
            let before: BTreeMap<_, _> = old.iter().flatten().map(|it| (it.id, it)).collect();
            let session = self.session;
            let ours =
                agents.iter().filter(|it| session.zip(it.server).is_none_or(|(a, b)| a == b));
            let is_news = |now: &&Agent| {
                let was = before.get(&now.id);
                was.is_none_or(|was| {
                    (was.state, &was.record, &was.cwd) != (now.state, &now.record, &now.cwd)
                })
            };
            self.unobserved.extend(ours.clone().filter(is_news).map(|agent| (group, agent.id)));
            if let Some(watcher) = &mut self.watcher {
                watcher.follow(group, ours, self.system.now());
            }
            changed(Change {
                group,
                agents: &agents,
                before: Before::Agents(before),
                registry: &self.present.registry,
            });
            self.groups.extend((!agents.is_empty()).then_some((group, agents)));
        }
        read
    }

    fn advance(&mut self, group: GroupId, id: AgentId) -> Option<usize> {
        let agents = self.groups.get_mut(&group)?;
        let at = agents.iter().position(|agent| agent.id == id)?;
        agents[at] = self.present.registry.advance(&agents[at])?;
        Some(at)
    }

    fn observe(&mut self) -> Vec<Event> {
        let (system, mut seen) = (self.system, Vec::new());
        for session in self.present.registry.live_sessions() {
            if self.watcher.as_mut().is_none_or(|watcher| !watcher.is_alive(session.server)) {
                seen.extend(observe::session_end(session.server, system.now()));
            }
        }
        if let Some(watcher) = &mut self.watcher {
            for process in watcher.take_ended() {
                let its = |it: &&Agent| [it.process, it.client].contains(&Some(process));
                let agents = self.groups.values().flatten().filter(its);
                seen.extend(agents.filter_map(|agent| observe::death(agent, system.now())));
            }
        }
        let due = std::mem::take(&mut self.unobserved);
        for (group, agents) in &self.groups {
            let mut ids = due.range((*group, AgentId::default())..).take_while(|it| it.0 == *group);
            let wanted = ids.next().into_iter().flat_map(|_| agents);
            for agent in wanted.filter(|agent| due.contains(&(*group, agent.id))) {
                seen.extend(observe::transcript(system, agent, agents));
                seen.extend(observe::checkout(agent, agents, system.now()));
                // Nobody saw when it died, so every reader dates that by its last sign of life.
                if self.watcher.is_none() {
                    seen.extend(observe::death(agent, agent.updated_at));
                }
            }
        }
        seen
    }

    /// On a full disk, those who follow this monitor still learn of the events.
    pub fn record(&mut self, events: &[Event]) {
        if self.mode == Mode::Read || self.present.journal.append(events).is_err() {
            let content = crate::config::keeps_content(self.system);
            for event in events {
                let bare = (!content).then(|| Event {
                    fact: event.fact.to_store_without_content(),
                    ..event.clone()
                });
                mark(&mut self.stale, self.present.registry.apply(bare.as_ref().unwrap_or(event)));
            }
        }
    }
}

fn mark(stale: &mut Option<BTreeSet<GroupId>>, changed: Changed) {
    match (stale.as_mut(), changed) {
        (Some(groups), Changed::Group(group)) => _ = groups.insert(group),
        _ => *stale = None,
    }
}
