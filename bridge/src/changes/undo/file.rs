//! What an undo or a redo makes of one file: its text, whether it exists, its mode and its path.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail, ensure};
use subagents_core::event::EditKind;
use subagents_history::History;

use super::conflict;
use crate::changes::chain::{self, Author, Step, Woven};
use crate::changes::disk::{Content, Found};
use crate::changes::lines::{self, SingleHunks, StepNumber, Weave};
use crate::changes::why_missing;

/// A file as it is now, and the steps to take out or put back.
pub struct Task<'a> {
    pub history: &'a History,
    /// Its chain, up to `current`.
    pub woven: &'a Woven,
    pub path: &'a str,
    pub current: &'a Option<Content>,
    /// The steps that are wanted whole, in order.
    pub wanted: Vec<StepNumber>,
    /// The wanted hunks of other steps.
    pub singles: SingleHunks,
}

#[derive(Default)]
pub struct Outcome {
    pub path: String,
    pub content: Option<Content>,
    /// The steps that are taken out or put back.
    pub steps: Vec<StepNumber>,
    /// The same for hunks of other steps.
    pub singles: SingleHunks,
    /// For a restore, the others' steps of which it has to bring back a part.
    pub builds_on: Vec<StepNumber>,
    /// The lines after an undo.
    pub weave: Option<Weave>,
}

