//! The net change that some steps made, with everybody else's changes left out.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::weave::{Hand, Hunk, HunkId, LineId, StepNumber, Weave};

/// The file before and after, as sets of lines. Both begin as the file that the first step found.
struct Sides<'a> {
    weave: &'a Weave,
    first_step: StepNumber,
    old: Vec<bool>,
    new: Vec<bool>,
    /// The lines whose change git or an undo has taken back for now.
    suspended: HashSet<LineId>,
}

impl Weave {
    /// The texts before and after the wanted steps. The lines are as they were last formatted. There
    /// are several parts if others rewrote the steps' own lines in between.
    ///
    /// A hunk that only reshapes the lines of an `is_apart` step is left out, since it belongs to
    /// that step's change.
    pub fn net(
        &self,
        is_wanted: impl Fn(StepNumber) -> bool,
        is_apart: impl Fn(StepNumber) -> bool,
    ) -> Vec<(Vec<u8>, Vec<u8>)> {
        let apart = self.with_followers(is_apart);
        let is_own = |id: &HunkId| is_wanted(self.hunks[*id].step) && !apart[*id];
        let own_steps: BTreeSet<_> =
            (0..self.hunks.len()).filter(is_own).map(|id| self.hunks[id].step).collect();
        let (Some(&first), Some(&last)) = (own_steps.first(), own_steps.last()) else {
            return Vec::new();
        };

        let mut parts = Vec::new();
        let mut sides = Sides::before(self, first);
        for step in first..self.steps.len() {
            let own: Vec<&Hunk> =
                self.hunks_of(step).filter(is_own).map(|id| &self.hunks[id]).collect();
            if own.is_empty() {
                sides.follow(step, step < last);
                continue;
            }
            if !own.iter().all(|hunk| sides.bring_all_for(hunk)) {
                parts.push(sides.texts());
                sides = Sides::before(self, step);
            }
            for hunk in own {
                replace(&mut sides.new, hunk);
            }
        }
        parts.push(sides.texts());
        parts
    }
}

impl<'a> Sides<'a> {
    fn before(weave: &'a Weave, first_step: StepNumber) -> Self {
        let mut old: Vec<bool> = weave.presence.iter().map(|presence| presence.is_live).collect();
        for (line, presence) in weave.presence_before(first_step) {
            old[line] = presence.is_live;
        }
        Self { weave, first_step, new: old.clone(), old, suspended: HashSet::new() }
    }

    fn texts(&self) -> (Vec<u8>, Vec<u8>) {
        (self.weave.render(|line| self.old[line]), self.weave.render(|line| self.new[line]))
    }

    fn is_own(&self, line: LineId) -> bool {
        self.new[line] && !self.old[line]
    }

    /// Puts on both sides what others wrote and this hunk builds on. Returns false if they wrote it
    /// over the wanted steps' own lines.
    fn bring_all_for(&mut self, hunk: &Hunk) -> bool {
        if let Some(around) = hunk.between
            && !around.iter().any(|line| self.new[*line])
        {
            // The hunk lies inside what another added. Without that it still has its place.
            self.bring(&around);
        }
        self.bring(&hunk.old)
    }

    fn bring(&mut self, lines: &[LineId]) -> bool {
        let mut needed = BTreeSet::new();
        let mut restored = Vec::new();
        let mut pending = lines.to_vec();
        while let Some(line) = pending.pop() {
            if self.new[line] || self.old[line] {
                continue;
            }
            match self.weave.lines[line].born_in {
                Some(id) if self.weave.hunks[id].step >= self.first_step => {
                    let old = &self.weave.hunks[id].old;
                    if old.iter().any(|line| self.is_own(*line)) {
                        return false;
                    }
                    if needed.insert(id) {
                        pending.extend(old);
                    }
                }
                _ => restored.push(line),
            }
        }

        for side in [&mut self.old, &mut self.new] {
            for &line in &restored {
                side[line] = true;
            }
            for &id in &needed {
                replace(side, &self.weave.hunks[id]);
            }
        }
        true
    }

    /// Takes in what another's step did to the own lines. Git or an undo taking them out counts only
    /// if the wanted steps went on afterwards, so a diff outlasts its edits.
    fn follow(&mut self, step: StepNumber, may_take_out: bool) {
        let weave = self.weave;
        for hunk in weave.hunks_of(step).map(|id| &weave.hunks[id]) {
            let reshapes_own = hunk.old.iter().chain(&hunk.beside).any(|line| self.is_own(*line));
            if hunk.is_reshape && reshapes_own && self.bring(&hunk.old) {
                replace(&mut self.new, hunk);
            }
        }
        if matches!(weave.steps[step].hand, Hand::Agent(_) | Hand::Maybe) {
            return;
        }

        let own_hunks = weave.hunks_of(step);
        let mut outcomes = HashMap::new();
        for &(line, _, after) in &weave.steps[step].changes {
            outcomes.insert(line, after);
        }
        for (line, after) in outcomes {
            let was_edited = after.removed_by.is_some_and(|id| own_hunks.contains(&id));
            let is_own_change = self.old[line] != self.new[line];
            if was_edited || self.new[line] == after.is_live {
                continue;
            }
            if self.suspended.remove(&line) {
                self.new[line] = after.is_live;
            } else if is_own_change && may_take_out {
                self.new[line] = after.is_live;
                self.suspended.insert(line);
            }
        }
    }
}

fn replace(side: &mut [bool], hunk: &Hunk) {
    for &line in &hunk.old {
        side[line] = false;
    }
    for &line in &hunk.new {
        side[line] = true;
    }
}
