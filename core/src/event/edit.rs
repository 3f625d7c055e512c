//! What an agent did to files. The texts themselves are in the history, by their hashes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{AgentId, is_default, limits, text};

/// The files that one tool call changed, which may be none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Edited {
    /// Our own id for the edit, since some harnesses give two calls one id.
    pub id: String,
    pub call: String,
    /// The repository in which the agent worked, or else its working folder.
    pub root: String,
    pub files: Vec<FileEdit>,
    /// The files that changed while the call ran. Anybody may have changed them.
    #[serde(rename = "maybe", skip_serializing_if = "is_default")]
    pub unattributed: Vec<FileEdit>,
    /// The call may have changed other files too.
    #[serde(skip_serializing_if = "is_default")]
    pub partial: bool,
    /// Why its checkout was not watched throughout the call.
    #[serde(skip_serializing_if = "is_default")]
    pub unwatched: Option<Unwatched>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unwatched {
    /// The recorder started long after the call.
    Late,
    HomeFolder,
    /// A folder outside git has more than `limits::FILES_OUTSIDE_GIT` files.
    TooManyFiles,
    TooManyFolders,
    TooManyChanges,
    NoWatches,
    GitFailed,
}

/// A person took edits out of the working files, or put them back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Undone {
    pub by: String,
    #[serde(rename = "redo", skip_serializing_if = "is_default")]
    pub is_redo: bool,
    /// What was put back had been discarded, and not undone. `is_redo` is set too.
    #[serde(rename = "restore", skip_serializing_if = "is_default")]
    pub is_restore: bool,
    /// By path, the ids of those edits. `STEP#N` is one hunk of an edit.
    pub edits: BTreeMap<String, Vec<String>>,
    /// What that did to the files.
    pub files: Vec<FileEdit>,
}

/// Another agent threw away some of this agent's uncommitted work, or that work is back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Discarded {
    pub paths: Vec<String>,
    /// None if it is not sure which agent it was.
    #[serde(skip_serializing_if = "is_default")]
    pub by: Option<Discarder>,
    /// The position of the first change that threw any of it away.
    #[serde(skip_serializing_if = "is_default")]
    pub since: i64,
    #[serde(rename = "back", skip_serializing_if = "is_default")]
    pub is_back: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Discarder {
    pub id: AgentId,
    /// Empty if it was not kept.
    pub name: String,
}

impl Discarder {
    /// Its name or else its id, safe to print.
    pub fn label(&self) -> String {
        if self.name.is_empty() { self.id.short() } else { text::label(&self.name) }
    }
}

impl Undone {
    /// Splits the record so that each part fits a line of the journal and of a node's link.
    pub fn into_parts(self) -> Vec<Self> {
        let mut edits = self.edits.into_iter();
        let mut files = self.files.into_iter();
        let mut parts = Vec::new();
        while edits.len() > 0 || files.len() > 0 {
            parts.push(Self {
                by: self.by.clone(),
                is_redo: self.is_redo,
                is_restore: self.is_restore,
                edits: edits.by_ref().take(limits::EDITED_FILES).collect(),
                files: files.by_ref().take(limits::EDITED_FILES).collect(),
            });
        }
        parts
    }

    pub fn join(&mut self, next_part: Self) {
        self.edits.extend(next_part.edits);
        self.files.extend(next_part.files);
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileEdit {
    /// Absolute, with links resolved.
    pub path: String,
    /// The earlier path of a file that was renamed.
    #[serde(skip_serializing_if = "is_default")]
    pub from: Option<String>,
    pub kind: EditKind,
    #[serde(skip_serializing_if = "is_default")]
    pub before: Option<Version>,
    #[serde(skip_serializing_if = "is_default")]
    pub after: Option<Version>,
    #[serde(flatten)]
    pub lines: Lines,
    /// Why the change has no diff. A binary file has none, but its versions may be kept.
    #[serde(skip_serializing_if = "is_default")]
    pub missing: Option<Missing>,
    /// Its place among its machine's changes: the time in nanoseconds, or later if the clock has
    /// stepped back. None for an edit that only a harness told of.
    #[serde(skip_serializing_if = "is_default")]
    pub position: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub untouched: Option<Untouched>,
    /// For an imported edit without versions, the hash of the hunks that its harness stated.
    #[serde(skip_serializing_if = "is_default")]
    pub hunks: Option<String>,
}

/// How many bytes at a file's start and end an edit is known to have left alone. Among like blocks,
/// the texts alone do not show which block is the new one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Untouched {
    pub head: usize,
    pub tail: usize,
}

impl FileEdit {
    pub fn source(&self) -> &str {
        self.from.as_deref().unwrap_or(&self.path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.from.iter().chain([&self.path])
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.before.iter().chain(&self.after)
    }

    /// Whether `before` and `after` are the file's versions. Otherwise they say nothing.
    pub fn has_versions(&self) -> bool {
        self.missing.is_none() || self.versions().next().is_some()
    }

    pub fn drop_texts(&mut self, why: Missing) {
        self.before = None;
        self.after = None;
        self.hunks = None;
        self.missing.get_or_insert(why);
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EditKind {
    #[default]
    Modified,
    Created,
    Deleted,
    Renamed,
}

impl EditKind {
    #[expect(clippy::fn_params_excessive_bools, reason = "the inputs of a truth table")]
    pub fn of(existed: bool, exists: bool, moved: bool) -> Self {
        match (existed, exists) {
            (_, false) => Self::Deleted,
            (false, _) => Self::Created,
            _ if moved => Self::Renamed,
            _ => Self::Modified,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Modified => "modified",
            Self::Created => "created",
            Self::Deleted => "deleted",
            Self::Renamed => "renamed",
        }
    }
}

/// A file as it was at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub sha256: String,
    /// The file's permission bits.
    pub mode: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    Binary,
    TooLarge,
    NotKept,
    /// Neither the harness nor the file showed what exactly the call did.
    Unseen,
}

/// Counts of lines. A sum that includes an unknown count is unknown.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(default)]
pub struct Lines {
    pub added: Option<u64>,
    pub removed: Option<u64>,
}

impl Lines {
    pub const ZERO: Self = Self { added: Some(0), removed: Some(0) };

    /// `+12 −3`, with `?` for what is not known.
    pub fn text(self, ascii: bool) -> String {
        let [added, removed] = [self.added, self.removed].map(|count| match count {
            Some(count) => count.to_string(),
            None => "?".to_owned(),
        });
        let minus = if ascii { '-' } else { '−' };
        format!("+{added} {minus}{removed}")
    }
}

impl std::iter::Sum for Lines {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::ZERO, |sum, more| Self {
            added: add_if_both_known(sum.added, more.added),
            removed: add_if_both_known(sum.removed, more.removed),
        })
    }
}

fn add_if_both_known(left: Option<u64>, right: Option<u64>) -> Option<u64> {
    Some(left?.saturating_add(right?))
}
