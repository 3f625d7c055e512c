//! The one loop that follows the journal and looks at transcripts and processes.

mod dialogs;
mod observe;
pub mod warnings;
mod watcher;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;
use std::path::PathBuf;

use anyhow::Result;
use subagents_core::AgentId;
use subagents_core::event::{Event, Process};
use subagents_core::registry::{Changed, GroupId, Registry};
use subagents_core::tree::{self, Agent, Collision};
use subagents_history::Retention;

use self::dialogs::Dialogs;
use self::watcher::AgentWatcher;
use crate::changes::spool;
use crate::config;
use crate::store::{self, HistoryStore, LiveRegistry, journal};
use crate::system::System;

/// One observation can lead to another, as when a transcript names the next file to read.
const ROUNDS: usize = 3;

/// What becomes of the facts that the monitor observes for itself.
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

impl Change<'_> {
    /// The agents that may differ from before.
    pub fn changed_agents(&self) -> &[Agent] {
        match self.before {
            Before::Progress(index) => &self.agents[index..=index],
            Before::Agents(_) => self.agents,
        }
    }
}

/// The group as it was before a change.
pub enum Before<'a> {
    /// As it is now, except that the child at this index has made progress.
    Progress(usize),
    Agents(HashMap<AgentId, &'a Agent>),
}

/// The groups whose agents must be worked out again.
enum Stale {
    All,
    Groups(BTreeSet<GroupId>),
}

impl Stale {
    fn mark(&mut self, changed: Changed) {
        if let Self::Groups(groups) = self
            && let Changed::Group(group) = changed
        {
            groups.insert(group);
        } else {
            *self = Self::All;
        }
    }
}

pub struct Monitor {
    system: System,
    mode: Mode,
    pub live: LiveRegistry,
    pub groups: BTreeMap<GroupId, Vec<Agent>>,
    /// If set, the agents of other sessions are left to their own relays.
    pub session: Option<Process>,
    stale: Stale,
    /// The agents whose files and processes are due for a look.
    unobserved: BTreeSet<(GroupId, AgentId)>,
    dialogs: Dialogs,
    watcher: Option<AgentWatcher>,
}

/// The agents of `ps`.
pub fn agents(system: System) -> Result<Vec<Agent>> {
    let mut monitor = Monitor::new(system, Mode::Read)?;
    monitor.refresh(|_| {})?;
    Ok(monitor.agents())
}

/// Opens the history with everything that has happened so far in it, and deletes the part of the
/// journal that both the history and the checkpoint have passed.
pub fn update_history(system: System) -> Result<HistoryStore> {
    let mut stored = HistoryStore::open(system)?;
    let mut monitor = Monitor::new(system, Mode::Record)?;
    monitor.refresh(|_| {})?;
    spool::sync(system, &mut stored)?;
    store::requests::discard_settled(system, &tree::join(monitor.groups.values().cloned()));
    stored.flush()?;
    monitor.live.journal.trim(stored.cursor()?.min(monitor.live.saved_cursor()))?;
    Ok(stored)
}

/// Writes a checkpoint, and then, if the settings could be read, updates and prunes the history.
pub fn compact(system: System, retention: Result<Retention>) -> Result<()> {
    let mut live = LiveRegistry::load(system)?;
    live.save()?;

    let updated = retention.and_then(|retention| update_history(system)?.prune_if_due(retention));
    if updated.is_err() && live.journal.drop_excess(live.saved_cursor())? {
        store::problems::count(
            system,
            "Journal",
            "dropped its oldest events, which the history could not take in",
        );
    }
    updated
}

impl Monitor {
    pub fn new(system: System, mode: Mode) -> Result<Self> {
        Ok(Self {
            system,
            mode,
            live: LiveRegistry::load(system)?,
            groups: BTreeMap::new(),
            session: None,
            stale: Stale::All,
            unobserved: BTreeSet::new(),
            dialogs: Dialogs::default(),
            watcher: None,
        })
    }

    /// From now on `wake` is called, on another thread, whenever `refresh` has something to do.
    pub fn watch(&mut self, wake: impl Fn() + Send + Sync + 'static) {
        self.watcher = Some(AgentWatcher::new(self.live.journal.current(), wake));
    }

