//! Every line that a file has ever had, in one order. A line that is removed keeps its place, so it
//! comes back exactly there, however much the lines around it look like others.

use std::collections::HashMap;
use std::ops::Range;

use subagents_core::event::Untouched;

use super::diff;

pub(super) type LineId = usize;
pub(super) type HunkId = usize;
/// A step leads from one version to the next. Steps are counted from 0.
pub type StepNumber = usize;

/// Who made a step, as far as that decides what becomes of the lines.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Hand {
    /// An agent, by any number that tells it from the others.
    Agent(u64),
    /// Perhaps an agent.
    Maybe,
    Person,
    Git,
    /// Nobody watched, so it was a person or git.
    Unknown,
    Undo,
}

pub struct NextVersion<'a> {
    pub text: Vec<u8>,
    /// The same for the same text.
    pub hash: &'a str,
    pub untouched: Option<Untouched>,
    pub lead: Lead,
}

/// What led to a version.
#[derive(Clone, Copy, PartialEq)]
pub enum Lead {
    OneWrite,
    /// The versions between them were not seen.
    SeveralWrites,
    /// The same agent has just deleted the file, and now writes it anew.
    OwnDeletion,
}

impl<'a> NextVersion<'a> {
    pub fn new(text: Vec<u8>, hash: &'a str) -> Self {
        Self { text, hash, untouched: None, lead: Lead::OneWrite }
    }
}

#[derive(Clone)]
pub struct Weave {
    /// The texts of all lines.
    bytes: Vec<u8>,
    pub(super) lines: Vec<Line>,
    /// By line.
    pub(super) presence: Vec<Presence>,
    /// All lines, in the order that they have or had in the file.
    pub(super) order: Vec<LineId>,
    pub(super) hunks: Vec<Hunk>,
    pub(super) steps: Vec<Step>,
    /// By a text's hash, after how many steps the file last had that text.
    pub(super) versions: HashMap<String, usize>,
    /// The same for the first time that it had that text.
    pub(super) first_versions: HashMap<String, usize>,
    pub(super) text: Vec<u8>,
}

#[derive(Clone)]
pub(super) struct Line {
    text: Range<usize>,
    /// The hunk that put it in the file. None for a line of the first version.
    pub born_in: Option<HunkId>,
    /// The step that wrote what it says. A move or a change of format keeps the writer.
    pub writer: Option<StepNumber>,
    /// The last hunk that removed the lines on both sides of it while it was out of the file.
    pub buried_by: Option<HunkId>,
    /// Each edit that has removed it. There are several only if it came back in between.
    pub removers: Vec<HunkId>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Presence {
    pub is_live: bool,
    /// The last edit that removed it. This outlasts git's putting the line back, so that the removal
    /// has its author again after a `git stash pop`.
    pub removed_by: Option<HunkId>,
    /// The last step of any kind that removed it.
    pub removed_in: Option<StepNumber>,
}

/// Some lines that one step replaced with others. Either list may be empty.
#[derive(Clone, Default)]
pub(super) struct Hunk {
    pub step: StepNumber,
    pub old: Vec<LineId>,
    pub new: Vec<LineId>,
    /// The new lines say the same as the old, in another place or format.
    pub is_reshape: bool,
    /// For a blank line that a formatter added, the line that it goes with.
    pub beside: Option<LineId>,
    /// For lines that were only added, the lines above and below them.
    pub between: Option<[LineId; 2]>,
    /// The lines that were out of the file, and lay between its old lines.
    pub buried: Vec<LineId>,
    pub undone: Option<Undone>,
}

/// What an undo did to a hunk's lines.
#[derive(Clone)]
pub(super) struct Undone {
    /// The undo's own step.
    pub step: StepNumber,
    pub removed: Vec<LineId>,
    pub restored: Vec<LineId>,
    pub reason: Reason,
}

/// Why an undo took a hunk out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    WholeStep,
    /// The undo was for this hunk, and not for its whole step.
    Single,
    /// The hunk had only reshaped the lines that the undo was for.
    Follower,
}

#[derive(Clone)]
pub(super) struct Step {
    pub hand: Hand,
    pub first_hunk: HunkId,
    /// Each line whose presence it changed, with its presence before and after.
    pub changes: Vec<(LineId, Presence, Presence)>,
}

