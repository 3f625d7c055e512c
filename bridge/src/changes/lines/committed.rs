//! Which steps' work a commit has, and which it lacks.

use std::collections::{BTreeSet, HashSet};

use super::diff;
use super::weave::{Hand, LineId, NextVersion, StepNumber, Weave};

impl Weave {
    /// The steps that made the difference from a committed text to the file as it is now. None
    /// stands for a change that is older than the first step.
    pub fn steps_since(&self, committed: NextVersion) -> BTreeSet<Option<StepNumber>> {
        let in_commit = self.lines_in(committed);
        let mut steps = BTreeSet::new();
        let added = self.live().filter(|line| !in_commit.contains(line));
        self.add_origins(added.collect(), &in_commit, &mut steps);

        for &line in &in_commit {
            match self.presence.get(line) {
                Some(presence) if presence.is_live => {}
                Some(presence) => match presence.removed_by.map(|id| &self.hunks[id]) {
                    // Its new lines have named the step already.
                    Some(hunk) if hunk.is_reshape && !hunk.new.is_empty() => {}
                    Some(hunk) => _ = steps.insert(Some(hunk.step)),
                    None => _ = steps.insert(presence.removed_in),
                },
                None => _ = steps.insert(None),
            }
        }
        steps
    }

    /// A committed line that was removed and then written again in its place is no change for git.
    fn take_like_lines_for_committed(&self, in_commit: &mut HashSet<LineId>) {
        let is_common = |line: &LineId| self.is_live(*line) && in_commit.contains(line);
        let mut pairs = Vec::new();
        for gap in self.order.split(is_common).filter(|gap| gap.len() > 1) {
            let gone = Vec::from_iter(gap.iter().copied().filter(|line| in_commit.contains(line)));
            let added = Vec::from_iter(gap.iter().copied().filter(|line| self.is_live(*line)));
            let regions = diff::between(&self.texts(&gone), &self.texts(&added));
            let same = diff::unchanged(&regions, gone.len());
            pairs.extend(same.into_iter().map(|(old, new)| (gone[old], added[new])));
        }
        for (gone, added) in pairs {
            in_commit.remove(&gone);
            in_commit.insert(added);
        }
    }

    /// Whether a committed text has any of the change that leads from `other` to this weave. `other`
    /// is this weave after one more step.
    pub fn has_committed_part(&self, other: &Self, committed: NextVersion) -> bool {
        let in_commit = self.lines_in(committed);
        let mut differing =
            (0..self.lines.len()).filter(|id| self.is_live(*id) != other.is_live(*id));
        differing.any(|line| {
            if self.is_live(line) {
                return in_commit.contains(&line);
            }
            // A line that no commit ever had is not a committed removal.
            self.lines[line].born_in.is_none() && !in_commit.contains(&line)
        })
    }

    /// The lines that a committed text is made of. Those that the file never had get new ids.
    pub(super) fn lines_in(&self, committed: NextVersion) -> HashSet<LineId> {
        let mut then = self.clone();
        // An agent may have written the committed text over others' work for a while, as a copy.
        then.versions.clone_from(&self.first_versions);
        then.apply(Hand::Git, committed);
        let mut lines: HashSet<LineId> = then.live().collect();
        // Git may store a file with other line ends than the file has.
        for hunk in then.hunks[self.hunks.len()..].iter().filter(|hunk| hunk.is_reshape) {
            let trimmed = |ids: &[LineId]| -> Vec<&[u8]> {
                ids.iter().map(|id| then.line(*id).trim_ascii_end()).collect()
            };
            if trimmed(&hunk.old) == trimmed(&hunk.new) {
                for line in &hunk.new {
                    lines.remove(line);
                }
                lines.extend(&hunk.old);
            }
        }
        self.take_like_lines_for_committed(&mut lines);
        lines
    }

    /// Adds the steps that wrote these lines. A formatter counts only if it is an agent's, or if the
    /// lines that it reformatted are committed.
    fn add_origins(
        &self,
        mut pending: Vec<LineId>,
        in_commit: &HashSet<LineId>,
        steps: &mut BTreeSet<Option<StepNumber>>,
    ) {
        let mut seen = HashSet::new();
        while let Some(line) = pending.pop() {
            let Some(id) = self.lines[line].born_in else {
                steps.insert(None);
                continue;
            };
            if !seen.insert(id) {
                continue;
            }
            let hunk = &self.hunks[id];
            let count = pending.len();
            if hunk.is_reshape {
                let sources = hunk.old.iter().chain(&hunk.beside);
                pending.extend(sources.filter(|line| !in_commit.contains(line)));
            }
            if pending.len() == count || matches!(self.steps[hunk.step].hand, Hand::Agent(_)) {
                steps.insert(Some(hunk.step));
            }
        }
    }
}
