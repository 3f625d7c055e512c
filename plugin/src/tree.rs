//! The rows that the relay has sent, and how they are related.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_core::tree::State;
use subagents_core::wire::{Place, Row, Site};
use subagents_core::{limits, text};

use crate::likeness::{self, Likeness};

#[derive(Default)]
pub struct Tree {
    pub puts_ended_last: bool,
    rows: BTreeMap<AgentId, Row>,
    /// In display order. The main agents are under no parent.
    children: BTreeMap<Option<AgentId>, Vec<AgentId>>,
    below: BTreeMap<Option<AgentId>, Counts>,
    /// By parent, for each of its children.
    likenesses: BTreeMap<AgentId, BTreeMap<AgentId, Likeness>>,
}

/// Agents at any depth, and failures that nobody has seen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub live: usize,
    pub ended: usize,
    pub waiting: usize,
    pub busy: usize,
    pub failed: usize,
}

impl Tree {
    /// Returns whether the shape of the list changed, and not only what a row says.
    pub fn apply(&mut self, rows: Vec<Row>, gone: &[AgentId]) -> bool {
        let mut reshaped = BTreeSet::new();
        for id in gone {
            if let Some(old) = self.remove(*id) {
                reshaped.insert(old.parent);
            }
        }
        for row in rows {
            let has_namesake = self.likeness(&row).has_namesake;
            match self.rows.get_mut(&row.id) {
                Some(old) if has_same_shape(old, &row, has_namesake) => *old = row,
                _ => {
                    reshaped.extend(self.remove(row.id).map(|old| old.parent));
                    reshaped.insert(row.parent);
                    self.children.entry(row.parent).or_default().push(row.id);
                    self.rows.insert(row.id, row);
                }
            }
        }
        for parent in &reshaped {
            self.sort(*parent);
        }
        for parent in &reshaped {
            self.recount_upwards(*parent);
        }
        !reshaped.is_empty()
    }

    /// The changed parents come in no order of depth, so each change is carried up to the top.
    fn recount_upwards(&mut self, mut parent: Option<AgentId>) {
        // The bound guards against rows that form a cycle.
        for _ in 0..limits::DEPTH + 2 {
            self.count(parent);
            let Some(row) = parent.and_then(|id| self.get(id)) else { break };
            parent = row.parent;
        }
    }

    fn remove(&mut self, id: AgentId) -> Option<Row> {
        let row = self.rows.remove(&id)?;
        self.children.entry(row.parent).or_default().retain(|child| *child != id);
        Some(row)
    }

    fn sort(&mut self, parent: Option<AgentId>) {
        let before = parent.and_then(|parent| self.likenesses.remove(&parent)).unwrap_or_default();
        let Some(mut ids) = self.children.remove(&parent).filter(|ids| !ids.is_empty()) else {
            return;
        };
        // Children that wait for a person come first.
        ids.sort_by_cached_key(|id| {
            let row = &self.rows[id];
            let is_waiting_child = parent.is_some() && row.state == State::Waiting;
            let goes_last = self.puts_ended_last && row.state.ending().is_some();
            (!is_waiting_child, goes_last, row.started_at, row.id)
        });
        // Main agents are told apart by their panes.
        if let Some(parent) = parent {
            let mut siblings: Vec<_> = ids.iter().map(|id| &self.rows[id]).collect();
            let mut likenesses = likeness::among(&siblings, &before);
            // The ended may be hidden, so a live child is compared with the live alone.
            if siblings.iter().any(|row| row.state.ending().is_some()) {
                siblings.retain(|row| row.state.ending().is_none());
                likenesses.extend(likeness::among(&siblings, &before));
            }
            self.likenesses.insert(parent, likenesses);
        }
        self.children.insert(parent, ids);
    }

    fn count(&mut self, parent: Option<AgentId>) {
        let mut sum = Counts::default();
        for row in self.children(parent) {
            let below = self.counts_below(Some(row.id));
            let counted =
                !row.is_group && row.place.as_ref().is_none_or(|place| !place.is_stand_in);
            sum.live += below.live + usize::from(counted && row.state.ending().is_none());
            sum.ended += below.ended + usize::from(counted && row.state.ending().is_some());
            sum.waiting += below.waiting + usize::from(counted && row.state == State::Waiting);
            sum.busy += below.busy + usize::from(counted && row.state == State::Running);
            sum.failed += row.unseen().map_or(0, |(_, failures)| failures as usize);
        }
        if sum == Counts::default() {
            self.below.remove(&parent);
        } else {
            self.below.insert(parent, sum);
        }
    }

