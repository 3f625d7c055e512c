//! Small containers whose contents do not depend on the order or the repetition of updates.

use serde::{Deserialize, Serialize, Serializer};

use crate::time::Time;

/// The value with the latest stamp. Equal stamps are decided by the values. It is boxed,
/// since an agent has dozens of these and most are empty.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Latest<T>(Option<Box<(Time, T)>>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: PartialOrd + Clone> Latest<T> {
    pub fn offer(&mut self, at: Time, value: &T) {
        if self.0.as_deref().is_none_or(|(held_at, held)| (at, value) > (*held_at, held)) {
            self.0 = Some(Box::new((at, value.clone())));
        }
    }

    pub fn offer_some(&mut self, at: Time, value: Option<&T>) {
        if let Some(value) = value {
            self.offer(at, value);
        }
    }

    pub fn get(&self) -> Option<&T> {
        self.0.as_deref().map(|(_, value)| value)
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.0.as_deref_mut().map(|(_, value)| value)
    }

    pub fn at(&self) -> Option<Time> {
        self.0.as_deref().map(|(at, _)| *at)
    }
}

/// Counts distinct stamps. Only recent stamps are held, and an older stamp is taken for a repeat.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub(crate) struct Tally {
    /// How many stamps were counted and then dropped.
    folded: u64,
    last_folded: Option<Time>,
    recent: Vec<Time>,
}

/// A checkpoint holds the fields as an array, which the derived `Deserialize` reads too.
impl Serialize for Tally {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.folded, self.last_folded, &self.recent).serialize(serializer)
    }
}

impl Tally {
    pub fn add(&mut self, at: Time) {
        if Some(at) > self.last_folded {
            insert_sorted(&mut self.recent, at);
        }
    }

    pub fn count(&self) -> u64 {
        self.folded.saturating_add(self.recent.len() as u64)
    }

    pub fn fold_before(&mut self, horizon: Time) {
        let old = self.recent.partition_point(|&at| at < horizon);
        self.folded = self.folded.saturating_add(old as u64);
        self.last_folded = self.recent.drain(..old).next_back().or(self.last_folded);
        self.recent.shrink_to_fit();
    }
}

pub(crate) fn insert_sorted<T: Ord>(sorted: &mut Vec<T>, item: T) {
    if let Err(at) = sorted.binary_search(&item) {
        sorted.insert(at, item);
    }
}

/// Keeps the `most` greatest items.
pub(crate) fn insert_bounded<T: Ord>(sorted: &mut Vec<T>, item: T, most: usize) {
    insert_sorted(sorted, item);
    sorted.drain(..sorted.len().saturating_sub(most));
}

pub(crate) fn keep_earliest(slot: &mut Option<Time>, at: Time) {
    *slot = Some(slot.map_or(at, |held| held.min(at)));
}

pub(crate) fn keep_latest(slot: &mut Option<Time>, at: Time) {
    *slot = (*slot).max(Some(at));
}
