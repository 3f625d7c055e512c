//! Takes some steps' lines out of a weave, and puts them back.

use std::collections::{BTreeSet, HashSet};

use super::slide;
use super::weave::{
    Hand, Hunk, HunkId, LineId, NextVersion, Presence, Reason, StepNumber, Undone, Weave,
};

/// Others have built on the very lines that were to change.
#[derive(Debug, Default, PartialEq)]
pub struct Conflict {
    /// The numbers of their lines in the file, from 0.
    pub lines: BTreeSet<usize>,
    pub steps: BTreeSet<StepNumber>,
}

/// Hunks by their step, and their index within it.
pub type SingleHunks = BTreeSet<(StepNumber, usize)>;

/// What stands in the way, before its lines are numbered.
#[derive(Default)]
pub(super) struct Obstacles {
    pub lines: HashSet<LineId>,
    pub steps: BTreeSet<StepNumber>,
}

impl Weave {
    /// The weave after one more step, which takes out what the wanted steps added and restores what
    /// they removed. What is not in the file now, such as a stashed edit, is passed over.
    pub fn without(&self, is_wanted: impl Fn(StepNumber) -> bool) -> Result<Self, Conflict> {
        self.without_parts(is_wanted, &SingleHunks::new())
    }

    /// As `without`, for some whole steps and some hunks of others.
    pub fn without_parts(
        &self,
        is_whole: impl Fn(StepNumber) -> bool,
        singles: &SingleHunks,
    ) -> Result<Self, Conflict> {
        let is_single = |id: HunkId| singles.contains(&self.place_of(id));
        let is_wanted = |id: HunkId| is_whole(self.hunks[id].step) || is_single(id);
        let selected = self.hunks_with_followers(is_wanted);
        let mut next = self.clone();
        next.begin_step(Hand::Undo);
        let mut obstacles = Obstacles::default();
        for id in (0..self.hunks.len()).rev().filter(|id| selected[*id]) {
            let reason = match (is_wanted(id), is_single(id)) {
                (false, _) => Reason::Follower,
                (_, true) => Reason::Single,
                _ => Reason::WholeStep,
            };
            next.take_out(id, reason, &mut obstacles);
        }
        self.add_stranded_lines(&next, is_wanted, &mut obstacles);
        self.finish(next, obstacles)
    }

    pub fn hunk_count(&self, step: StepNumber) -> usize {
        self.hunks_of(step).len()
    }

    /// A hunk's step, and its index within that.
    pub(super) fn place_of(&self, id: HunkId) -> (StepNumber, usize) {
        let step = self.hunks[id].step;
        (step, id - self.steps[step].first_hunk)
    }

    /// Adds the later lines that would be left too deep, since the line above them loses the indent
    /// that a wanted step gave it.
    fn add_stranded_lines(
        &self,
        next: &Self,
        is_wanted: impl Fn(HunkId) -> bool,
        obstacles: &mut Obstacles,
    ) {
        let depth = |line: LineId| slide::indent(self.line(line));
        let code: Vec<_> = self.live().filter(|line| !slide::is_blank(self.line(*line))).collect();
        for (&above, &line) in code.iter().zip(code.iter().skip(1)) {
            let (Some(id), Some(later)) = (self.lines[above].born_in, self.lines[line].born_in)
            else {
                continue;
            };
            let hunk = &self.hunks[id];
            let was_indented = hunk.is_reshape
                && is_wanted(id)
                && hunk
                    .old
                    .first()
                    .is_some_and(|old| next.is_live(*old) && depth(*old) < depth(hunk.new[0]));
            if was_indented && later > id && next.is_live(line) && depth(line) >= depth(above) {
                obstacles.lines.insert(line);
                obstacles.steps.insert(self.hunks[later].step);
            }
        }
    }

