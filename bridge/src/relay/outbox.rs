//! What the sidebars have been sent, and what they have not been sent yet.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use subagents_core::AgentId;
use subagents_core::registry::GroupId;
use subagents_core::wire::{Row, Shared, Sight, Update};

use super::SidebarId;

/// Bounds the memory that one line takes in a plugin.
const ROWS_PER_UPDATE: usize = 100;

#[derive(Default)]
pub struct Outbox {
    token: String,
    seq: u64,
    /// Each row as it was last offered.
    offered: BTreeMap<AgentId, Digest>,
    sent_shared: Shared,
    /// Each list is sorted.
    members: HashMap<GroupId, Vec<AgentId>>,
    /// The group that gave each row last. A row that moves may enter its new group first.
    group_of: HashMap<AgentId, GroupId>,
    /// None for a row that is gone. Rows are boxed, since half of a map's slots may be empty.
    unsent: BTreeMap<AgentId, Option<Box<Row>>>,
    /// The unsent rows that no sidebar has. If one goes, there is nothing to say.
    unknown: BTreeSet<AgentId>,
    /// The main agents whose trees are on nobody's screen, and have made progress that is not sent.
    deferred: BTreeSet<AgentId>,
    /// What each visible sidebar shows.
    sights: HashMap<SidebarId, Sight>,
    /// Send a line even if nothing changed, so that a sidebar notices what it has missed.
    pub must_announce: bool,
}

impl Outbox {
    pub fn new(token: String) -> Self {
        Self { token, must_announce: true, ..Self::default() }
    }

    /// Takes a group's rows as they are now, each main agent ahead of its descendants.
    pub fn set(&mut self, group: GroupId, rows: Vec<Row>) {
        self.set_members(group, rows.iter().map(|row| row.id).collect());
        let mut main = AgentId::default();
        for row in rows {
            if row.parent.is_none() {
                main = row.id;
            }
            self.offer(main, row);
        }
    }

    /// Takes the ids of a group's rows, and drops its other rows. Returns the ids that it had
    /// before, sorted. A new row must be offered next.
    pub fn set_members(&mut self, group: GroupId, mut ids: Vec<AgentId>) -> Vec<AgentId> {
        ids.sort_unstable();
        let old = self.members.remove(&group).unwrap_or_default();
        for id in old.iter().filter(|id| ids.binary_search(id).is_err()) {
            if self.group_of.get(id) != Some(&group) {
                continue;
            }
            self.group_of.remove(id);
            self.deferred.remove(id);
            self.offered.remove(id);
            if self.unknown.remove(id) {
                self.unsent.remove(id);
            } else {
                self.unsent.insert(*id, None);
            }
        }
        for id in ids.iter().filter(|id| old.binary_search(id).is_err()) {
            self.group_of.insert(*id, group);
        }
        if !ids.is_empty() {
            self.members.insert(group, ids);
        }
        old
    }

    /// Takes one row as it is now. `main` is the main agent of the row's tree.
    pub fn offer(&mut self, main: AgentId, row: Row) {
        let digest = Digest::of(&row);
        let before = self.offered.insert(row.id, digest);
        if before == Some(digest) {
            return;
        }

        let is_queued = self.unsent.contains_key(&row.id);
        if before.is_none() && !is_queued {
            self.unknown.insert(row.id);
        }
        let is_mere_progress = before.is_some_and(|before| before.outline == digest.outline);
        if is_mere_progress && !self.is_seen(main) && !is_queued {
            self.offered.insert(row.id, Digest { whole: None, ..digest });
            self.deferred.insert(main);
        } else {
            self.unsent.insert(row.id, Some(Box::new(row)));
        }
    }

    /// The row under which a child stands.
    pub fn parent_of(&self, id: AgentId) -> Option<AgentId> {
        self.offered.get(&id)?.parent
    }

    /// Whether a main agent's tree is on some screen. A sidebar says which trees it shows only if
    /// its list overflows, and then the other sidebars say so too.
    fn is_seen(&self, main: AgentId) -> bool {
        let mut screens = self.sights.values().filter_map(|sight| sight.mains.as_ref()).peekable();
        screens.peek().is_none() || screens.any(|mains| mains.contains(&main))
    }

    /// Notes what a sidebar shows. Returns the groups whose deferred progress has come into view,
    /// and whose rows must be set again.
    pub fn report_sight(&mut self, client: u16, plugin: u32, sight: Sight) -> BTreeSet<GroupId> {
        let sidebar = SidebarId { client, plugin };
        if sight.visible {
            // A client sees one sidebar at a time.
            self.sights.retain(|other, _| other.client != client);
            self.sights.insert(sidebar, sight);
        } else {
            self.sights.remove(&sidebar);
        }

        let mut deferred = std::mem::take(&mut self.deferred);
        let seen = deferred.extract_if(.., |main| self.is_seen(*main));
        let groups = seen.filter_map(|main| self.group_of.get(&main).copied()).collect();
        self.deferred = deferred;
        groups
    }

    /// The panes that people have in focus, each with its process.
    pub fn focused(&self) -> impl Iterator<Item = (u32, u32)> {
        self.sights.values().filter_map(|sight| sight.pane)
    }

    pub fn has_sent(&self, id: AgentId) -> bool {
        self.offered.contains_key(&id) && !self.unsent.contains_key(&id)
    }

    pub fn has_news(&self, shared: &Shared) -> bool {
        self.must_announce || !self.unsent.is_empty() || *shared != self.sent_shared
    }

    /// The next line for the pipe. Its rows count as sent from here on.
    pub fn next(&mut self, shared: &Shared) -> Update {
        self.must_announce = false;
        self.seq += 1;
        let mut update = Update { token: self.token.clone(), seq: self.seq, ..Update::default() };
        for _ in 0..ROWS_PER_UPDATE {
            let Some((id, row)) = self.unsent.pop_first() else { break };
            self.unknown.remove(&id);
            match row {
                Some(row) => update.rows.push(*row),
                None => update.gone.push(id),
            }
        }
        if *shared != self.sent_shared {
            self.sent_shared = shared.clone();
            update.shared = Some(shared.clone());
        }
        update
    }

    /// For a sidebar that knows nothing. `rows` must be all the rows, just offered. They may be ahead
    /// of the pipe, whose next lines then repeat some of them.
    pub fn whole(&mut self, rows: Vec<Row>) -> Update {
        self.unknown.clear();
        Update {
            token: self.token.clone(),
            seq: self.seq,
            rows,
            gone: Vec::new(),
            shared: Some(self.sent_shared.clone()),
        }
    }

    /// Counts the unsent rows as sent. Call it only before any sidebar can have been welcomed.
    pub fn start_from_here(&mut self, shared: &Shared) {
        self.sent_shared = shared.clone();
        self.unsent.clear();
        self.unknown.clear();
    }
}

/// What we keep of a row: enough to tell how it changes. The rows themselves would take ten times the memory.
#[derive(Clone, Copy, PartialEq)]
struct Digest {
    parent: Option<AgentId>,
    /// A hash of the fields whose changes are more than progress.
    outline: u64,
    /// A hash of the whole row. None while its progress is deferred.
    whole: Option<u64>,
}

impl Digest {
    fn of(row: &Row) -> Self {
        let Row { parent, state, place, name, question, turn, checkout, .. } = row;
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        Self {
            parent: *parent,
            outline: hasher.hash_one((parent, state, place, name, question, turn, checkout)),
            whole: Some(hasher.hash_one(row)),
        }
    }
}

#[cfg(test)]
mod tests;