    /// Wakes for changes in these files too, in place of those of the last call.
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
        self.groups
            .values()
            .map(Vec::as_slice)
            .find(|group| group.iter().any(|agent| agent.id == id))
    }

    /// Takes in the journal, and then what transcripts and processes show.
    pub fn refresh(&mut self, mut on_change: impl FnMut(Change)) -> Result<()> {
        let first_read = self.read(&mut on_change);
        for _ in 0..ROUNDS {
            let observed = self.observe();
            if observed.is_empty() {
                break;
            }
            self.record(&observed);
            let _ = self.read(&mut on_change);
        }
        if self.live.is_checkpoint_due() {
            self.checkpoint();
            let _ = self.read(&mut on_change);
        }
        if let Some(watcher) = &self.watcher
            && let Some(wait) = self.dialogs.due_in()
        {
            watcher.wake_after(wait);
        }
        first_read
    }

    /// Forgets the agents that ended long ago, and marks the groups that shrink by that.
    fn checkpoint(&mut self) {
        self.live.forget();
        if self.mode == Mode::Record {
            let _ = self.live.save();
        }
        for (group, agents) in &self.groups {
            if self.live.registry.size_of(*group) < agents.len() {
                self.stale.mark(Changed::Group(*group));
            }
        }
    }

    /// Takes in the journal alone, which is quick. Works out as few agents again as it can.
    pub fn read(&mut self, on_change: &mut impl FnMut(Change)) -> Result<()> {
        // Before the journal is read, or a line written in between would wake nobody.
        if let Some(watcher) = &mut self.watcher {
            self.unobserved.extend(watcher.take_changed());
        }

        let mut progressed = BTreeSet::new();
        let outcome = self.live.catch_up(|event, changed| match changed {
            Changed::Group(group) if event.is_progress() => {
                progressed.insert((group, event.id()));
            }
            _ => self.stale.mark(changed),
        });

        for (group, id) in progressed {
            match self.advance(group, id) {
                Some(index) => on_change(Change {
                    group,
                    agents: &self.groups[&group],
                    before: Before::Progress(index),
                    registry: &self.live.registry,
                }),
                None => self.stale.mark(Changed::Group(group)),
            }
        }
        for group in self.take_stale() {
            self.rebuild(group, on_change);
        }
        outcome
    }

    fn take_stale(&mut self) -> BTreeSet<GroupId> {
        match mem::replace(&mut self.stale, Stale::Groups(BTreeSet::new())) {
            Stale::Groups(groups) => groups,
            Stale::All => self.live.registry.groups().chain(self.groups.keys().copied()).collect(),
        }
    }

    /// Updates one agent's progress in place, and returns its index. None if the whole group must
    /// be rebuilt instead.
    fn advance(&mut self, group: GroupId, id: AgentId) -> Option<usize> {
        let agents = self.groups.get_mut(&group)?;
        let index = agents.iter().position(|agent| agent.id == id)?;
        agents[index] = self.live.registry.advance(&agents[index])?;
        Some(index)
    }

    fn rebuild(&mut self, group: GroupId, on_change: &mut impl FnMut(Change)) {
        let agents = self.live.registry.group(group);
        let old_agents = self.groups.remove(&group).unwrap_or_default();
        let before: HashMap<_, _> = old_agents.iter().map(|agent| (agent.id, agent)).collect();

        let session = self.session;
        let ours = agents.iter().filter(|agent| !is_in_other_session(agent, session));
        for agent in ours.clone() {
            if before.get(&agent.id).is_none_or(|old| needs_another_look(old, agent)) {
                self.unobserved.insert((group, agent.id));
            }
        }
        self.dialogs.follow(group, ours.clone());
        if let Some(watcher) = &mut self.watcher {
            watcher.follow(group, ours, self.system.now());
        }

        on_change(Change {
            group,
            agents: &agents,
            before: Before::Agents(before),
            registry: &self.live.registry,
        });
        if !agents.is_empty() {
            self.groups.insert(group, agents);
        }
    }

    fn observe(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        self.observe_processes(&mut events);
        self.observe_due_agents(&mut events);
        events.extend(self.dialogs.look(self.system, &self.groups));
        events
    }

    fn observe_processes(&mut self, events: &mut Vec<Event>) {
        for session in self.live.registry.live_sessions() {
            if self.watcher.as_mut().is_none_or(|watcher| !watcher.is_alive(session.server)) {
                events.extend(observe::session_end(session.server, self.system.now()));
            }
        }

        let Some(watcher) = &mut self.watcher else { return };
        for process in watcher.take_ended() {
            for agent in self.groups.values().flatten() {
                if agent.process == Some(process) || agent.client == Some(process) {
                    events.extend(observe::death(agent, self.system.now()));
                }
                if agent.holder() == Some(process) {
                    events.extend(observe::dropped_question(agent, &self.live.registry));
                }
            }
        }
    }

    fn observe_due_agents(&mut self, events: &mut Vec<Event>) {
        let due = mem::take(&mut self.unobserved);
        for (group, agents) in &self.groups {
            let first_due = due.range((*group, AgentId::default())..).next();
            if first_due.is_none_or(|(due_group, _)| due_group != group) {
                continue;
            }
            for agent in agents.iter().filter(|agent| due.contains(&(*group, agent.id))) {
                events.extend(observe::transcript(self.system, agent, agents));
                if let Some(moved) = observe::checkout(agent, agents, self.system.now()) {
                    events.push(moved);
                    // A child that has once stated a checkout no longer moves with its main agent.
                    let children = agents.iter().filter(|child| {
                        child.is_live() && child.id != agent.id && child.origin.id(None) == agent.id
                    });
                    self.unobserved.extend(children.map(|child| (*group, child.id)));
                }
                // Nobody saw when the agent died, so every reader uses its last sign of life.
                if self.watcher.is_none() {
                    events.extend(observe::death(agent, agent.updated_at));
                    events.extend(observe::dropped_question(agent, &self.live.registry));
                }
            }
        }
    }

    /// Appends events to the journal. In `Mode::Read`, or on a full disk, they go straight to the
    /// registry, so that those who follow this monitor still learn of them.
    pub fn record(&mut self, events: &[Event]) {
        if self.mode == Mode::Record && self.live.journal.append(events).is_ok() {
            return spool::note_ends(self.system, events);
        }
        let keeps_content = config::keeps_content(self.system);
        for event in events {
            let changed = if keeps_content {
                self.live.registry.apply(event)
            } else {
                self.live.registry.apply(&journal::without_content(event))
            };
            self.stale.mark(changed);
        }
    }
}

fn is_in_other_session(agent: &Agent, session: Option<Process>) -> bool {
    session.zip(agent.server).is_some_and(|(ours, theirs)| ours != theirs)
}

fn needs_another_look(old: &Agent, new: &Agent) -> bool {
    old.state != new.state || old.transcript != new.transcript || old.cwd != new.cwd
}
