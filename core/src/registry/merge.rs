//! Small containers whose contents do not depend on the order or the repetition of updates.

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// The value with the latest stamp. Equal stamps are decided by the values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Latest<T>(Option<(Time, T)>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: PartialOrd + Clone> Latest<T> {
    pub fn offer(&mut self, at: Time, value: &T) {
        if self.0.as_ref().is_none_or(|(held_at, held)| (at, value) > (*held_at, held)) {
            self.0 = Some((at, value.clone()));
        }
    }

    pub fn offer_some(&mut self, at: Time, value: Option<&T>) {
        if let Some(value) = value {
            self.offer(at, value);
        }
    }

    pub fn get(&self) -> Option<&T> {
        self.0.as_ref().map(|(_, value)| value)
    }

    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.0.as_mut().map(|(_, value)| value)
    }

    pub fn at(&self) -> Option<Time> {
        self.0.as_ref().map(|(at, _)| *at)
    }
}

/// Counts distinct stamps. Only recent ones are held; older ones are taken for repeats.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally(u64, Option<Time>, Vec<Time>);

impl Tally {
    pub fn add(&mut self, at: Time) {
        let Self(_, floor, recent) = self;
        if Some(at) > *floor {
            insert_sorted(recent, at);
        }
    }

    pub fn count(&self) -> u64 {
        self.0.saturating_add(self.2.len() as u64)
    }

    pub fn fold_before(&mut self, horizon: Time) {
        let Self(folded, floor, recent) = self;
        let old = recent.partition_point(|&at| at < horizon);
        *folded = folded.saturating_add(old as u64);
        *floor = recent.drain(..old).next_back().or(*floor);
        recent.shrink_to_fit();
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
