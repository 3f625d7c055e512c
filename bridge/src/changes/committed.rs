//! Files as a repository's last commit has them, in the form that the working files have.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::Time;
use subagents_core::event::Missing;

use super::disk::{self, Content, Found};
use super::lines::{NextVersion, diff};
use crate::system::git::{Conversion, Entry, Git, LineEnds, Objects};

pub struct Commit {
    /// When it was made, to the second.
    pub at: Time,
    entries: HashMap<PathBuf, Entry>,
    /// None until a file is read.
    conversions: Option<HashMap<PathBuf, Conversion>>,
    objects: Objects,
    git: Git,
}

impl Commit {
    /// `HEAD`, which must exist, for the files at these paths.
    pub fn head(git: &Git, paths: &[&Path]) -> Result<Self> {
        let at = Time(git.time_of_head()?.saturating_mul(1_000_000));
        Ok(Self {
            at,
            entries: git.entries("HEAD", paths)?,
            conversions: None,
            objects: git.objects()?,
            git: git.clone(),
        })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.entries.contains_key(path)
    }

    pub fn read(&mut self, path: &Path) -> Result<Found> {
        let Some(entry) = self.entries.get(path) else { return Ok(Found::Absent) };
        let conversions = if let Some(known) = &self.conversions {
            known
        } else {
            let paths = Vec::from_iter(self.entries.keys().map(PathBuf::as_path));
            self.conversions.insert(self.git.conversions(&paths)?)
        };
        let conversion = conversions.get(path).copied().unwrap_or_default();
        let working = (conversion != Conversion::default()).then(|| disk::read(path).found);
        // A filter may have to download what could not be compared anyway.
        let is_filtered = conversion.is_filtered && working.as_ref().is_some_and(is_text);
        let mut found = read_entry(&self.git, &mut self.objects, entry, path, is_filtered)?;
        if let Some(working) = working.filter(is_text)
            && conversion.line_ends != LineEnds::Kept
        {
            match_line_ends(&mut found, working.bytes());
        }
        Ok(found)
    }

    /// When a file was last committed. Where its lines cannot tell which steps are committed, this
    /// does. `first_step` spares asking git if the answer could change nothing.
    pub fn last_change(&self, path: &Path, first_step: Time) -> Result<Time> {
        if !self.has(path) || first_step >= self.at {
            return Ok(Time(0));
        }
        Ok(Time::from_secs(self.git.time_of_last_change(path)?))
    }
}

/// A file that git has stored. If `is_filtered`, it is as git would check it out at `path`.
pub fn read_entry(
    git: &Git,
    objects: &mut Objects,
    entry: &Entry,
    path: &Path,
    is_filtered: bool,
) -> Result<Found> {
    if !entry.is_plain_file() {
        return Ok(Found::UNSEEN);
    }
    let Some(mut bytes) = objects.read(&entry.id)? else {
        return Ok(Found::Unread(Missing::TooLarge));
    };
    if is_filtered {
        bytes = git.checked_out(entry, path)?;
    }
    Ok(Found::File(Content { bytes, mode: entry.mode & 0o777 }))
}

fn is_text(found: &Found) -> bool {
    found.content().is_some_and(|content| !diff::is_binary(&content.bytes))
}

/// Hands a committed file to a weave.
pub fn with_version<T>(file: &Found, take: impl FnOnce(NextVersion) -> T) -> T {
    let version = file.content().map(Content::version);
    let hash = super::chain::hash_of(&version);
    take(NextVersion::new(file.bytes().to_vec(), hash))
}

pub fn has_returns(text: &[u8]) -> bool {
    text.windows(2).any(|pair| pair == b"\r\n")
}

/// Gives each of git's lines the end that it has in the working file, since git ignores that.
pub fn match_line_ends(stored: &mut Found, working: &[u8]) {
    let Found::File(content) = stored else { return };
    if !has_returns(working) && !has_returns(&content.bytes) {
        return;
    }
    let bare = |line: &'_ [u8]| {
        line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).map(<[u8]>::to_vec)
    };
    let lines = diff::lines(working);
    let with_return = lines.iter().filter(|line| line.ends_with(b"\r\n")).count();
    let usual: &[u8] = if 2 * with_return > lines.len() { b"\r\n" } else { b"\n" };
    let as_working: HashMap<_, _> =
        lines.iter().filter_map(|line| Some((bare(line)?, *line))).collect();

    let mut converted = Vec::new();
    for line in diff::lines(&content.bytes) {
        match bare(line) {
            Some(text) => match as_working.get(&text) {
                Some(same) => converted.extend_from_slice(same),
                None => converted.extend([&text, usual].concat()),
            },
            None => converted.extend_from_slice(line),
        }
    }
    content.bytes = converted;
}