impl Weave {
    pub fn new(text: Vec<u8>, hash: &str) -> Self {
        let mut weave = Self {
            bytes: Vec::new(),
            lines: Vec::new(),
            presence: Vec::new(),
            order: Vec::new(),
            hunks: Vec::new(),
            steps: Vec::new(),
            versions: HashMap::new(),
            first_versions: HashMap::new(),
            text: Vec::new(),
        };
        for line in split(&text) {
            let id = weave.add_line(line);
            weave.presence[id].is_live = true;
            weave.order.push(id);
        }
        weave.text = text;
        weave.name_version(hash);
        weave
    }

    /// The file as it is after the last step.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// For each line that the file has now, the step that wrote it. None for the first version.
    pub fn writers(&self) -> Vec<Option<StepNumber>> {
        self.live().map(|id| self.lines[id].writer).collect()
    }

    /// The text of every line that one of the wanted steps wrote.
    pub fn written_by(&self, is_wanted: impl Fn(StepNumber) -> bool) -> Vec<&[u8]> {
        let ids = (0..self.lines.len()).filter(|id| self.lines[*id].writer.is_some_and(&is_wanted));
        ids.map(|id| self.line(id)).collect()
    }

    /// Counts a step whose texts are not known, so that the later steps keep their numbers.
    pub fn skip(&mut self) {
        self.begin_step(Hand::Unknown);
    }

    /// Notes the hash of the text that the last step left.
    pub fn name_version(&mut self, hash: &str) {
        self.versions.insert(hash.to_owned(), self.steps.len());
        self.first_versions.entry(hash.to_owned()).or_insert(self.steps.len());
    }

    pub(super) fn begin_step(&mut self, hand: Hand) {
        self.steps.push(Step { hand, first_hunk: self.hunks.len(), changes: Vec::new() });
    }

    pub(super) fn this_step(&self) -> StepNumber {
        self.steps.len() - 1
    }

    pub(super) fn hunks_of(&self, step: StepNumber) -> Range<HunkId> {
        let end = self.steps.get(step + 1).map_or(self.hunks.len(), |next| next.first_hunk);
        self.steps[step].first_hunk..end
    }

    pub(super) fn line(&self, id: LineId) -> &[u8] {
        &self.bytes[self.lines[id].text.clone()]
    }

    pub(super) fn texts(&self, ids: &[LineId]) -> Vec<&[u8]> {
        ids.iter().map(|id| self.line(*id)).collect()
    }

    pub(super) fn is_live(&self, id: LineId) -> bool {
        self.presence[id].is_live
    }

    pub(super) fn live(&self) -> impl Iterator<Item = LineId> {
        self.order.iter().copied().filter(|id| self.is_live(*id))
    }

    /// The new line is neither live nor in `order` yet.
    pub(super) fn add_line(&mut self, text: &[u8]) -> LineId {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(text);
        let text = start..self.bytes.len();
        self.lines.push(Line {
            text,
            born_in: None,
            writer: None,
            buried_by: None,
            removers: Vec::new(),
        });
        self.presence.push(Presence::default());
        self.lines.len() - 1
    }

    pub(super) fn set(&mut self, id: LineId, presence: Presence) {
        let step = self.this_step();
        self.steps[step].changes.push((id, self.presence[id], presence));
        self.presence[id] = presence;
    }

    pub(super) fn revive(&mut self, id: LineId) {
        self.set(id, Presence { is_live: true, ..self.presence[id] });
    }

    pub(super) fn remove(&mut self, id: LineId, removed_by: Option<HunkId>) {
        self.lines[id].removers.extend(removed_by);
        self.set(id, Presence { is_live: false, removed_by, removed_in: Some(self.this_step()) });
    }

    /// The presence that each line had before a step, for the lines that have changed since.
    pub(super) fn presence_before(&self, step: StepNumber) -> HashMap<LineId, Presence> {
        let changes = self.steps[step..].iter().flat_map(|step| &step.changes);
        changes.rev().map(|(id, before, _)| (*id, *before)).collect()
    }

    /// The text of the lines that are shown.
    pub(super) fn render(&self, is_shown: impl Fn(LineId) -> bool) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.text.len());
        for &id in self.order.iter().filter(|id| is_shown(**id)) {
            push_line(&mut text, self.line(id));
        }
        text
    }
}

pub fn push_line(text: &mut Vec<u8>, line: &[u8]) {
    // The line above was once the file's last, and has no end.
    if !text.is_empty() && !text.ends_with(b"\n") {
        text.extend_from_slice(if line.ends_with(b"\r\n") { b"\r\n" } else { b"\n" });
    }
    text.extend_from_slice(line);
}

/// A binary file is one line, so that two changes to it always conflict.
pub(super) fn split(text: &[u8]) -> Vec<&[u8]> {
    if diff::is_binary(text) { vec![text] } else { diff::lines(text) }
}
