//! What set-up would change, worked out in full before anything is written.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use subagents_core::{secrets, text};
use subagents_files::text::decode;
use subagents_files::{Content, NAME, Part};

use super::{Receipts, write};
use crate::system::{System, files};

pub struct Change {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// What `uninstall` is to put back.
    original: Option<Vec<u8>>,
    /// The whole file is ours, so a person need not review its lines.
    is_ours: bool,
}

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    files::if_present(fs::read(path)).with_context(|| format!("cannot read {}", path.display()))
}

/// Runs an edit on a file's text, and keeps its byte order mark.
fn edited(path: &Path, bytes: &[u8], edit: impl Fn(&str) -> Result<String>) -> Result<Vec<u8>> {
    let result = decode(bytes).and_then(|(mark, text)| Ok([mark, &edit(text)?].concat()));
    result.map(String::into_bytes).map_err(|error| anyhow!("{}: {error:#}", path.display()))
}

impl Plan {
    /// Nothing is planned for any of the parts unless every one of their files is understood.
    pub fn install(parts: Vec<Part>, receipts: &Receipts) -> Result<Self> {
        Self::of(parts, receipts, |part, before| match &part.content {
            Content::Whole(bytes) => Ok(Some(bytes.clone())),
            Content::Entry(edit) => {
                edited(&part.path, before.unwrap_or_default(), |text| edit.add(text)).map(Some)
            }
            Content::Absent => without_us(part, before, receipts),
        })
    }

    pub fn remove(parts: Vec<Part>, receipts: &Receipts) -> Result<Self> {
        Self::of(parts, receipts, |part, before| without_us(part, before, receipts))
    }

    fn of(
        parts: Vec<Part>,
        receipts: &Receipts,
        wanted: impl Fn(&Part, Option<&[u8]>) -> Result<Option<Vec<u8>>>,
    ) -> Result<Self> {
        let mut changes = Vec::new();
        for part in parts {
            let before = read(&part.path)?;
            let after = wanted(&part, before.as_deref())?;
            if after != before {
                let original = without_us(&part, before.as_deref(), receipts)?;
                let is_ours = !matches!(part.content, Content::Entry(_));
                changes.push(Change { path: part.path, before, after, original, is_ours });
            }
        }
        Ok(Self { changes })
    }
}

/// A file with our part taken out, or None if the file is to go. It gets the very bytes from before
/// set-up, unless the user has changed it since.
fn without_us(part: &Part, current: Option<&[u8]>, receipts: &Receipts) -> Result<Option<Vec<u8>>> {
    let Some(current) = current else { return Ok(None) };
    let receipt = receipts.get(&part.path);
    match (&part.content, receipt) {
        (Content::Entry(_), Some(receipt)) if receipt.describes(current) => Ok(receipt.original()),
        (Content::Entry(edit), _) => {
            let left = edited(&part.path, current, |text| edit.remove(text))?;
            let was_made_for_us = match receipt {
                Some(receipt) => receipt.original().is_none(),
                // `start` writes its grant without a receipt.
                None => left != current && left.trim_ascii().is_empty(),
            };
            Ok(if was_made_for_us && has_no_settings(&left) { None } else { Some(left) })
        }
        (Content::Whole(_) | Content::Absent, Some(receipt)) => Ok(receipt.original()),
        (Content::Whole(_) | Content::Absent, None) if looks_ours(&part.path, current) => Ok(None),
        (Content::Whole(_) | Content::Absent, None) => Ok(Some(current.to_vec())),
    }
}

/// Judges a file that has no receipt by its path or its text, and a layout by its text alone.
fn looks_ours(path: &Path, bytes: &[u8]) -> bool {
    let has_our_name = path.to_string_lossy().contains(&format!("/{NAME}"));
    let is_layout = path.extension().is_some_and(|extension| extension == "kdl");
    (has_our_name && !is_layout) || String::from_utf8_lossy(bytes).contains(NAME)
}

fn has_no_settings(file: &[u8]) -> bool {
    file.iter().all(|byte| byte.is_ascii_whitespace() || b"{}".contains(byte))
}

impl Change {
    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "create",
            (_, None) => "remove",
            _ if self.is_ours => "replace",
            _ => "edit",
        }
    }

    /// The changed lines of one of the user's files. Secrets are masked, since the lines around a
    /// change may hold keys.
    pub fn diff(&self) -> String {
        if self.is_ours || self.after.is_none() {
            return String::new();
        }
        let before = String::from_utf8_lossy(self.before.as_deref().unwrap_or_default());
        let after = String::from_utf8_lossy(self.after.as_deref().unwrap_or_default());
        let diff = similar::TextDiff::from_lines(&before, &after);
        let lines = diff.unified_diff().context_radius(1).missing_newline_hint(false).to_string();
        text::printable(&secrets::mask(&lines))
    }

    /// Writes the change. Returns the path of the backup, if there was anything of the user's to
    /// keep.
    pub fn apply(&self, system: System, receipts: &mut Receipts) -> Result<Option<PathBuf>> {
        let path = &self.path;
        ensure!(
            read(path)? == self.before,
            "{} changed after it was read, and was left as it is; run this again",
            path.display()
        );

        let backup = match &self.before {
            Some(before) if self.needs_backup(before, receipts) => {
                Some(write::back_up(system, path, before)?)
            }
            _ => None,
        };

        receipts.note_folders(path);
        let written = match &self.after {
            Some(bytes) => write::replace(path, bytes),
            None => write::remove(path),
        };
        written.with_context(|| format!("cannot write {}", path.display()))?;
        receipts.note(system, path, self.original.as_deref(), self.after.as_deref())?;
        Ok(backup)
    }

    /// No backup is needed of a file that is still as set-up wrote it, if it is wholly ours or is
    /// going back to its original.
    fn needs_backup(&self, before: &[u8], receipts: &Receipts) -> bool {
        let is_as_written =
            receipts.get(&self.path).is_some_and(|receipt| receipt.describes(before));
        let is_restoring = self.after == self.original;
        !(is_as_written && (self.is_ours || is_restoring))
    }
}
