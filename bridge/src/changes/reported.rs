//! An edit that the recorder did not see happen, worked out from what its call says. That is all
//! there is of an imported call, and of one that was not announced.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use subagents_core::event::{EditKind, Edited, Event, Fact, FileEdit, Missing, Origin};
use subagents_core::{Time, limits, text};
use subagents_harness::edits::{Change, Claim, FileCall, Stage, StatedDiff};

use super::disk::{self, Found};
use super::paths::{named_by_tool, real_path, real_path_of_link, root_of, to_text};

/// The permissions assumed for a file that was never seen on disk.
pub(super) const USUAL_MODE: u32 = 0o644;

#[derive(Deserialize)]
pub struct EndedCall {
    pub at: Time,
    pub from: Origin,
    pub cwd: String,
    pub call: FileCall,
}

/// Whatever was read of a call's files, by their real paths.
#[derive(Default)]
pub struct Copies {
    pub before: HashMap<PathBuf, Found>,
    pub after: HashMap<PathBuf, Found>,
}

/// The files that one call changed, and the texts to keep for them.
#[derive(Default)]
pub struct Edits {
    pub files: Vec<FileEdit>,
    pub texts: Vec<Vec<u8>>,
}

impl EndedCall {
    /// The call's edit, and its texts.
    pub fn to_event(&self, home: &Path, copies: &Copies) -> (Event, Vec<Vec<u8>>) {
        let Self { at, from, cwd, call } = self;
        let cwd = Path::new(cwd);
        let mut edits = Edits::default();
        if call.stage == Stage::Succeeded {
            for claim in with_real_paths(&call.claims, cwd, home) {
                edits.add_claim(&claim, copies);
            }
        }

        let unattributed =
            call.unattributed.iter().take(limits::EDITED_FILES).map(|(path, kind)| FileEdit {
                path: to_text(&real_path(&named_by_tool(path, cwd, home))),
                kind: *kind,
                missing: Some(Missing::Unseen),
                ..FileEdit::default()
            });
        // A patch to several files can fail half way.
        let may_be_half_done = call.stage == Stage::Failed && call.claims.len() > 1;
        let edited = Edited {
            root: to_text(&root_of(cwd)),
            files: edits.files,
            unattributed: unattributed.collect(),
            partial: call.partial || may_be_half_done || call.claims.len() > limits::EDITED_FILES,
            ..Edited::default()
        };
        (event(*at, from, call.agent.as_deref(), &call.id, edited), edits.texts)
    }
}

pub fn event(at: Time, from: &Origin, agent: Option<&str>, call: &str, edited: Edited) -> Event {
    let id = format!("{:x}-{}", at.0, from.id(agent).short());
    let edited = Edited { id, call: text::label(call), ..edited };
    Event::new(at, from.clone(), agent.map(str::to_owned), Fact::Edited(Box::new(edited)))
}

/// As many of the claims as one call may have, each with absolute paths and its links resolved.
pub fn with_real_paths(claims: &[Claim], cwd: &Path, home: &Path) -> Vec<Claim> {
    let mut resolved = Vec::new();
    for claim in claims.iter().take(limits::EDITED_FILES) {
        // Deleting or moving a link leaves the file behind it alone.
        let acts_on_link = claim.moved_to.is_some() || claim.change == Change::Delete;
        let resolve = if acts_on_link { real_path_of_link } else { real_path };
        let real = |path: &String| to_text(&resolve(&named_by_tool(path, cwd, home)));
        let moved_to = claim.moved_to.as_ref().map(real);
        resolved.push(Claim { path: real(&claim.path), moved_to, ..claim.clone() });
    }
    resolved
}

pub fn paths_of(claims: &[Claim]) -> impl Iterator<Item = PathBuf> {
    claims
        .iter()
        .flat_map(|claim| [&claim.path].into_iter().chain(&claim.moved_to))
        .map(PathBuf::from)
}

/// A claim's own change to a file that was `before` and is now `after`.
pub fn resolve(claim: &Claim, before: &Found, after: &Found) -> (Found, Found) {
    let mode = |found: &Found| found.content().map(|content| content.mode);
    let old_mode = mode(before).or(mode(after)).unwrap_or(USUAL_MODE);
    let (old, new) = claim.resolve(before.to_file(), after.to_file());
    (Found::from_file(old, old_mode), Found::from_file(new, mode(after).unwrap_or(old_mode)))
}

impl Edits {
    /// The claim must have real paths.
    pub fn add_claim(&mut self, claim: &Claim, copies: &Copies) {
        let source = Path::new(&claim.path);
        let target = claim.moved_to.as_ref().map_or(source, Path::new);
        let before = |path: &Path| copies.before.get(path).unwrap_or(&Found::UNSEEN);

        // A move deletes the file that was at its target.
        if target != source && ![Found::Absent, Found::UNSEEN].contains(before(target)) {
            self.add(target, target, before(target), &Found::Absent);
        }
        let (old, new) =
            resolve(claim, before(source), copies.after.get(target).unwrap_or(&Found::UNSEEN));
        let is_unseen = self
            .add(source, target, &old, &new)
            .is_some_and(|file| file.missing == Some(Missing::Unseen));
        if is_unseen && let Some(stated) = &claim.stated {
            self.state_last(stated);
        }
    }

    /// Gives the last edit what its harness stated of it.
    fn state_last(&mut self, stated: &StatedDiff) {
        let Some(file) = self.files.last_mut() else { return };
        file.lines = stated.lines;
        if stated.is_new {
            file.kind = EditKind::Created;
        }
        if let Some(hunks) = &stated.hunks {
            file.hunks = Some(subagents_history::sha256(hunks.as_bytes()));
            self.texts.push(hunks.clone().into_bytes());
        }
    }

    /// `source` and `target` differ only for a rename. Gives the edit, unless nothing changed.
    pub fn add(
        &mut self,
        source: &Path,
        target: &Path,
        old: &Found,
        new: &Found,
    ) -> Option<&mut FileEdit> {
        let from = (source != target).then_some(source);
        if from.is_none() && old == new && !matches!(old, Found::Unread(_)) {
            return None;
        }
        self.texts.extend([old.bytes().to_vec(), new.bytes().to_vec()]);
        Some(self.files.push_mut(disk::describe(target, from, old, new)))
    }
}
