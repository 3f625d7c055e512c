//! A file's way from its commit to the present, line by line: which hunk added or removed each line,
//! and whether git's index has it.

use std::collections::{HashMap, HashSet};

use super::align::Alignment;
use super::weave::{Hand, HunkId, LineId, NextVersion, StepNumber, Weave};
use super::{diff, staged};

/// How much each sign counts for a line's being in a text, where several lines read alike.
const OLDER_THAN_ANY_CHANGE: i64 = 100;
const BY_ITS_HUNK: i64 = 20;
const BY_ITS_AGENT: i64 = 5;
const AT_FIRST_SIGHT: i64 = 2;

/// What added or removed a line. Older causes sort first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// No hunk on record. Such lines go together if no unchanged line stands between them.
    Unrecorded { run: usize, step: Option<StepNumber> },
    /// A step's hunk by its index, together with the later changes of its format.
    Hunk { step: StepNumber, nth: usize },
}

/// A line of the commit, the index or the file, or one that was written and replaced in between.
pub struct PendingLine {
    pub text: Vec<u8>,
    /// None for a line of the commit.
    pub added_by: Option<Cause>,
    /// None for a line of the file.
    pub removed_by: Option<Cause>,
    pub is_in_index: bool,
}

#[derive(Clone, Copy)]
struct Slot<'a> {
    /// None for a line that the file never had while it was recorded.
    id: Option<LineId>,
    text: &'a [u8],
    is_in_commit: bool,
    is_in_index: bool,
}

/// Whether a text has the work of each hunk and each agent, by the lines that cannot be mistaken.
#[derive(Default)]
struct Votes {
    hunks: HashMap<HunkId, i64>,
    agents: HashMap<u64, i64>,
}

impl Weave {
    /// Each text comes with its hash. The lines are in the file's order.
    pub fn pending(&self, committed: (&[u8], &str), staged: (&[u8], &str)) -> Vec<PendingLine> {
        let mut slots = self.with_commit(committed);
        let in_commit: HashSet<LineId> =
            slots.iter().filter(|slot| slot.is_in_commit).filter_map(|slot| slot.id).collect();

        let passing = self.passing_lines(&in_commit);
        slots = self.with_lines(slots, |id| passing.contains(&id));
        let mut lines = self.with_causes(&slots, &in_commit);
        if staged.0 == committed.0 {
            return lines;
        }

        let guess = self.guess_lines(staged);
        slots = self.with_lines(slots, |id| guess.contains(&id));
        let identified = self.identify(slots, staged.0, &guess).into_iter();
        slots = identified.map(|(slot, is_in_index)| Slot { is_in_index, ..slot }).collect();
        slots.retain(|slot| {
            let stays = |id: LineId| self.is_live(id) || passing.contains(&id);
            slot.is_in_commit || slot.is_in_index || slot.id.is_some_and(stays)
        });
        let likely = self.with_causes(&slots, &in_commit);

        let Some(in_index) = staged::lines_of(&lines, staged.0, &likely) else { return likely };
        for (line, is_in_index) in lines.iter_mut().zip(in_index) {
            line.is_in_index = is_in_index;
        }
        lines
    }

    /// The lines of the file, and those of the commit.
    fn with_commit<'a>(&'a self, committed: (&'a [u8], &str)) -> Vec<Slot<'a>> {
        let guess = self.guess_lines(committed);
        let identify_among = |unmatched: &HashSet<&[u8]>| {
            let is_candidate = |id: &&LineId| {
                self.is_live(**id) || guess.contains(id) || unmatched.contains(self.line(**id))
            };
            let candidates = self.order.iter().filter(is_candidate).map(|id| self.slot(*id));
            self.identify(candidates.collect(), committed.0, &guess)
        };
        let mut identified = identify_among(&HashSet::new());
        // The guess may have taken a line for another that reads alike.
        let unmatched = identified.iter().filter(|(slot, _)| slot.id.is_none());
        let unmatched: HashSet<_> = unmatched.map(|(slot, _)| slot.text).collect();
        if !unmatched.is_empty() {
            identified = identify_among(&unmatched);
        }
        let stays = |slot: &Slot| slot.is_in_commit || slot.id.is_some_and(|id| self.is_live(id));
        let slots = identified.into_iter();
        slots
            .map(|(slot, is_in_commit)| Slot { is_in_commit, is_in_index: is_in_commit, ..slot })
            .filter(stays)
            .collect()
    }

    fn slot(&self, id: LineId) -> Slot<'_> {
        Slot { id: Some(id), text: self.line(id), is_in_commit: false, is_in_index: false }
    }

