//! Finds the hunks that git or a deletion threw out of a file, and makes them again.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::revert::{Conflict, Obstacles, SingleHunks};
use super::weave::{Hand, HunkId, LineId, NextVersion, StepNumber, Weave};

/// Lines that are written again may lie so many lines from where they were, as a diff can slide.
const SLIDE: usize = 3;

/// By each hunk's step and its index within that, the step that threw it away.
pub type Losses = BTreeMap<(StepNumber, usize), StepNumber>;

/// What last became of each line of a weave.
pub struct Fates<'a> {
    weave: &'a Weave,
    /// The steps in which anything but an undo deleted the file.
    deletions: &'a BTreeSet<StepNumber>,
    /// The step that last removed it, and the edit for which it did.
    removals: HashMap<LineId, (StepNumber, Option<HunkId>)>,
    /// The step that last put it in the file, other than an undo.
    arrivals: HashMap<LineId, StepNumber>,
    /// The last hunk that has it among its new lines.
    adders: HashMap<LineId, HunkId>,
    /// Its index in the weave's order.
    places: HashMap<LineId, usize>,
}

impl<'a> Fates<'a> {
    pub fn of(weave: &'a Weave, deletions: &'a BTreeSet<StepNumber>) -> Self {
        let mut removals = HashMap::new();
        let mut arrivals = HashMap::new();
        for (number, step) in weave.steps.iter().enumerate() {
            for &(line, before, after) in &step.changes {
                if before.is_live && !after.is_live {
                    removals.insert(line, (number, after.removed_by));
                } else if !before.is_live && after.is_live && step.hand != Hand::Undo {
                    arrivals.insert(line, number);
                }
            }
        }
        let hunks = weave.hunks.iter().enumerate();
        let adders = hunks.flat_map(|(id, hunk)| hunk.new.iter().map(move |line| (*line, id)));
        let places = weave.order.iter().copied().zip(0..).collect();
        Self { weave, deletions, removals, arrivals, adders: adders.collect(), places }
    }