    pub fn get(&self, id: AgentId) -> Option<&Row> {
        self.rows.get(&id)
    }

    pub fn is_child(&self, id: AgentId) -> bool {
        self.get(id).is_some_and(|row| row.parent.is_some())
    }

    pub fn is_waiting(&self, id: AgentId) -> bool {
        self.get(id).is_some_and(|row| row.state == State::Waiting)
    }

    pub fn children(&self, parent: Option<AgentId>) -> impl Iterator<Item = &Row> {
        self.children.get(&parent).into_iter().flatten().filter_map(|id| self.rows.get(id))
    }

    pub(crate) fn likeness(&self, row: &Row) -> Likeness {
        let siblings = row.parent.and_then(|parent| self.likenesses.get(&parent));
        siblings.and_then(|siblings| siblings.get(&row.id)).copied().unwrap_or_default()
    }

    pub fn counts_below(&self, parent: Option<AgentId>) -> Counts {
        self.below.get(&parent).copied().unwrap_or_default()
    }

    pub fn mains(&self) -> impl Iterator<Item = (&Row, &Place)> {
        self.children(None).filter_map(|row| Some((row, row.place.as_deref()?)))
    }

    /// The agent and the agents above it, nearest first.
    pub fn lineage(&self, id: AgentId) -> impl Iterator<Item = &Row> {
        let up = std::iter::successors(self.get(id), |row| self.get(row.parent?));
        up.take(limits::DEPTH + 1)
    }

    pub fn main_of(&self, id: AgentId) -> Option<&Row> {
        self.lineage(id).last()
    }

    pub fn place_of(&self, id: AgentId) -> Option<&Place> {
        self.main_of(id)?.place.as_deref()
    }

    /// The panes of this session that have a live agent, or an unseen ending.
    pub fn panes_in_use(&self) -> impl Iterator<Item = u32> {
        let in_use = self
            .mains()
            .filter(|(row, place)| place.site == Site::Here && self.is_live_or_unseen(row));
        in_use.filter_map(|(_, place)| place.pane)
    }

    /// Whether a main agent is live, has live descendants, or has an unseen ending. A stand-in
    /// does not count as live itself.
    pub fn is_live_or_unseen(&self, main: &Row) -> bool {
        let is_real = main.place.as_ref().is_some_and(|place| !place.is_stand_in);
        let is_live = is_real && main.state.ending().is_none();
        is_live || self.counts_below(Some(main.id)).live > 0 || main.unseen().is_some()
    }

    /// Whoever has waited longest comes first.
    pub fn waiting(&self) -> Vec<AgentId> {
        let waiting = self.rows.values().filter(|row| row.state == State::Waiting);
        let mut waiting: Vec<_> = waiting.map(|row| (waiting_since(row), row.id)).collect();
        waiting.sort_unstable();
        waiting.into_iter().map(|(_, id)| id).collect()
    }

    /// The main agents with an ending that nobody has seen, failures first.
    pub fn unseen(&self) -> Vec<AgentId> {
        let mut worst_first = BTreeSet::new();
        for (row, place) in self.mains() {
            if place.pane.is_some()
                && let Some((unseen, _)) = row.unseen()
            {
                worst_first.insert((Reverse(unseen), row.updated_at, row.id));
            }
        }
        worst_first.into_iter().map(|(.., id)| id).collect()
    }
}

fn waiting_since(row: &Row) -> Time {
    row.question.as_ref().map_or(row.updated_at, |question| question.at)
}

/// Whether a row can replace another without changing the list's order, counts or headings.
fn has_same_shape(old: &Row, new: &Row, has_namesake: bool) -> bool {
    old.parent == new.parent
        && old.state == new.state
        && old.name == new.name
        && (!has_namesake || likeness::task(old) == likeness::task(new))
        && old.is_group == new.is_group
        && old.started_at == new.started_at
        && old.place == new.place
        && old.checkout == new.checkout
        && (old.state.ending().is_none() || old.warning == new.warning)
        && old.unseen() == new.unseen()
        && old.outcome().is_some() == new.outcome().is_some()
}

/// A pane's title comes from whatever runs in it.
pub fn safe_title(title: &str) -> String {
    // Most titles are plain, and need none of the work that makes a label.
    let is_plain = title.len() < 80
        && title.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" #-_./~".contains(&byte));
    if is_plain { title.to_owned() } else { text::label(title) }
}