    /// The weave after one more step, which takes back the undo of some whole steps and of some hunks.
    /// A hunk that was taken out singly does not come back with its step.
    pub fn with_restored(
        &self,
        is_whole: impl Fn(StepNumber) -> bool,
        singles: &SingleHunks,
    ) -> Result<Self, Conflict> {
        let mut next = self.clone();
        next.begin_step(Hand::Undo);
        let mut obstacles = Obstacles::default();
        for (id, hunk) in self.hunks.iter().enumerate() {
            let Some(undone) = &hunk.undone else { continue };
            if is_whole(hunk.step) && undone.reason != Reason::Single
                || singles.contains(&self.place_of(id))
            {
                next.put_back(id, undone, &mut obstacles);
            } else if undone.reason == Reason::Follower && next.can_follow(hunk) {
                next.put_back(id, undone, &mut Obstacles::default());
            }
        }
        self.finish(next, obstacles)
    }

    /// The hunks that the last step, an undo, took out.
    pub fn taken_out(&self) -> SingleHunks {
        let is_taken = |id: &HunkId| {
            self.hunks[*id].undone.as_ref().is_some_and(|undone| undone.step == self.this_step())
        };
        (0..self.hunks.len()).filter(is_taken).map(|id| self.place_of(id)).collect()
    }

    /// By hunk, whether it is of a wanted step, or only reshapes the lines of such a hunk.
    pub(super) fn with_followers(&self, is_wanted: impl Fn(StepNumber) -> bool) -> Vec<bool> {
        self.hunks_with_followers(|id| is_wanted(self.hunks[id].step))
    }

    pub(super) fn hunks_with_followers(&self, is_wanted: impl Fn(HunkId) -> bool) -> Vec<bool> {
        let mut selected = vec![false; self.hunks.len()];
        for (id, hunk) in self.hunks.iter().enumerate() {
            let is_selected = |hunk: Option<HunkId>| hunk.is_some_and(|hunk| selected[hunk]);
            let mut sources = hunk.old.iter().chain(&hunk.beside);
            let follows = hunk.is_reshape
                && (sources.any(|line| is_selected(self.lines[*line].born_in))
                    || hunk.buried.iter().any(|line| is_selected(self.presence[*line].removed_by)));
            selected[id] = is_wanted(id) || follows;
        }
        selected
    }

    fn take_out(&mut self, id: HunkId, reason: Reason, obstacles: &mut Obstacles) {
        let hunk = &self.hunks[id];
        let (removed, gone): (Vec<LineId>, Vec<LineId>) =
            hunk.new.iter().partition(|line| self.is_live(**line));
        // Taking out a change of format or place must never lose a line.
        let is_reshaped = hunk.is_reshape && !removed.is_empty();
        if is_reshaped
            && reason != Reason::Follower
            && hunk.old.iter().any(|line| self.is_live(*line))
        {
            return;
        }
        let is_own = |line: &LineId| {
            !self.is_live(*line) && (is_reshaped || self.presence[*line].removed_by == Some(id))
        };
        let restored: Vec<LineId> = hunk.old.iter().copied().filter(is_own).collect();

        let mut later: Vec<HunkId> =
            gone.iter().filter_map(|line| self.presence[*line].removed_by).collect();
        let mut is_in_file = !removed.is_empty();
        if hunk.new.is_empty() {
            later.extend(restored.iter().filter_map(|line| self.burial(*line, id)));
            is_in_file = later.is_empty() && !restored.is_empty();
        }
        later.dedup();
        for rewrite in later.into_iter().map(|rewrite| &self.hunks[rewrite]) {
            // With none of the hunk left, git has put another version of the file here.
            let is_other_version = !is_in_file && self.steps[rewrite.step].hand == Hand::Git;
            let is_taken_back = self.texts(&rewrite.new) == self.texts(&hunk.old);
            if !rewrite.is_reshape && !is_other_version && !is_taken_back {
                self.add_successors(rewrite, obstacles);
            }
        }
        if !is_in_file {
            return;
        }

        for &line in &removed {
            // A line that this hunk only brought back is again out by the hunk that had removed it.
            let removers = self.lines[line].removers.iter().copied();
            let earlier = removers.filter(|by| *by < id && self.hunks[*by].undone.is_none()).max();
            self.remove(line, earlier);
        }
        for &line in &restored {
            self.set(line, Presence { is_live: true, ..Presence::default() });
        }
        self.hunks[id].undone = Some(Undone { step: self.this_step(), removed, restored, reason });
    }