impl Task<'_> {
    /// Adds a hunk, or with None a whole step. Steps are added in order.
    pub fn want(&mut self, number: StepNumber, hunks: &[Option<usize>]) {
        if hunks.contains(&None) {
            self.wanted.push(number);
        } else {
            self.singles.extend(hunks.iter().flatten().map(|hunk| (number, *hunk)));
        }
    }

    /// The steps of which anything is wanted.
    pub fn touched(&self) -> BTreeSet<StepNumber> {
        self.singles.iter().map(|(number, _)| number).chain(&self.wanted).copied().collect()
    }

    pub(super) fn wants(&self, number: StepNumber) -> bool {
        self.wanted.binary_search(&number).is_ok()
    }

    pub(super) fn step(&self, number: StepNumber) -> &Step {
        &self.woven.steps[number]
    }

    fn wanted_steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.wanted.iter().map(|number| self.step(*number))
    }

    fn text(&self) -> &[u8] {
        self.woven.weave.text()
    }

    fn last_of_kind(&self, kind: EditKind) -> Option<&Step> {
        self.woven.steps.iter().rfind(|step| step.file.kind == kind)
    }

    /// The steps in which somebody created or deleted the file, latest first.
    pub(super) fn births_and_deaths(&self) -> impl Iterator<Item = StepNumber> {
        let is_wanted = |step: &Step| step.by.is_writer() && step.creates_or_deletes();
        self.woven.numbers_of(is_wanted).into_iter().rev()
    }

    pub(super) fn changed_since(&self, verb: &str, step: Option<&Step>) -> Result<anyhow::Error> {
        let names = conflict::names(self.history, step)?;
        Ok(anyhow!("it was {verb} since, by {names}"))
    }

    /// Whether the wanted steps left the file as they found it.
    pub fn cancels_out(&self) -> bool {
        if !self.singles.is_empty() {
            return false;
        }
        let first = &self.step(self.wanted[0]).file;
        let last = &self.step(self.wanted[self.wanted.len() - 1]).file;
        let parts = self.woven.weave.net(|number| self.wants(number), |_| false);
        first.source() == last.path
            && first.before.is_some() == last.after.is_some()
            && !self
                .wanted_steps()
                .any(|step| step.undos().next().is_some() || step.mode_change().is_some())
            && parts.iter().all(|(old, new)| old == new)
    }

    /// None if nothing of the wanted steps is in the file now.
    pub fn undo(&self) -> Result<Option<Outcome>> {
        if let Some(why) = self.wanted.iter().find_map(|number| self.woven.lost.get(number)) {
            bail!(why_missing(*why));
        }
        let has_hunk = |(number, hunk): &(_, _)| *hunk < self.woven.weave.hunk_count(*number);
        ensure!(self.singles.iter().all(has_hunk), "that hunk is not on record");
        let is_out = |number: &StepNumber| self.wants(*number) || self.step(*number).is_undone();
        let taken_back: Vec<_> = self.births_and_deaths().take_while(is_out).collect();
        let kind_of =
            |number: Option<&StepNumber>| number.map(|number| self.step(*number).file.kind);
        let ended_deleted = kind_of(taken_back.first()) == Some(EditKind::Deleted);
        let began_created = kind_of(taken_back.last()) == Some(EditKind::Created);
        if self.current.is_none() && !(ended_deleted && self.wants(taken_back[0])) {
            return Ok(None);
        }

        let next = match self.woven.weave.without_parts(|number| self.wants(number), &self.singles)
        {
            Ok(next) => next,
            Err(found) => bail!(conflict::of_undo(self, &found)?),
        };
        let has_changed = next.text() != self.text();
        if self.current.is_some() && has_changed && self.is_created_again() {
            let creation = self.last_of_kind(EditKind::Created);
            if creation.is_some_and(|step| step.by == Author::Git) {
                return Ok(None);
            }
            return Err(self.changed_since("created again", creation)?);
        }

        let was_created_empty =
            self.wanted_steps().any(|step| step.file.before.is_none() && !step.is_undone());
        let is_deleted =
            began_created && next.text().is_empty() && (has_changed || was_created_empty);
        let content = Content { bytes: next.text().to_vec(), mode: self.mode_before() };
        let content = (!is_deleted).then_some(content);
        let path = self.path_before()?;
        if content == *self.current && (path == self.path || content.is_none()) {
            return Ok(None);
        }

        let taken_out = next.taken_out();
        let taken_steps: BTreeSet<_> = taken_out.iter().map(|(number, _)| number).collect();
        let is_taken = |number: &StepNumber| {
            let step = self.step(*number);
            let changes_more_than_text =
                step.file.kind != EditKind::Modified || step.mode_change().is_some();
            taken_steps.contains(number) || changes_more_than_text && !step.is_undone()
        };
        let steps = self.wanted.iter().copied().filter(is_taken).collect();
        let singles = &self.singles & &taken_out;
        Ok(Some(Outcome { path, content, steps, singles, weave: Some(next), ..Outcome::default() }))
    }

    /// The wanted steps left the file deleted, and no undo has brought it back.
    fn is_created_again(&self) -> bool {
        let last = self.wanted_steps().rfind(|step| step.creates_or_deletes());
        last.is_some_and(|step| step.file.kind == EditKind::Deleted && !step.is_undone())
    }

    /// A mode that somebody else has set since stays.
    fn mode_before(&self) -> u32 {
        let mut mode = self.current.as_ref().map(|current| current.mode);
        for step in self.wanted_steps().rev().filter(|step| !step.is_undone()) {
            match (&step.file.before, &step.file.after) {
                (Some(before), None) => mode = Some(before.mode),
                (Some(before), Some(after)) if mode == Some(after.mode) => mode = Some(before.mode),
                _ => {}
            }
        }
        self.or_last_mode(mode)
    }

    fn mode_after(&self) -> u32 {
        let mut mode = self.current.as_ref().map(|current| current.mode);
        for step in self.wanted_steps() {
            match (&step.file.before, &step.file.after) {
                (None, Some(after)) => mode = Some(after.mode),
                (Some(before), Some(after)) if mode == Some(before.mode) => mode = Some(after.mode),
                _ => {}
            }
        }
        self.or_last_mode(mode)
    }

    pub(super) fn or_last_mode(&self, mode: Option<u32>) -> u32 {
        let last = self.woven.steps.iter().flat_map(|step| step.file.versions()).last();
        mode.or(last.map(|version| version.mode)).unwrap_or_default() & 0o777
    }

    fn path_before(&self) -> Result<String> {
        let renames = self.wanted_steps().rev().filter(|step| !step.is_undone());
        self.moved(renames.filter_map(|step| Some((&step.file.path, step.file.from.as_ref()?))))
    }

    fn path_after(&self) -> Result<String> {
        self.moved(
            self.wanted_steps()
                .filter_map(|step| Some((step.file.from.as_ref()?, &step.file.path))),
        )
    }

    /// A move that git or a person has made already is passed over.
    fn moved<'p>(&self, moves: impl Iterator<Item = (&'p String, &'p String)>) -> Result<String> {
        let moves: Vec<_> = moves.collect();
        let Some((_, end)) = moves.last() else { return Ok(self.path.to_owned()) };
        let mut path = self.path;
        for (from, to) in &moves {
            if path == *from {
                path = to;
            }
        }
        ensure!(path == *end, "it was renamed again since");
        Ok(path.to_owned())
    }

    /// `undo` is the step that took the wanted steps out.
    pub fn redo(&self, undo: Option<StepNumber>) -> Result<Outcome> {
        let is_by_undo =
            |step: Option<&Step>| step.is_some_and(|step| matches!(step.by, Author::Undo(_)));
        let stays_out =
            |number: &StepNumber| !self.wants(*number) && self.step(*number).is_undone();
        let last = self.births_and_deaths().find(|number| !stays_out(number));
        let is_deleted =
            last.is_some_and(|last| self.wants(last) && self.step(last).file.after.is_none());

        let deletion = self.last_of_kind(EditKind::Deleted);
        if self.current.is_none() && !is_deleted && !is_by_undo(deletion) {
            return Err(self.changed_since("deleted", deletion)?);
        }
        let text = self.text_after(undo)?;
        let creation = self.last_of_kind(EditKind::Created);
        let undo_deleted = undo.is_some_and(|undo| self.step(undo).file.after.is_none());
        if undo_deleted && self.current.is_some() && !is_by_undo(creation) && text != self.text() {
            return Err(self.changed_since("created again", creation)?);
        }
        if is_deleted && !text.is_empty() {
            let last_write = self.woven.steps.last();
            return Err(self.changed_since("changed", last_write)?);
        }

        // A file that the undo deleted comes back with the mode that it had then.
        let deleted = deletion.and_then(|step| step.file.before.as_ref());
        let mode = match (self.current, deleted) {
            (None, Some(deleted)) => deleted.mode & 0o777,
            _ => self.mode_after(),
        };
        let content = (!is_deleted).then_some(Content { bytes: text, mode });
        Ok(Outcome {
            path: self.path_after()?,
            content,
            steps: self.wanted.clone(),
            singles: self.singles.clone(),
            ..Outcome::default()
        })
    }

    fn text_after(&self, undo: Option<StepNumber>) -> Result<Vec<u8>> {
        let is_rough = |undo: &StepNumber| {
            self.woven.rough_undos.contains(undo) || self.woven.lost.contains_key(undo)
        };
        let Some(undo) = undo.filter(is_rough) else {
            return match self.woven.weave.with_restored(|number| self.wants(number), &self.singles)
            {
                Ok(next) => Ok(next.text().to_vec()),
                Err(found) => bail!(conflict::of_redo(self, &found)?),
            };
        };
        let file = &self.step(undo).file;
        match (chain::load(self.history, &file.before)?, chain::load(self.history, &file.after)?) {
            (Found::Unread(why), _) | (_, Found::Unread(why)) => bail!(why_missing(why)),
            (before, after) => lines::merge(before.bytes(), after.bytes(), self.text())
                .map_err(|_| anyhow!("the same lines have changed since")),
        }
    }
}
