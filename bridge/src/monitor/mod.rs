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
use subagents_core::tree::{self, Agent, Collision, Revision};
use subagents_history::Retention;

use self::dialogs::Dialogs;
use self::watcher::AgentWatcher;
use crate::changes::spool;
use crate::config;
use crate::store::{self, HistoryStore, LiveRegistry, journal};
use crate::system::System;

/// One observation can lead to another, as when a transcript names the next file to read.
const ROUNDS: usize = 3;
/// For more changed children than this, working out their whole group again is cheaper.
const MOST_REVISED: usize = 16;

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
    /// The indices of the only agents that may differ from before, if it is not all of them. Then
    /// no agent has left the group, or changed its parent.
    pub only: Option<&'a [usize]>,
    pub before: Before<'a>,
    pub registry: &'a Registry,
}

impl Change<'_> {
    /// The agents that may differ from before.
    pub fn changed_agents(&self) -> impl Iterator<Item = &Agent> {
        let all = if self.only.is_none() { self.agents } else { &[] };
        self.only.into_iter().flatten().map(|index| &self.agents[*index]).chain(all)
    }
}

/// The changed agents as they were.
pub enum Before<'a> {
    /// As they are now, except that the child at this index has made progress.
    Progress(usize),
    Agents(HashMap<AgentId, &'a Agent>),
}

/// The groups whose agents must be worked out again.
enum Stale {
    All,
    Groups(BTreeSet<GroupId>),
}

impl Stale {
    fn contains(&self, group: GroupId) -> bool {
        match self {
            Self::All => true,
            Self::Groups(groups) => groups.contains(&group),
        }
    }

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
    /// The groups in which a live agent has changed a file.
    editing: BTreeSet<GroupId>,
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
            editing: BTreeSet::new(),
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
        tree::collisions(self.editing.iter().filter_map(|group| self.groups.get(group)).flatten())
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

        // By group and by child, whether all the child's events were progress.
        let mut children: BTreeMap<GroupId, BTreeMap<AgentId, bool>> = BTreeMap::new();
        let outcome = self.live.catch_up_on_news(|event, changed| match changed {
            Changed::Group(group) if event.agent.is_some() => {
                let of_group = children.entry(group).or_default();
                *of_group.entry(event.id()).or_insert(true) &= event.is_progress();
            }
            _ => self.stale.mark(changed),
        });

        for (group, children) in children {
            let is_done = !self.stale.contains(group)
                && children.values().filter(|is_progress| !**is_progress).count() <= MOST_REVISED
                && children.into_iter().all(|(id, is_progress)| {
                    (is_progress && self.advance(group, id, on_change))
                        || self.revise(group, id, on_change)
                });
            if !is_done {
                self.stale.mark(Changed::Group(group));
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

    /// Updates one child's progress in place. False if more than that may have changed.
    fn advance(&mut self, group: GroupId, id: AgentId, on_change: &mut impl FnMut(Change)) -> bool {
        let registry = &self.live.registry;
        let Some(agents) = self.groups.get_mut(&group) else { return false };
        let Some(index) = agents.iter().position(|agent| agent.id == id) else { return false };
        let Some(advanced) = registry.advance(&agents[index]) else { return false };
        agents[index] = advanced;
        let before = Before::Progress(index);
        on_change(Change { group, agents, only: Some(&[index]), before, registry });
        true
    }

    /// Updates one child and the agents above it in place. False if the group must be rebuilt.
    fn revise(&mut self, group: GroupId, id: AgentId, on_change: &mut impl FnMut(Change)) -> bool {
        let Some(slot) = self.groups.get_mut(&group) else { return false };
        let Some(Revision { indices, before }) = self.live.registry.revise(group, slot, id) else {
            return false;
        };
        let agents = mem::take(slot);
        self.announce(group, agents, Some(&indices), &before, on_change);
        true
    }

    fn rebuild(&mut self, group: GroupId, on_change: &mut impl FnMut(Change)) {
        let agents = self.live.registry.group(group);
        let old_agents = self.groups.remove(&group).unwrap_or_default();
        self.announce(group, agents, None, &old_agents, on_change);
    }

    /// Follows a group's agents as they are now, tells of them, and keeps them.
    fn announce(
        &mut self,
        group: GroupId,
        agents: Vec<Agent>,
        only: Option<&[usize]>,
        old_agents: &[Agent],
        on_change: &mut impl FnMut(Change),
    ) {
        let old: HashMap<_, _> = old_agents.iter().map(|agent| (agent.id, agent)).collect();
        let before = Before::Agents(old.clone());
        let change = Change { group, agents: &agents, only, before, registry: &self.live.registry };

        let session = self.session;
        let is_ours = |agent: &&Agent| !is_in_other_session(agent, session);
        for agent in change.changed_agents().filter(is_ours) {
            if old.get(&agent.id).is_none_or(|old| needs_another_look(old, agent)) {
                self.unobserved.insert((group, agent.id));
            }
        }
        self.dialogs.follow(group, agents.iter().filter(is_ours));
        if let Some(watcher) = &mut self.watcher {
            let ids = only.map(|only| only.iter().map(|index| agents[*index].id).collect());
            watcher.follow(group, ids, change.changed_agents().filter(is_ours), self.system.now());
        }
        if agents.iter().any(|agent| !agent.changed.is_empty()) {
            self.editing.insert(group);
        } else {
            self.editing.remove(&group);
        }

        on_change(change);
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