    pub(super) fn can_follow(&self, hunk: &Hunk) -> bool {
        hunk.old.iter().chain(&hunk.beside).all(|line| self.is_live(*line))
            && !hunk.buried.iter().any(|line| self.is_live(*line))
    }

    fn put_back(&mut self, id: HunkId, undone: &Undone, obstacles: &mut Obstacles) {
        let Undone { removed, restored, .. } = undone;
        let is_back = removed.iter().all(|line| self.is_live(*line))
            && !restored.iter().any(|line| self.is_live(*line));
        if !is_back {
            for &line in restored.iter().filter(|line| !self.is_live(**line)) {
                obstacles.lines.insert(line);
                obstacles.steps.extend(self.presence[line].removed_in);
            }
            for &line in removed.iter().filter(|line| !self.is_live(**line)) {
                if let Some(burial) = self.burial(line, id) {
                    obstacles.lines.insert(line);
                    obstacles.steps.insert(self.hunks[burial].step);
                }
            }
            for &line in restored {
                self.remove(line, Some(id));
            }
            for &line in removed {
                self.revive(line);
            }
        }
        self.hunks[id].undone = None;
    }

    /// The hunk after `since` that removed the lines on both sides of this line, if they are still gone.
    pub(super) fn burial(&self, line: LineId, since: HunkId) -> Option<HunkId> {
        let id = self.lines[line].buried_by.filter(|id| *id > since)?;
        let old = &self.hunks[id].old;
        let is_gone =
            |line: LineId| !self.is_live(line) && self.presence[line].removed_by == Some(id);
        (is_gone(*old.first()?) && is_gone(*old.last()?)).then_some(id)
    }

    /// Adds the lines in the file that stand where a hunk's new lines stood.
    pub(super) fn add_successors(&self, hunk: &Hunk, obstacles: &mut Obstacles) {
        let mut seen = HashSet::new();
        let mut pending = vec![hunk];
        while let Some(hunk) = pending.pop() {
            for &line in &hunk.new {
                if self.is_live(line) {
                    obstacles.lines.insert(line);
                    obstacles.steps.insert(self.lines[line].writer.unwrap_or(hunk.step));
                } else if let Some(later) = self.presence[line].removed_by
                    && seen.insert(later)
                {
                    pending.push(&self.hunks[later]);
                }
            }
        }
    }

    pub(super) fn finish(&self, mut next: Self, obstacles: Obstacles) -> Result<Self, Conflict> {
        if obstacles.lines.is_empty() {
            next.text = next.render(|line| next.is_live(line));
            return Ok(next);
        }
        let mut conflict = Conflict { steps: obstacles.steps, ..Conflict::default() };
        let mut number = 0;
        for line in &self.order {
            if obstacles.lines.contains(line) {
                conflict.lines.insert(number);
            }
            number += usize::from(self.is_live(*line));
        }
        Err(conflict)
    }
}

/// Takes the change from `before` to `after` out of `current`, with no record of what came between.
pub fn merge(before: &[u8], after: &[u8], current: &[u8]) -> Result<Vec<u8>, Conflict> {
    if current == before {
        return Ok(before.to_vec());
    }
    let mut weave = Weave::new(before.to_vec(), "before");
    weave.apply(Hand::Agent(0), NextVersion::new(after.to_vec(), "after"));
    weave.apply(Hand::Unknown, NextVersion::new(current.to_vec(), "now"));
    Ok(weave.without(|step| step == 0)?.text)
}
