//! How many lines one agent has changed, and in which files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::merge::{Latest, insert_sorted};
use crate::event::{Edited, Lines, Missing, Undone};
use crate::limits;
use crate::time::Time;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Edits {
    /// The sum up to this time. An edit from before it is taken for a repeat.
    folded: Option<(Time, Lines)>,
    recent: Vec<(Time, Lines)>,
    /// False while a person has undone its edits to that file.
    files: BTreeMap<String, Latest<bool>>,
}

impl Edits {
    pub fn add(&mut self, at: Time, edited: &Edited) {
        let texts = edited.files.iter().filter(|file| file.missing != Some(Missing::Binary));
        let lines = texts.map(|file| file.lines).sum();
        if !edited.files.is_empty() && self.folded.is_none_or(|(until, _)| at > until) {
            insert_sorted(&mut self.recent, (at, lines));
        }
        edited.files.iter().flat_map(|file| file.paths()).for_each(|it| self.mark(at, it, true));
    }

    pub fn undo(&mut self, at: Time, undone: &Undone) {
        undone.edits.keys().for_each(|path| self.mark(at, path, undone.redo));
    }

    fn mark(&mut self, at: Time, path: &str, is_changed: bool) {
        self.files.entry(path.to_owned()).or_default().offer(at, &is_changed);
        if self.files.len() > limits::EDITED_FILES {
            self.files.pop_last();
        }
    }

    /// None until it has changed a file.
    pub fn lines(&self) -> Option<Lines> {
        let mut all = self.folded.iter().chain(&self.recent).map(|(_, lines)| *lines).peekable();
        all.peek().is_some().then(|| all.sum())
    }

    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.files.iter().filter(|(_, it)| it.get() == Some(&true)).map(|(path, _)| path)
    }

    pub fn fold_before(&mut self, horizon: Time) {
        let old = self.recent.partition_point(|(at, _)| *at < horizon);
        for (at, lines) in self.recent.drain(..old) {
            self.folded = Some((at, self.folded.map(|it| it.1).into_iter().chain([lines]).sum()));
        }
    }
}
