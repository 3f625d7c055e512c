//! The list of changes, by author or by file, and what is selected in it.

use std::collections::{BTreeMap, HashSet};

use subagents_core::Time;

use super::host::{Checkout, File};
use super::hunks::{self, Hunk};
use crate::search::Direction;

/// One author's changes to one file, or everybody's.
pub struct Part {
    pub file: usize,
    /// Also those that cancel out, which are in no hunk.
    pub edits: Vec<usize>,
    pub hunks: Vec<Hunk>,
}

struct Group {
    /// None in the list by file.
    author: Option<usize>,
    parts: Vec<Part>,
}

/// A row: an author, or a file.
#[derive(Clone, Copy, PartialEq)]
pub struct Entry {
    group: usize,
    part: Option<usize>,
}

/// What a row stands for from one update to the next: an author's key, and a path.
pub type Identity = (Option<String>, Option<String>);

#[derive(Default)]
pub struct List {
    pub is_by_file: bool,
    pub is_turn: bool,
    groups: Vec<Group>,
    pub entries: Vec<Entry>,
    pub selected: usize,
    pub scroll: usize,
    /// The keys of the authors whose files are hidden.
    folded: HashSet<String>,
}

impl Entry {
    pub fn is_file(self) -> bool {
        self.part.is_some()
    }
}

impl List {
    /// Lists the checkout anew. The selection goes to `wanted`, or else as near to it as it can.
    pub fn rebuild(&mut self, checkout: &Checkout, wanted: Option<&Identity>) {
        let since = if self.is_turn { checkout.turn_started } else { None };
        self.groups = groups(checkout, self.is_by_file, since.unwrap_or(Time(i64::MIN)));
        self.list_entries(checkout);

        let Some((author, path)) = wanted else { return };
        let identities: Vec<_> =
            self.entries.iter().map(|entry| self.identity(checkout, *entry)).collect();
        let same = identities.iter().position(|other| (&other.0, &other.1) == (author, path));
        // The list by file has no authors.
        let same_file = identities.iter().position(|other| {
            path.is_some() && other.1 == *path && other.0.is_some() != author.is_some()
        });
        let same_author =
            identities.iter().position(|other| author.is_some() && other.0 == *author);
        self.select(same.or(same_file).or(same_author).unwrap_or(self.selected));
    }

    fn list_entries(&mut self, checkout: &Checkout) {
        self.entries.clear();
        for (group, Group { author, parts }) in self.groups.iter().enumerate() {
            self.entries.extend(author.map(|_| Entry { group, part: None }));
            if author.is_none_or(|author| !self.folded.contains(&checkout.authors[author].key)) {
                self.entries.extend((0..parts.len()).map(|part| Entry { group, part: Some(part) }));
            }
        }
        self.select(self.selected);
    }

    pub fn select(&mut self, index: usize) {
        self.selected = index.min(self.entries.len().saturating_sub(1));
    }

    pub fn selection(&self) -> Option<Entry> {
        self.entries.get(self.selected).copied()
    }

    /// The nearest entry after the selection, or before it, that is a file or that is an author.
    pub fn neighbour(&self, is_file: bool, direction: Direction) -> Option<usize> {
        let is_wanted = |index: &usize| self.entries[*index].is_file() == is_file;
        if direction == Direction::Forwards {
            (self.selected + 1..self.entries.len()).find(is_wanted)
        } else {
            (0..self.selected).rfind(is_wanted)
        }
    }

    pub fn author(&self, entry: Entry) -> Option<usize> {
        self.groups[entry.group].author
    }

    pub fn parts(&self, entry: Entry) -> &[Part] {
        let parts = &self.groups[entry.group].parts;
        entry.part.map_or(parts, |part| &parts[part..=part])
    }

    /// The parts of the entry's author, in all files.
    pub fn authors_parts(&self, entry: Entry) -> &[Part] {
        &self.groups[entry.group].parts
    }

    pub fn all_parts(&self) -> impl Iterator<Item = &Part> {
        self.groups.iter().flat_map(|group| &group.parts)
    }

    pub fn identity(&self, checkout: &Checkout, entry: Entry) -> Identity {
        let author = self.author(entry).map(|author| checkout.authors[author].key.clone());
        let path = entry.part.map(|_| checkout.files[self.parts(entry)[0].file].path.clone());
        (author, path)
    }

    pub fn is_folded(&self, key: &str) -> bool {
        self.folded.contains(key)
    }

    /// Hides the files of the selected author, or shows them.
    pub fn toggle_fold(&mut self, checkout: &Checkout) {
        let Some(author) = self.selection().and_then(|entry| self.author(entry)) else { return };
        let key = &checkout.authors[author].key;
        if !self.folded.remove(key) {
            self.folded.insert(key.clone());
        }
        self.list_entries(checkout);
    }
}

fn groups(checkout: &Checkout, is_by_file: bool, since: Time) -> Vec<Group> {
    let mut parts: BTreeMap<Option<usize>, Vec<Part>> = BTreeMap::new();
    for (index, author) in checkout.authors.iter().enumerate() {
        // What is undone or thrown away has no lines, and must still be in reach.
        if !is_by_file && (author.undone_at >= Some(since) || author.can_restore) {
            parts.insert(Some(index), Vec::new());
        }
    }
    for (index, file) in checkout.files.iter().enumerate() {
        for (author, edits) in edits_by_group(file, is_by_file, since) {
            let hunks = hunks::of(file, &edits);
            if !hunks.is_empty() {
                parts.entry(author).or_default().push(Part { file: index, edits, hunks });
            }
        }
    }
    parts.into_iter().map(|(author, parts)| Group { author, parts }).collect()
}

fn edits_by_group(
    file: &File,
    is_by_file: bool,
    since: Time,
) -> BTreeMap<Option<usize>, Vec<usize>> {
    let mut edits: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, edit) in file.edits.iter().enumerate().filter(|(_, edit)| edit.at >= since) {
        edits.entry((!is_by_file).then_some(edit.author)).or_default().push(index);
    }
    edits
}
