//! What set-up would change, worked out in full before anything is written.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use subagents_core::{secrets, text};
use subagents_harness::settings::{Content, NAME, Part, decode};

use super::{Receipts, write};
use crate::system::{System, files};

pub struct Change {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// What `uninstall` is to put back.
    original: Option<Vec<u8>>,
    /// The file is ours, so a person need not review its lines.
    whole: bool,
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
                let whole = !matches!(part.content, Content::Entry(_));
                changes.push(Change { path: part.path, before, after, original, whole });
            }
        }
        Ok(Self { changes })
    }
}

/// The very bytes from before set-up, unless the user has changed the file since.
fn without_us(part: &Part, now: Option<&[u8]>, receipts: &Receipts) -> Result<Option<Vec<u8>>> {
    let Some(now) = now else { return Ok(None) };
    let receipt = receipts.get(&part.path);
    match (&part.content, receipt) {
        (Content::Entry(_), Some(receipt)) if receipt.describes(now) => Ok(receipt.original()),
        (Content::Entry(edit), _) => {
            let left = edited(&part.path, now, |text| edit.remove(text))?;
            let was_made_for_us = match receipt {
                Some(receipt) => receipt.original().is_none(),
                // `start` writes its grant without a receipt.
                None => left != now && left.trim_ascii().is_empty(),
            };
            Ok(if was_made_for_us && says_nothing(&left) { None } else { Some(left) })
        }
        (Content::Whole(_) | Content::Absent, Some(receipt)) => Ok(receipt.original()),
        (Content::Whole(_) | Content::Absent, None) => {
            let is_ours = part.path.to_string_lossy().contains(&format!("/{NAME}"))
                && part.path.extension().is_none_or(|kind| kind != "kdl")
                || String::from_utf8_lossy(now).contains(NAME);
            Ok((!is_ours).then(|| now.to_vec()))
        }
    }
}

fn says_nothing(settings: &[u8]) -> bool {
    settings.iter().all(|byte| byte.is_ascii_whitespace() || b"{}".contains(byte))
}

impl Change {
    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "create",
            (_, None) => "remove",
            _ if self.whole => "replace",
            _ => "edit",
        }
    }

    /// The changed lines of one of the user's files. Their neighbours may hold keys.
    pub fn diff(&self) -> String {
        if self.whole || self.after.is_none() {
            return String::new();
        }
        let [before, after] = [&self.before, &self.after]
            .map(|bytes| String::from_utf8_lossy(bytes.as_deref().unwrap_or_default()));
        let diff = similar::TextDiff::from_lines(&before, &after);
        let lines = diff.unified_diff().context_radius(1).missing_newline_hint(false).to_string();
        text::printable(&secrets::mask(&lines))
    }

    /// Gives the path of the backup, if there was anything of the user's to keep.
    pub fn apply(&self, system: System, receipts: &mut Receipts) -> Result<Option<PathBuf>> {
        let path = &self.path;
        let (is_same, file) = (read(path)? == self.before, path.display());
        ensure!(is_same, "{file} changed after it was read, and was left as it is; run this again");
        let untouched = |bytes: &&[u8]| {
            (self.whole || self.after == self.original)
                && receipts.get(path).is_some_and(|r| r.describes(bytes))
        };
        let worth_keeping = self.before.as_deref().filter(|bytes| !untouched(bytes));
        let backup = worth_keeping.map(|bytes| write::back_up(system, path, bytes)).transpose()?;
        receipts.note_folders(path);
        let written = match &self.after {
            Some(bytes) => write::replace(path, bytes),
            None => write::remove(path),
        };
        written.with_context(|| format!("cannot write {}", path.display()))?;
        receipts.note(system, path, self.original.as_deref(), self.after.as_deref())?;
        Ok(backup)
    }
}
