//! The net change that some agents made to each file, leaving out everybody else's.

use std::collections::BTreeSet;

use anyhow::Result;
use subagents_core::event::{EditKind, Lines, Missing};
use subagents_core::{Agent, AgentId, Time};
use subagents_history::History;

use super::chain::{self, Chain, Step, Woven};
use super::coverage::Calls;
use super::lines::{StepNumber, diff};
use super::paths::relative;
use super::selection::{Scope, Selection};
use super::stated;

pub struct Changes {
    pub files: Vec<FileChange>,
    /// What changed while the agents' calls ran, with nothing to say who changed it.
    pub maybe: Vec<FileChange>,
    /// What went unwatched, in a sentence.
    pub gap: Option<String>,
}

pub struct FileChange {
    /// The file's repository, or else the folder in which the agent worked.
    pub root: String,
    /// From the root, or absolute if it lies outside.
    pub path: String,
    /// Its path before, if it was renamed.
    pub from: Option<String>,
    /// Every absolute path that an undo of it may write.
    pub paths: BTreeSet<String>,
    pub kind: EditKind,
    pub lines: Lines,
    /// Why it has no diff, or only the hunks that its harness stated.
    pub missing: Option<Missing>,
    pub is_undoable: bool,
    pub is_undone: bool,
    /// The other agents that have edited the file since the conversation began.
    pub also_changed_by: Vec<AgentId>,
    /// For a `maybe`, the first call during which it changed.
    pub during: Option<String>,
    /// There are several if others changed the same lines between these agents' edits.
    pub diffs: Vec<FileDiff>,
}

pub struct FileDiff {
    /// None if the file did not exist.
    pub old_mode: Option<u32>,
    /// None if the file was deleted.
    pub new_mode: Option<u32>,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    pub hunks: Vec<u8>,
    pub lines: Lines,
}

/// Some of the steps of one file.
struct Part<'a> {
    chain: &'a Chain,
    woven: &'a Woven,
    /// In order. There is at least one.
    numbers: Vec<StepNumber>,
}

impl Changes {
    pub fn of(history: &History, agents: &[Agent], scope: &Scope) -> Result<Self> {
        let selection = Selection::new(history, agents, scope)?;
        let calls = Calls::of(history, agents, selection.since)?;
        let began_at = history.main_of(&agents[0])?.started_at;
        let mut changes = Self { files: Vec::new(), maybe: Vec::new(), gap: calls.gap() };

        // Each machine has its own files.
        let nodes: BTreeSet<_> = agents.iter().map(|agent| &agent.origin.node).collect();
        for node in nodes {
            let on_node: Vec<_> =
                agents.iter().filter(|agent| agent.origin.node == *node).cloned().collect();
            for chain in chain::of_agents(history, &on_node)? {
                if selection.covers(&chain) {
                    let woven = Woven::of(history, &chain)?;
                    changes.add(history, &chain, &woven, &selection, &calls, began_at)?;
                }
            }
        }
        for files in [&mut changes.files, &mut changes.maybe] {
            // In a patch, a file must be deleted before another takes its path.
            files.sort_by_cached_key(|file| {
                (file.root.clone(), file.path.clone(), file.kind != EditKind::Deleted)
            });
        }
        Ok(changes)
    }

    fn add(
        &mut self,
        history: &History,
        chain: &Chain,
        woven: &Woven,
        selection: &Selection,
        calls: &Calls,
        began_at: Time,
    ) -> Result<()> {
        let standing = woven.steps.iter().filter(|step| !step.is_undone() && step.at >= began_at);
        let editors = standing.filter_map(|step| step.by.agent());
        let others: BTreeSet<_> = editors.filter(|id| !selection.has_agent(*id)).collect();
        let also_changed_by = || Vec::from_iter(others.iter().copied());

        if let Some(taken) = Part::of(chain, woven, |step| selection.takes(step))
            && let Some(mut file) = taken.to_change(|_| false)
        {
            if file.missing.is_some() {
                file.diffs = stated::diffs(history, taken.steps().map(|step| &step.file))?;
            }
            self.files.push(FileChange { also_changed_by: also_changed_by(), ..file });
        }

        let is_left = |step: &Step| selection.is_maybe(step) && !selection.takes(step);
        if let Some(left) = Part::of(chain, woven, is_left)
            && let Some(file) = left.to_change(|step| selection.takes(step))
        {
            let during = left.first().by.calls().iter().find_map(|call| calls.summary(call));
            let during = Some(during.unwrap_or("a call".to_owned()));
            self.maybe.push(FileChange { also_changed_by: also_changed_by(), during, ..file });
        }
        Ok(())
    }

    /// Whether `files` is known to be all that the agents changed.
    pub fn is_complete(&self) -> bool {
        self.maybe.is_empty() && self.gap.is_none()
    }
}

impl<'a> Part<'a> {
    fn of(chain: &'a Chain, woven: &'a Woven, is_wanted: impl Fn(&Step) -> bool) -> Option<Self> {
        let numbers = woven.numbers_of(is_wanted);
        (!numbers.is_empty()).then_some(Self { chain, woven, numbers })
    }

