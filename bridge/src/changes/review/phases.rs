//! How far the index has come with each line of a file, and what staging some edits makes of that.

use std::collections::BTreeSet;

use super::staging::Direction;
use super::{Effect, File, Line, Picked};
use crate::changes::disk::Found;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    NotYet,
    Present,
    Gone,
}

/// How much of an edit the index has.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Share {
    None,
    Some,
    All,
}

impl File {
    /// By edit.
    pub fn staged_shares(&self) -> Vec<Share> {
        let mut has_all: Vec<_> =
            self.edits.iter().map(|edit| self.is_staged(edit.effect)).collect();
        let mut has_some: Vec<_> =
            self.edits.iter().map(|edit| self.is_astray(edit.effect)).collect();
        for (line, phase) in self.lines.iter().zip(self.phases()) {
            let ends =
                [(line.added_by, phase != Phase::NotYet), (line.removed_by, phase == Phase::Gone)];
            for (edit, is_staged) in ends {
                if let Some(edit) = edit {
                    has_all[edit] &= is_staged;
                    has_some[edit] |= is_staged;
                }
            }
        }
        let share = |(all, some)| {
            if all {
                Share::All
            } else if some {
                Share::Some
            } else {
                Share::None
            }
        };
        has_all.into_iter().zip(has_some).map(share).collect()
    }

    /// Whether the index has something here that neither the commit nor the file has.
    fn is_astray(&self, effect: Effect) -> bool {
        let git = &self.versions.git;
        match effect {
            Effect::Index => true,
            Effect::Existence => git.head.is_some() != git.index.is_some(),
            Effect::Whole => git.head != git.index,
            Effect::Lines | Effect::Rename | Effect::Mode => false,
        }
    }

    fn is_staged(&self, effect: Effect) -> bool {
        let git = &self.versions.git;
        let is_there = self.versions.working != Found::Absent;
        match effect {
            Effect::Lines => true,
            Effect::Existence => (self.versions.staged != Found::Absent) == is_there,
            Effect::Rename => self.versions.index_path == self.path && git.index.is_some(),
            Effect::Mode => {
                git.index.is_some() && git.index.as_ref().map(|entry| entry.mode) == git.mode
            }
            Effect::Index => false,
            Effect::Whole => git.is_staged,
        }
    }

    /// A line that was written and replaced is in no text, so the other lines of those edits tell.
    fn phases(&self) -> Vec<Phase> {
        let mut applied = BTreeSet::new();
        for line in &self.lines {
            if line.is_in_index {
                applied.extend(line.added_by);
            } else if line.added_by.is_none() {
                applied.extend(line.removed_by);
            }
        }
        let passing = self.lines.iter().filter(|line| !line.is_in_index);
        let mut passing: Vec<_> =
            passing.filter_map(|line| line.removed_by.zip(line.added_by)).collect();
        passing.sort_unstable();
        for (remover, adder) in passing.into_iter().rev() {
            if applied.contains(&remover) {
                applied.insert(adder);
            }
        }

        let phase = |line: &Line| match (line.added_by, line.removed_by) {
            _ if line.is_in_index => Phase::Present,
            (None, _) => Phase::Gone,
            (Some(adder), Some(_)) if applied.contains(&adder) => Phase::Gone,
            _ => Phase::NotYet,
        };
        self.lines.iter().map(phase).collect()
    }

    /// The index's text once the picked edits have gone this way. The error has the other edits that
    /// would have to go with them.
    pub(super) fn text_after(
        &self,
        picked: &Picked,
        direction: Direction,
    ) -> Result<Vec<u8>, Picked> {
        let needed = match self.phases_after(picked, direction) {
            Ok(phases) => return Ok(self.text_in(&phases)),
            Err(needed) => needed,
        };

        // Edits that cancel out leave no trace in the index, so nothing waits for them.
        let mut others = needed.clone();
        let phases = loop {
            match self.phases_after(&others, direction) {
                Ok(phases) => break phases,
                Err(more) if more.is_subset(&others) => return Err(needed),
                Err(more) => others.extend(more),
            }
        };
        if self.text_in(&phases) != self.versions.staged.bytes() {
            return Err(needed);
        }
        Ok(self.text_in(&self.phases_after(&(picked | &others), direction)?))
    }

