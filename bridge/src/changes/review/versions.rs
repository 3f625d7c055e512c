//! A file's committed, staged and working versions, all in the form that the working file has.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::event::Missing;

use crate::changes::committed::{has_returns, match_line_ends, read_entry};
use crate::changes::disk::{self, Found, Stamp};
use crate::changes::lines::diff;
use crate::system::git::{Conversion, Difference, Git, LineEnds, Objects};

pub struct Versions {
    /// Empty outside git.
    pub git: Difference,
    /// Where the index has it, or would. That is the old path until a rename is staged.
    pub index_path: PathBuf,
    pub committed: Found,
    pub staged: Found,
    pub working: Found,
    pub stamp: Option<Stamp>,
    /// Git would store a text as it is, although its line ends are otherwise converted.
    pub keeps_returns: bool,
}

pub struct Reader<'a> {
    git: &'a Git,
    objects: Objects,
    conversions: HashMap<PathBuf, Conversion>,
}

impl Versions {
    pub fn outside_git(path: &Path, first: Found) -> Self {
        let seen = disk::read(path);
        Self {
            git: Difference::default(),
            index_path: path.to_owned(),
            staged: first.clone(),
            committed: first,
            working: seen.found,
            stamp: seen.stamp,
            keeps_returns: false,
        }
    }

    /// Why the versions cannot be compared line by line.
    pub fn missing(&self) -> Option<Missing> {
        [&self.working, &self.committed, &self.staged].into_iter().find_map(missing)
    }
}

fn missing(version: &Found) -> Option<Missing> {
    match version {
        Found::Unread(why) => Some(*why),
        _ => diff::is_binary(version.bytes()).then_some(Missing::Binary),
    }
}

impl<'a> Reader<'a> {
    pub fn new(git: &'a Git, paths: &[&Path]) -> Result<Self> {
        Ok(Self { git, objects: git.objects()?, conversions: git.conversions(paths)? })
    }

    pub fn read(&mut self, path: &Path, index_path: &Path, git: Difference) -> Result<Versions> {
        let stamp = Stamp::at(path);
        let working = disk::read(path).found;
        let conversion = self.conversions.get(path).copied().unwrap_or_default();
        let mut texts = Vec::new();
        for entry in [&git.head, &git.index] {
            texts.push(match entry {
                None => Found::Absent,
                // A filter may have to download what could not be shown anyway.
                Some(_) if missing(&working).is_some() => Found::UNSEEN,
                Some(entry) => {
                    read_entry(self.git, &mut self.objects, entry, path, conversion.is_filtered)?
                }
            });
        }

        let keeps_returns = !conversion.is_filtered
            && conversion.line_ends == LineEnds::Automatic
            && has_returns(texts[1].bytes());
        if conversion.line_ends != LineEnds::Kept && !keeps_returns {
            for text in &mut texts {
                match_line_ends(text, working.bytes());
            }
        }
        let staged = texts.remove(1);
        let committed = texts.remove(0);
        let index_path = index_path.to_owned();
        Ok(Versions { git, index_path, committed, staged, working, stamp, keeps_returns })
    }
}
