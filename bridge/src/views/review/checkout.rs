//! A checkout as it was read at one time, and as the review takes it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use subagents_core::text;
use subagents_history::History;
use subagents_viewer::review::{self as shown, Checkout, Pick, Staged};

use super::authors;
use crate::changes::review::{Effect, File, Owner, Picked, Share, Status};
use crate::changes::turn_start_in;
use crate::system::git;

pub struct Snapshot {
    pub status: Status,
    pub files: Vec<File>,
}

/// Such as `api · fix-login`.
pub fn title(root: &Path) -> String {
    match git::checkout(root) {
        Some(checkout) => checkout.line(" · "),
        None => root.file_name().unwrap_or(root.as_os_str()).to_string_lossy().into_owned(),
    }
}

/// A path as the review lists it.
pub fn name(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned()
}

impl Snapshot {
    pub fn read(history: &History, status: Status) -> Result<Self> {
        Ok(Self { files: status.files(history)?, status })
    }

    /// Whether the files are still as they were read. Outside git, nothing else tells.
    pub fn is_on_disk(&self) -> bool {
        self.files.iter().all(File::is_on_disk)
    }

    pub fn shown(&self, history: &History) -> Result<Checkout> {
        let root = &self.status.root;
        let (owners, authors): (Vec<_>, _) =
            authors::of(history, root, &self.files)?.into_iter().unzip();
        Ok(Checkout {
            title: title(root),
            files: self.files.iter().map(|file| shown_file(root, file, &owners)).collect(),
            authors,
            is_in_git: self.status.differences.is_some(),
            turn_started: turn_start_in(history, root)?,
            question: None,
        })
    }

    pub fn file(&self, path: &str) -> Option<&File> {
        self.files.iter().find(|file| name(&self.status.root, &file.path) == path)
    }

    /// Fails if a file, or who changed it, is no longer as the person was shown.
    pub fn find(&self, picks: &[Pick]) -> Result<Vec<(&File, Picked)>> {
        let mut found = Vec::new();
        for Pick { path, stamp, edits } in picks {
            let changed = || format!("nothing was done: {} has changed", text::label(path));
            let file = self.file(path).filter(|file| file.stamp == *stamp).with_context(changed)?;
            let picked = file.pick(|edit| edits.contains(&edit.key));
            ensure!(picked.len() == edits.len(), changed());
            found.push((file, picked));
        }
        Ok(found)
    }
}

fn shown_file(root: &Path, file: &File, owners: &[Owner]) -> shown::File {
    let edits = file.edits.iter().zip(file.staged_shares()).map(|(edit, share)| shown::Edit {
        key: edit.key.clone(),
        author: owners.iter().position(|owner| *owner == edit.owner).unwrap_or_default(),
        at: edit.at,
        staged: match share {
            Share::None => Staged::None,
            Share::Some => Staged::Some,
            Share::All => Staged::All,
        },
        effect: shown_effect(root, file, edit.effect),
    });
    let lines = file.lines.iter().map(|line| shown::Line {
        text: String::from_utf8_lossy(&line.text).into_owned(),
        added_by: line.added_by,
        removed_by: line.removed_by,
        is_in_index: line.is_in_index,
    });
    shown::File {
        path: name(root, &file.path),
        kind: file.kind,
        stamp: file.stamp.clone(),
        edits: edits.collect(),
        lines: lines.collect(),
    }
}

fn shown_effect(root: &Path, file: &File, effect: Effect) -> shown::Effect {
    shown::Effect::Other(match effect {
        Effect::Lines => return shown::Effect::Lines,
        Effect::Existence => return shown::Effect::Existence,
        Effect::Rename => {
            format!("Renamed from {}", name(root, file.from.as_ref().unwrap_or(&file.path)))
        }
        Effect::Mode => "Its mode changed".to_owned(),
        Effect::Index => return shown::Effect::Index,
        Effect::Whole => format!("No diff: {}", file.no_diff.as_deref().unwrap_or_default()),
    })
}