    /// The hunks that were thrown away and are not back. What one of the `copies` of the file has is
    /// not lost.
    pub fn losses<'t>(&self, copies: impl IntoIterator<Item = NextVersion<'t>>) -> Losses {
        let lines_in = |copy: NextVersion| {
            let mut then = self.weave.clone();
            then.apply(Hand::Git, copy);
            then.live().collect()
        };
        let lost = self.lost(&Vec::from_iter(copies.into_iter().map(lines_in)));
        let lost = lost.into_iter().enumerate();
        lost.filter_map(|(id, step)| Some((self.weave.place_of(id), step?))).collect()
    }

    /// The deletion by which the file is gone now.
    pub fn deletion(&self) -> Option<StepNumber> {
        let last = self.weave.steps.iter().rposition(|step| !step.changes.is_empty());
        last.filter(|step| self.deletions.contains(step))
    }

    /// The weave after one more step, which makes these hunks again, with the lost hunks that they build
    /// on. A deleted file comes back whole. Also gives the steps of all those hunks.
    pub fn recover(&self, hunks: &SingleHunks) -> Result<(Weave, BTreeSet<StepNumber>), Conflict> {
        let mut start = self.weave.clone();
        start.begin_step(Hand::Undo);
        if let Some(deletion) = self.deletion() {
            for &(line, before, _) in self.weave.steps[deletion].changes.iter().rev() {
                start.set(line, before);
            }
        }

        let fates = Fates::of(&start, self.deletions);
        let lost = fates.lost(&[]);
        let needed = fates.with_foundations(hunks, &lost);
        let followers = start.hunks_with_followers(|id| needed.contains(&id));
        let mut next = start.clone();
        let mut obstacles = Obstacles::default();
        for id in (0..lost.len()).filter(|id| followers[*id] && lost[*id].is_some()) {
            if needed.contains(&id) {
                fates.add_obstacles(&next, id, &lost, &mut obstacles);
            } else if !next.can_follow(&start.hunks[id]) {
                continue;
            }
            fates.make_again(&mut next, id, &lost);
        }
        let steps = needed.iter().map(|id| start.hunks[*id].step).collect();
        Ok((start.finish(next, obstacles)?, steps))
    }

    /// By hunk, the step that threw it away. Each of `copies` is a set of lines.
    fn lost(&self, copies: &[HashSet<LineId>]) -> Vec<Option<StepNumber>> {
        let weave = self.weave;
        let deletion = self.deletion();
        let mut lost = vec![None; weave.hunks.len()];
        for (id, hunk) in weave.hunks.iter().enumerate().rev() {
            if hunk.undone.is_some() || weave.steps[hunk.step].hand == Hand::Git {
                continue;
            }
            let added =
                hunk.new.iter().filter(|line| !copies.iter().any(|copy| copy.contains(line)));
            let gone = added.filter_map(|line| self.loss_of(*line, &lost));
            let removed =
                self.removed_by(id).filter(|line| copies.iter().all(|copy| copy.contains(line)));
            let returned = removed.filter_map(|line| {
                self.return_of(line, id)
                    .or(deletion.filter(|step| hunk.new.is_empty() && *step > hunk.step))
            });
            let step = gone.max().or_else(|| returned.max());
            lost[id] = step.filter(|step| !self.is_written_again(id, *step));
        }
        lost
    }

    /// Whether a step may have thrown work away, as an edit does not.
    fn discards(&self, step: StepNumber) -> bool {
        match self.weave.steps[step].hand {
            _ if self.deletions.contains(&step) => true,
            Hand::Git | Hand::Unknown => true,
            // It gave the file an earlier text again. Without file events, a person's git looks so.
            Hand::Person => self.weave.hunks_of(step).is_empty(),
            Hand::Agent(_) | Hand::Maybe | Hand::Undo => false,
        }
    }

    /// The step that threw this very line out, if it is out.
    fn discard_of(&self, line: LineId) -> Option<StepNumber> {
        let &(step, edit) = self.removals.get(&line).filter(|(step, _)| self.discards(*step))?;
        let is_edited = edit.map(|id| &self.weave.hunks[id]).is_some_and(|edit| {
            edit.step != step
                || self.weave.steps[step].hand == Hand::Unknown && !edit.new.is_empty()
        });
        (!is_edited && !self.weave.is_live(line)).then_some(step)
    }

    /// The step that threw out this line, or the edit that had replaced it.
    fn loss_of(&self, line: LineId, lost: &[Option<StepNumber>]) -> Option<StepNumber> {
        if self.weave.is_live(line) {
            return None;
        }
        self.discard_of(line).or_else(|| lost[self.removals.get(&line)?.1?])
    }

    /// The lines that a hunk removed, and that no later edit put back.
    fn removed_by(&self, id: HunkId) -> impl Iterator<Item = LineId> {
        let old = self.weave.hunks[id].old.iter().copied();
        old.filter(move |line| self.adders.get(line).is_none_or(|adder| *adder < id))
    }

    /// The step that brought back a line which this hunk had removed.
    fn return_of(&self, line: LineId, id: HunkId) -> Option<StepNumber> {
        let Weave { hunks, presence, .. } = self.weave;
        let is_replaced = |by: HunkId| by > id && !hunks[by].new.is_empty();
        let is_there = presence[line].is_live
            || hunks[id].new.is_empty() && presence[line].removed_by.is_some_and(is_replaced);
        let step = *self.arrivals.get(&line)?;
        (is_there && step > hunks[id].step && self.discards(step)).then_some(step)
    }

    /// Whether somebody has since written the hunk's lost lines anew, in the same place.
    fn is_written_again(&self, id: HunkId, since: StepNumber) -> bool {
        let weave = self.weave;
        let hunk = &weave.hunks[id];
        let first_later = weave.hunks_of(since).end;
        let gone = hunk.new.iter().filter(|line| self.discard_of(**line).is_some());
        let mut missing: HashSet<_> = gone.map(|line| weave.line(*line)).collect();
        if missing.is_empty() || first_later == weave.hunks.len() {
            return false;
        }

        let place = self.places[&hunk.new[0]];
        let is_later = |line: LineId| weave.lines[line].born_in >= Some(first_later);
        let mut look = |lines: &mut dyn Iterator<Item = &LineId>| {
            let mut passed = 0;
            for &line in lines {
                if is_later(line) && (weave.is_live(line) || self.discard_of(line).is_some()) {
                    missing.remove(weave.line(line));
                } else if weave.is_live(line) && !hunk.new.contains(&line) {
                    passed += 1;
                    if passed > SLIDE {
                        break;
                    }
                }
            }
        };
        look(&mut weave.order[..place].iter().rev());
        look(&mut weave.order[place..].iter());
        missing.is_empty()
    }

    /// Those of the hunks that are lost, and the lost hunks whose lines they changed or lie within.
    fn with_foundations(
        &self,
        hunks: &SingleHunks,
        lost: &[Option<StepNumber>],
    ) -> HashSet<HunkId> {
        let weave = self.weave;
        let lost_with =
            |line: &LineId| self.loss_of(*line, lost).and(self.adders.get(line).copied());
        let mut needed = HashSet::new();
        for (id, hunk) in weave.hunks.iter().enumerate().rev() {
            if lost[id].is_some() && (needed.contains(&id) || hunks.contains(&weave.place_of(id))) {
                needed.insert(id);
                needed.extend(hunk.old.iter().filter_map(lost_with));
                if let Some([above, below]) = hunk.between
                    && lost_with(&above) == lost_with(&below)
                {
                    needed.extend(lost_with(&above));
                }
            }
        }
        needed
    }

    /// Adds what has since been written in the place of a hunk's lines.
    fn add_obstacles(
        &self,
        next: &Weave,
        id: HunkId,
        lost: &[Option<StepNumber>],
        obstacles: &mut Obstacles,
    ) {
        let hunk = &next.hunks[id];
        for line in self.removed_by(id).filter(|line| !next.is_live(*line)) {
            let Some(by) = next.presence[line].removed_by.filter(|by| *by != id) else { continue };
            let other = &next.hunks[by];
            next.add_successors(other, obstacles);
            if by > id && other.new.is_empty() && !hunk.new.is_empty() && !self.discards(other.step)
            {
                obstacles.lines.insert(line);
                obstacles.steps.insert(other.step);
            }
        }
        for &line in &hunk.new {
            if self.discard_of(line).is_some()
                && let Some(by) = self.removals[&line].1
            {
                next.add_successors(&next.hunks[by], obstacles);
            }
            if self.loss_of(line, lost).is_some()
                && let Some(burial) = next.burial(line, id)
                && !self.discards(next.hunks[burial].step)
            {
                obstacles.lines.insert(line);
                obstacles.steps.insert(next.hunks[burial].step);
            }
        }
    }

    fn make_again(&self, next: &mut Weave, id: HunkId, lost: &[Option<StepNumber>]) {
        for line in self.removed_by(id) {
            if next.is_live(line) {
                next.remove(line, Some(id));
            }
        }
        for &line in &self.weave.hunks[id].new {
            if self.loss_of(line, lost).is_some() {
                next.revive(line);
            }
        }
    }
}