    fn phases_after(&self, picked: &Picked, direction: Direction) -> Result<Vec<Phase>, Picked> {
        let before = self.phases();
        let mut after = before.clone();
        let mut needed = Picked::new();
        let mends_index = self.edit_of(Effect::Index).is_some_and(|edit| picked.contains(&edit));
        for (line, phase) in self.lines.iter().zip(&mut after) {
            let adds = line.added_by.is_some_and(|edit| picked.contains(&edit));
            let removes = line.removed_by.is_some_and(|edit| picked.contains(&edit));
            *phase = match (direction, *phase, adds, removes) {
                (Direction::Stage, Phase::NotYet, false, true) => {
                    needed.extend(line.added_by);
                    Phase::NotYet
                }
                (Direction::Stage, _, _, true) => Phase::Gone,
                // The index lacks a line that was put back, or was never out of the file.
                (_, Phase::Gone, ..) if mends_index && line.removed_by.is_none() => Phase::Present,
                (Direction::Stage, Phase::NotYet, true, _) => Phase::Present,
                (Direction::Unstage, Phase::Gone, true, false) => {
                    needed.extend(line.removed_by);
                    Phase::Gone
                }
                (Direction::Unstage, _, true, _) => Phase::NotYet,
                (Direction::Unstage, Phase::Gone, _, true) => Phase::Present,
                (_, unchanged, ..) => unchanged,
            };
        }

        let stranded_before = self.stranded(&before);
        for (inner, outer) in self.stranded(&after).difference(&stranded_before) {
            needed.insert(if direction == Direction::Stage { *outer } else { *inner });
        }
        if needed.is_empty() { Ok(after) } else { Err(needed) }
    }

    /// Each edit with lines in the index that stand within an older edit's, or in its new file,
    /// paired with that edit if the index lacks it.
    fn stranded(&self, phases: &[Phase]) -> BTreeSet<(usize, usize)> {
        let lines: Vec<_> = self.lines.iter().zip(phases).collect();
        let mut pairs = BTreeSet::new();
        for gap in lines.split(|(line, _)| line.added_by.is_none() && line.removed_by.is_none()) {
            let added = |wanted: Phase| {
                let in_phase =
                    gap.iter().enumerate().filter(move |(_, (_, phase))| **phase == wanted);
                in_phase.filter_map(|(at, (line, _))| Some((at, line.added_by?)))
            };
            let mut spans = std::collections::BTreeMap::new();
            for (at, edit) in added(Phase::NotYet) {
                spans.entry(edit).or_insert(at..at).end = at;
            }
            for (at, inner) in added(Phase::Present) {
                let around = spans.range(..inner).filter(|(_, span)| span.contains(&at));
                pairs.extend(around.map(|(outer, _)| (inner, *outer)));
            }
        }

        if self.versions.committed == Found::Absent
            && let Some(creation) = self.edit_of(Effect::Existence)
        {
            let is_creators = |edit: usize| self.edits[edit].owner == self.edits[creation].owner;
            let added = lines.iter().filter_map(|(line, phase)| Some((line.added_by?, **phase)));
            let (own, others): (Vec<_>, Vec<_>) = added.partition(|(edit, _)| is_creators(*edit));
            if !own.is_empty() && own.iter().all(|(_, phase)| *phase == Phase::NotYet) {
                let present = others.into_iter().filter(|(_, phase)| *phase == Phase::Present);
                pairs.extend(present.map(|(inner, _)| (inner, creation)));
            }
        }
        pairs
    }

    /// The text of the lines that are present.
    fn text_in(&self, phases: &[Phase]) -> Vec<u8> {
        let mut text = Vec::new();
        for (line, _) in
            self.lines.iter().zip(phases).filter(|(_, phase)| **phase == Phase::Present)
        {
            crate::changes::lines::push_line(&mut text, &line.text);
        }
        text
    }
}