    fn steps(&self) -> impl DoubleEndedIterator<Item = &'a Step> + Clone {
        self.numbers.iter().map(|number| &self.woven.steps[*number])
    }

    fn first(&self) -> &'a Step {
        &self.woven.steps[self.numbers[0]]
    }

    fn last(&self) -> &'a Step {
        &self.woven.steps[self.numbers[self.numbers.len() - 1]]
    }

    fn has(&self, number: StepNumber) -> bool {
        self.numbers.binary_search(&number).is_ok()
    }

    /// None if the steps cancel out. A mere reformatting of the lines of `is_apart` steps is left out.
    fn to_change(&self, is_apart: impl Fn(&Step) -> bool) -> Option<FileChange> {
        let last = self.last();
        let existed = self.first().file.kind != EditKind::Created;
        let exists = last.file.kind != EditKind::Deleted;
        let renamed_from = self.steps().find_map(|step| step.file.from.as_ref());
        let renamed_from = renamed_from.filter(|from| **from != last.file.path);

        let lost = self.numbers.iter().find_map(|number| self.woven.lost.get(number)).copied();
        let mut diffs = self.diffs(is_apart, exists);
        let is_same = |diff: &FileDiff| diff.old == diff.new && diff.old_mode == diff.new_mode;
        let cancels_out = lost.is_none() && renamed_from.is_none() && diffs.iter().all(is_same);
        if cancels_out || !existed && !exists {
            return None;
        }

        let missing = lost.or(self.steps().find_map(|step| step.file.missing));
        let mut lines = diffs.iter().map(|diff| diff.lines).sum();
        if missing.is_some() {
            diffs.clear();
            lines = self.steps().map(|step| step.file.lines).sum();
        }
        // A file that was renamed and then deleted is listed under its first name.
        let (path, from) = match renamed_from {
            Some(from) if !exists => (from, None),
            Some(from) if existed => (&last.file.path, Some(from)),
            _ => (&last.file.path, None),
        };
        let mut paths: BTreeSet<_> =
            self.steps().flat_map(|step| step.file.paths()).cloned().collect();
        paths.insert(self.chain.path().to_owned());

        Some(FileChange {
            root: last.root.clone(),
            path: relative(path, &last.root).to_owned(),
            from: from.map(|from| relative(from, &last.root).to_owned()),
            paths,
            kind: EditKind::of(existed, exists, renamed_from.is_some()),
            lines,
            missing,
            is_undoable: lost.is_none(),
            is_undone: self.is_undone(),
            also_changed_by: Vec::new(),
            during: None,
            diffs,
        })
    }

    /// There is at least one, which has the change of mode.
    fn diffs(&self, is_apart: impl Fn(&Step) -> bool, exists: bool) -> Vec<FileDiff> {
        let Woven { steps, weave, .. } = self.woven;
        let mut texts = weave.net(|number| self.has(number), |number| is_apart(&steps[number]));
        if !exists && let Some((old, new)) = texts.last_mut() {
            // What is left had been removed by others.
            *old = diff::removed(old, new);
            new.clear();
        }
        texts.retain(|(old, new)| old != new);
        if texts.is_empty() {
            texts.push(Default::default());
        }

        let (first_mode, last_mode) = self.modes();
        let count = texts.len();
        let mut diffs = Vec::new();
        for (index, (old, new)) in texts.into_iter().enumerate() {
            let is_new = index == 0 && old.is_empty() && self.first().file.before.is_none();
            let is_gone = index + 1 == count && !exists;
            let old_mode = (!is_new).then_some(if index == 0 { first_mode } else { last_mode });
            let new_mode = (!is_gone).then_some(last_mode);
            let (hunks, lines) = diff::hunks(&old, &new);
            diffs.push(FileDiff { old_mode, new_mode, old, new, hunks, lines });
        }
        diffs
    }

    /// The file's mode before these steps, and as they alone would leave it.
    fn modes(&self) -> (u32, u32) {
        let versions = self.steps().flat_map(|step| step.file.versions());
        let first = versions.map(|version| version.mode).next().unwrap_or_default();
        let set_by = |step: &Step| match (&step.file.before, &step.file.after) {
            (None, Some(created)) => Some(created.mode),
            _ => step.mode_change().map(|(_, mode)| mode),
        };
        (first, self.steps().rev().find_map(set_by).unwrap_or(first))
    }

    /// A person has undone them, and none of their lines has come back.
    fn is_undone(&self) -> bool {
        let weave = &self.woven.weave;
        self.steps().any(|step| step.undos().next().is_some())
            && weave
                .without(|number| self.has(number))
                .is_ok_and(|next| next.text() == weave.text())
    }
}

impl FileChange {
    /// The file's path, or both paths of a rename.
    pub fn title(&self) -> String {
        match &self.from {
            Some(from) => format!("{from} -> {}", self.path),
            None => self.path.clone(),
        }
    }

    pub fn hunks(&self) -> String {
        self.diffs.iter().map(|diff| String::from_utf8_lossy(&diff.hunks)).collect()
    }
}