    fn guess_lines(&self, (text, hash): (&[u8], &str)) -> HashSet<LineId> {
        if text == self.text {
            return self.live().collect();
        }
        self.lines_in(NextVersion::new(text.to_vec(), hash))
    }

    /// The slots, and the wanted lines in their places among them.
    fn with_lines<'a>(
        &'a self,
        slots: Vec<Slot<'a>>,
        is_wanted: impl Fn(LineId) -> bool,
    ) -> Vec<Slot<'a>> {
        let mut merged = Vec::new();
        let mut slots = slots.into_iter().peekable();
        for &id in &self.order {
            merged.extend(std::iter::from_fn(|| slots.next_if(|slot| slot.id.is_none())));
            match slots.next_if(|slot| slot.id == Some(id)) {
                Some(slot) => merged.push(slot),
                None if is_wanted(id) => merged.push(self.slot(id)),
                None => {}
            }
        }
        merged.extend(slots);
        merged
    }

    /// Says of each slot whether the text has it. The text's other lines get slots of their own.
    fn identify<'a>(
        &self,
        slots: Vec<Slot<'a>>,
        text: &'a [u8],
        guess: &HashSet<LineId>,
    ) -> Vec<(Slot<'a>, bool)> {
        let candidates: Vec<_> = slots.iter().map(|slot| slot.text).collect();
        let lines = diff::lines(text);
        let alignment = Alignment::new(&candidates, &lines);
        let mut votes = Votes::default();
        for &(at, _) in &alignment.anchors {
            self.vote(&mut votes, self.adder(slots[at]), 1);
            self.vote(&mut votes, self.remover(slots[at]), -1);
        }
        for &at in &alignment.absent {
            match (self.adder(slots[at]), self.remover(slots[at])) {
                (adder, None) => self.vote(&mut votes, adder, -1),
                (None, remover) => self.vote(&mut votes, remover, 1),
                _ => {}
            }
        }
        let weight = |at: usize| {
            let slot = slots[at];
            let guessed = slot.id.is_some_and(|id| guess.contains(&id));
            let signs = match (self.adder(slot), self.remover(slot)) {
                (None, None) => OLDER_THAN_ANY_CHANGE,
                (adder, remover) => self.sign(&votes, adder) - self.sign(&votes, remover),
            };
            signs + if guessed { AT_FIRST_SIGHT } else { 0 }
        };

        let mut identified = Vec::new();
        let mut from = (0, 0);
        for (at, line) in alignment.pairs(weight).into_iter().chain([(slots.len(), lines.len())]) {
            for &text in &lines[from.1..line] {
                let new = Slot { id: None, text, is_in_commit: false, is_in_index: false };
                identified.push((new, true));
            }
            identified.extend(slots[from.0..at].iter().map(|slot| (*slot, false)));
            identified.extend(slots.get(at).map(|slot| (*slot, true)));
            from = (at + 1, line + 1);
        }
        identified
    }

    fn adder(&self, slot: Slot) -> Option<HunkId> {
        if slot.is_in_commit { None } else { self.lines[slot.id?].born_in }
    }

    fn remover(&self, slot: Slot) -> Option<HunkId> {
        let presence = self.presence[slot.id?];
        if presence.is_live { None } else { presence.removed_by }
    }

    fn agent_of(&self, hunk: HunkId) -> Option<u64> {
        match self.steps[self.hunks[hunk].step].hand {
            Hand::Agent(agent) => Some(agent),
            _ => None,
        }
    }

    fn vote(&self, votes: &mut Votes, hunk: Option<HunkId>, vote: i64) {
        let Some(hunk) = hunk else { return };
        *votes.hunks.entry(hunk).or_default() += vote;
        if let Some(agent) = self.agent_of(hunk) {
            *votes.agents.entry(agent).or_default() += vote;
        }
    }

    /// Positive if the text seems to have a hunk's work, and negative if it seems to lack it.
    fn sign(&self, votes: &Votes, hunk: Option<HunkId>) -> i64 {
        let Some(hunk) = hunk else { return 0 };
        let of_agent = self.agent_of(hunk).and_then(|agent| votes.agents.get(&agent));
        BY_ITS_HUNK * votes.hunks.get(&hunk).map_or(0, |votes| votes.signum())
            + BY_ITS_AGENT * of_agent.map_or(0, |votes| votes.signum())
    }

    /// The lines that one uncommitted hunk wrote and a later one replaced.
    fn passing_lines(&self, in_commit: &HashSet<LineId>) -> HashSet<LineId> {
        let is_committed =
            |hunk: HunkId| self.hunks[hunk].new.iter().any(|line| in_commit.contains(line));
        let added = self.live().filter(|line| !in_commit.contains(line));
        let mut hunks: Vec<_> = added.filter_map(|line| self.lines[line].born_in).collect();
        let removed = in_commit.iter().filter(|line| !self.is_live(**line));
        hunks.extend(removed.filter_map(|line| self.presence[*line].removed_by));

        let mut passing = HashSet::new();
        let mut seen = HashSet::new();
        while let Some(id) = hunks.pop() {
            if !seen.insert(id) || is_committed(id) {
                continue;
            }
            for &line in self.hunks[id].old.iter().chain(&self.hunks[id].new) {
                let Some(remover) = self.presence[line].removed_by else { continue };
                let ends = [self.lines[line].born_in, Some(remover)];
                let is_gone = !self.is_live(line) && !in_commit.contains(&line);
                if is_gone
                    && ends.contains(&Some(id))
                    && !ends.into_iter().flatten().any(is_committed)
                {
                    passing.insert(line);
                    hunks.extend(ends.into_iter().flatten());
                }
            }
        }
        passing
    }

    /// By hunk, the hunk that it counts as. A change of format belongs to the uncommitted lines that
    /// it formats, unless an agent made it as part of an edit, as when it wraps them in a block.
    fn roots(&self, in_commit: &HashSet<LineId>) -> Vec<HunkId> {
        let edits = self.hunks.iter().filter(|hunk| !hunk.is_reshape);
        let editing_steps: HashSet<_> = edits.map(|hunk| hunk.step).collect();
        let mut roots: Vec<HunkId> = Vec::new();
        for (id, hunk) in self.hunks.iter().enumerate() {
            let is_own = !hunk.is_reshape
                || (self.agent_of(id).is_some() && editing_steps.contains(&hunk.step));
            let sources =
                hunk.old.iter().chain(&hunk.beside).filter(|line| !in_commit.contains(line));
            let writers = sources.filter_map(|line| roots.get(self.lines[*line].born_in?));
            roots.push(if is_own { id } else { writers.max().copied().unwrap_or(id) });
        }
        roots
    }

    fn with_causes(&self, slots: &[Slot], in_commit: &HashSet<LineId>) -> Vec<PendingLine> {
        let roots = self.roots(in_commit);
        let mut lines = Vec::new();
        let mut run = 0;
        for &slot in slots {
            let cause = |hunk: Option<HunkId>, step: Option<StepNumber>| match hunk {
                Some(hunk) => {
                    let (step, nth) = self.place_of(roots[hunk]);
                    Cause::Hunk { step, nth }
                }
                None => Cause::Unrecorded { run, step },
            };
            let is_live = slot.id.is_some_and(|id| self.is_live(id));
            let removed_in = slot.id.and_then(|id| self.presence[id].removed_in);
            lines.push(PendingLine {
                text: slot.text.to_vec(),
                added_by: (!slot.is_in_commit).then(|| cause(self.adder(slot), None)),
                removed_by: (!is_live).then(|| cause(self.remover(slot), removed_in)),
                is_in_index: slot.is_in_index,
            });
            run += usize::from(is_live && slot.is_in_commit);
        }
        lines
    }
}
