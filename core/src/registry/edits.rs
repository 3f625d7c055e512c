//! How many lines one agent has changed, and in which files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::merge::{Latest, insert_sorted};
use crate::event::{Discarded, Discarder, Edited, FileEdit, Lines, Missing, Undone};
use crate::time::Time;
use crate::{is_default, limits};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Edits {
    /// The sum up to this time. An earlier edit is taken for a repeat.
    folded: Option<(Time, Lines)>,
    /// The time and the line counts of each later edit.
    recent: Vec<(Time, Lines)>,
    /// By path, whether the file is changed. It is not while a person has undone the edits to it.
    files: BTreeMap<String, Latest<bool>>,
    /// By path, whether work in the file is thrown away, and by whom.
    #[serde(skip_serializing_if = "is_default")]
    discards: BTreeMap<String, Latest<(bool, Option<Discarder>)>>,
}

impl Edits {
    pub fn add(&mut self, at: Time, edited: &Edited) {
        let texts = edited.files.iter().filter(|file| file.missing != Some(Missing::Binary));
        let lines = texts.map(|file| file.lines).sum();
        if !edited.files.is_empty() && self.folded.is_none_or(|(until, _)| at > until) {
            insert_sorted(&mut self.recent, (at, lines));
        }
        for path in edited.files.iter().flat_map(FileEdit::paths) {
            self.set_changed(at, path, true);
        }
    }

    pub fn undo(&mut self, at: Time, undone: &Undone) {
        for (path, ids) in &undone.edits {
            // The undo of single hunks, each `STEP#N`, leaves the rest of the agent's change.
            let is_partial = !ids.is_empty() && ids.iter().all(|id| id.contains('#'));
            self.set_changed(at, path, undone.is_redo || is_partial);
        }
    }

    pub fn discard(&mut self, at: Time, discarded: &Discarded) {
        let state = (!discarded.is_back, discarded.by.clone());
        for path in &discarded.paths {
            self.discards.entry(path.clone()).or_default().offer(at, &state);
            if self.discards.len() > limits::EDITED_FILES {
                self.discards.pop_last();
            }
        }
    }

    pub fn discarded(&self) -> BTreeMap<Option<Discarder>, Vec<String>> {
        let mut paths: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (path, state) in &self.discards {
            if let Some((true, by)) = state.get() {
                paths.entry(by.clone()).or_default().push(path.clone());
            }
        }
        paths
    }

    fn set_changed(&mut self, at: Time, path: &str, is_changed: bool) {
        self.files.entry(path.to_owned()).or_default().offer(at, &is_changed);
        if self.files.len() > limits::EDITED_FILES {
            self.files.pop_last();
        }
    }

    /// None until the agent has changed a file.
    pub fn lines(&self) -> Option<Lines> {
        if self.folded.is_none() && self.recent.is_empty() {
            return None;
        }
        Some(self.folded.iter().chain(&self.recent).map(|(_, lines)| *lines).sum())
    }

    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.files
            .iter()
            .filter(|(_, is_changed)| is_changed.get() == Some(&true))
            .map(|(path, _)| path)
    }

    pub fn fold_before(&mut self, horizon: Time) {
        let old = self.recent.partition_point(|(at, _)| *at < horizon);
        for (at, lines) in self.recent.drain(..old) {
            let earlier = self.folded.map_or(Lines::ZERO, |(_, sum)| sum);
            self.folded = Some((at, [earlier, lines].into_iter().sum()));
        }
    }
}
