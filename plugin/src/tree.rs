//! The rows that the relay has sent, and how they are related.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use subagents_core::id::AgentId;
use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::tree::State;
use subagents_core::wire::{Place, Row, Site};

#[derive(Default)]
pub struct Roster {
    rows: BTreeMap<AgentId, Row>,
    /// In display order. The main agents are under no parent.
    children: BTreeMap<Option<AgentId>, Vec<AgentId>>,
    below: BTreeMap<Option<AgentId>, Counts>,
    /// By parent, the names that several of its live children have.
    shared_names: BTreeMap<Option<AgentId>, BTreeSet<String>>,
}

/// Live agents at any depth, and failures that nobody has seen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub live: usize,
    pub waiting: usize,
    pub busy: usize,
    pub failed: usize,
}

impl Roster {
    /// Says whether the shape of the list changed, and not only what a row says.
    pub fn apply(&mut self, rows: Vec<Row>, gone: &[AgentId]) -> bool {
        let mut reshaped = BTreeSet::new();
        for id in gone {
            if let Some(old) = self.remove(*id) {
                reshaped.insert(old.parent);
            }
        }
        for row in rows {
            match self.rows.get_mut(&row.id) {
                Some(old) if shape(old) == shape(&row) => *old = row,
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
        // Deepest first is not known here, so each change is carried up to the top.
        for parent in &reshaped {
            let up = std::iter::successors(Some(*parent), |id| {
                Some(self.rows.get(id.as_ref()?)?.parent)
            });
            for id in up.take(subagents_core::limits::DEPTH + 2).collect::<Vec<_>>() {
                self.count(id);
            }
        }
        !reshaped.is_empty()
    }

    fn remove(&mut self, id: AgentId) -> Option<Row> {
        let row = self.rows.remove(&id)?;
        self.children.entry(row.parent).or_default().retain(|child| *child != id);
        Some(row)
    }

    fn sort(&mut self, parent: Option<AgentId>) {
        self.shared_names.remove(&parent);
        let Some(mut ids) = self.children.remove(&parent).filter(|ids| !ids.is_empty()) else {
            return;
        };
        ids.sort_by_cached_key(|id| {
            let row = &self.rows[id];
            (parent.is_none() || row.state != State::Waiting, row.started_at, row.id)
        });
        let described = |row: &&Row| row.task.is_some() || row.activity.is_some();
        let live = ids.iter().map(|id| &self.rows[id]).filter(|row| row.state.ending().is_none());
        let mut met = BTreeSet::new();
        let shared: BTreeSet<_> =
            live.filter(described).map(|row| &row.name).filter(|name| !met.insert(*name)).collect();
        if !shared.is_empty() {
            self.shared_names.insert(parent, shared.into_iter().cloned().collect());
        }
        self.children.insert(parent, ids);
    }

    fn count(&mut self, parent: Option<AgentId>) {
        let mut sum = Counts::default();
        for row in self.children(parent) {
            let below = self.below(Some(row.id));
            let counted = !row.group && row.place.as_ref().is_none_or(|place| !place.stand_in);
            sum.live += below.live + usize::from(counted && row.state.ending().is_none());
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

    pub fn children(&self, parent: Option<AgentId>) -> impl Iterator<Item = &Row> {
        self.children.get(&parent).into_iter().flatten().filter_map(|id| self.rows.get(id))
    }

    pub fn has_namesake(&self, row: &Row) -> bool {
        self.shared_names.get(&row.parent).is_some_and(|names| names.contains(&row.name))
    }

    pub fn below(&self, parent: Option<AgentId>) -> Counts {
        self.below.get(&parent).copied().unwrap_or_default()
    }

    pub fn mains(&self) -> impl Iterator<Item = (&Row, &Place)> {
        self.children(None).filter_map(|row| Some((row, row.place.as_deref()?)))
    }

    /// The agent and those above it, nearest first.
    pub fn lineage(&self, id: AgentId) -> impl Iterator<Item = &Row> {
        let up = std::iter::successors(self.get(id), |row| self.get(row.parent?));
        up.take(subagents_core::limits::DEPTH + 1)
    }

    pub fn place_of(&self, id: AgentId) -> Option<&Place> {
        self.lineage(id).last()?.place.as_deref()
    }

    /// The panes of this session that have a live agent, or an unseen ending.
    pub fn panes_in_use(&self) -> impl Iterator<Item = u32> {
        let in_use =
            self.mains().filter(|(row, place)| place.site == Site::Here && self.is_active(row));
        in_use.filter_map(|(_, place)| place.pane)
    }

    /// A stand-in is of interest only while it has children.
    pub fn is_active(&self, main: &Row) -> bool {
        let real = main.place.as_ref().is_some_and(|place| !place.stand_in);
        real && main.state.ending().is_none()
            || self.below(Some(main.id)).live > 0
            || main.unseen().is_some()
    }

    /// Whoever has waited longest comes first.
    pub fn waiting(&self) -> Vec<AgentId> {
        let waiting = self.rows.values().filter(|row| row.state == State::Waiting);
        let since =
            |row: &Row| row.question.as_ref().map_or(row.updated_at, |question| question.at);
        let mut waiting: Vec<(Time, AgentId)> = waiting.map(|row| (since(row), row.id)).collect();
        waiting.sort_unstable();
        waiting.into_iter().map(|(_, id)| id).collect()
    }

    /// The main agents with an ending that nobody has seen, failures first.
    pub fn unseen(&self) -> Vec<AgentId> {
        let mains = self.mains().filter(|(_, place)| place.pane.is_some());
        let marked =
            mains.filter_map(|(row, _)| Some((Reverse(row.unseen()?.0), row.updated_at, row.id)));
        marked.collect::<BTreeSet<_>>().into_iter().map(|(.., id)| id).collect()
    }
}

fn shape(row: &Row) -> impl PartialEq + '_ {
    let name = (&row.name, row.task.is_some() || row.activity.is_some());
    (
        row.parent,
        row.state,
        name,
        row.group,
        row.started_at,
        &row.place,
        &row.checkout,
        row.unseen(),
    )
}

/// A pane's title comes from whatever runs in it.
pub fn safe_title(title: &str) -> String {
    if title.len() < 80
        && title.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" #-_./~".contains(&byte))
    {
        return title.to_owned();
    }
    text::label(title)
}
