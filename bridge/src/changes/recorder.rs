//! Turns the snapshots from before and after a tool call into a recorded edit.

use std::path::Path;

use anyhow::Result;
use subagents_core::event::{EditKind, Edited, Event, Fact, FileEdit, Missing, Version};
use subagents_core::{Time, limits, text};
use subagents_harness::edits::{Change, File, Stage};
use subagents_history::sha256;

use super::snapshot::{Base, FileState, Snapshot};
use super::spool::{Began, Ended};
use super::{diff, root_of};
use crate::store::{HistoryStore, Journal};
use crate::system::System;

/// The permissions assumed for a file that was never seen on disk.
const USUAL_MODE: u32 = 0o644;

pub fn record(
    system: System,
    mut stored: Option<&mut HistoryStore>,
    before: Option<Snapshot<Began>>,
    after: Snapshot<Ended>,
) -> Result<()> {
    let Ended { cwd, call, .. } = &after.about;
    let base = Base { cwd, home: &system.paths.home };
    let earlier = |path: &str| before.as_ref().map_or(FileState::UNSEEN, |before| before.get(path));

    let mut edits = Edits::default();
    let mut partial = call.partial;
    for claim in &call.claims {
        let source = base.resolve(&claim.path);
        let mut old = earlier(&claim.path);
        if call.stage == Stage::Failed {
            // A patch to several files can fail half way.
            partial |= call.claims.len() > 1 && old != after.get(&claim.path);
            continue;
        }
        if let Some(stored) = &mut stored
            && let Some(before) = &before
            && !matches!(claim.change, Change::Replace(_))
        {
            old.file = as_last_recorded(stored, &source, before.about.at, old.file)?;
        }

        let destination = claim.moved_to.as_ref().unwrap_or(&claim.path);
        let target = base.resolve(destination);
        if target != source {
            // A move deletes the file that was at its target.
            let overwritten = earlier(destination);
            if overwritten.file != File::Absent && overwritten.file != File::UNSEEN {
                edits.add(&target, &target, overwritten, FileState::without_mode(File::Absent));
            }
        }

        let mut new = after.get(destination);
        (old.file, new.file) = claim.resolve(old.file, new.file);
        edits.add(&source, &target, old, new);
    }

    let event = event(&system.paths.home, &after.about, edits.files, partial);
    if let Some(stored) = stored {
        stored.history.keep_texts(&event, edits.texts.iter().map(Vec::as_slice))?;
    }
    Ok(Journal::new(system).append_and_compact(&[event])?)
}

/// A past call's edit and its texts. Only what the harness noted counts, because the files may
/// have changed since.
pub fn edit_from_transcript(home: &Path, ended: &Ended) -> (Event, Vec<Vec<u8>>) {
    let base = Base { cwd: &ended.cwd, home };
    let mut edits = Edits::default();
    if ended.call.stage == Stage::Succeeded {
        for claim in &ended.call.claims {
            let (old, new) = claim.resolve(File::UNSEEN, File::UNSEEN);
            let source = base.resolve(&claim.path);
            let target = base.resolve(claim.moved_to.as_ref().unwrap_or(&claim.path));
            edits.add(&source, &target, FileState::without_mode(old), FileState::without_mode(new));
        }
    }
    (event(home, ended, edits.files, ended.call.partial), edits.texts)
}

fn event(home: &Path, ended: &Ended, files: Vec<FileEdit>, partial: bool) -> Event {
    let Ended { at, from, cwd, call } = ended;
    let base = Base { cwd, home };
    let unattributed =
        call.unattributed.iter().take(limits::EDITED_FILES).map(|(path, kind)| FileEdit {
            path: base.resolve(path),
            kind: *kind,
            missing: Some(Missing::Unseen),
            ..FileEdit::default()
        });
    let edited = Edited {
        id: format!("{:x}-{}", at.0, from.id(call.agent.as_deref()).short()),
        call: text::label(&call.id),
        root: root_of(Path::new(cwd)).to_string_lossy().into_owned(),
        files,
        unattributed: unattributed.collect(),
        partial,
    };
    Event::new(*at, from.clone(), call.agent.clone(), Fact::Edited(Box::new(edited)))
}

/// The file as it was `read` at `since`, with the edits that have been recorded since then. A call
/// can wait long for permission, and it then overwrites what others wrote meanwhile.
fn as_last_recorded(
    stored: &mut HistoryStore,
    path: &str,
    since: Time,
    read: File,
) -> Result<File> {
    if matches!(read, File::Unread(_)) {
        return Ok(read);
    }
    stored.flush()?;

    let read_hash = read.text().map(sha256);
    let mut last_hash = read_hash.clone();
    for (_, _, fact) in stored.history.edits_to(None, &[path], since)? {
        for file in fact.files() {
            if file.path == path && file.missing.is_none() && hash_of(&file.before) == last_hash {
                last_hash = hash_of(&file.after);
            }
        }
    }

    if last_hash == read_hash {
        return Ok(read);
    }
    let Some(hash) = last_hash else { return Ok(File::Absent) };
    Ok(stored.history.text(&hash)?.map_or(File::UNSEEN, File::Text))
}

fn hash_of(version: &Option<Version>) -> Option<String> {
    version.as_ref().map(|version| version.sha256.clone())
}

/// The files that one call changed, and the texts to keep for them.
#[derive(Default)]
struct Edits {
    files: Vec<FileEdit>,
    texts: Vec<Vec<u8>>,
}

impl Edits {
    /// `source` and `target` differ only for a rename.
    fn add(&mut self, source: &str, target: &str, old: FileState, new: FileState) {
        let is_rename = source != target;
        let old_text = old.file.text().unwrap_or_default();
        let new_text = new.file.text().unwrap_or_default();
        let mut edit = FileEdit {
            path: target.to_owned(),
            from: is_rename.then(|| source.to_owned()),
            kind: EditKind::of(old.file != File::Absent, new.file != File::Absent, is_rename),
            missing: why_unread(&old.file, &new.file),
            ..FileEdit::default()
        };

        if edit.missing.is_none() {
            let known_mode = old.mode.or(new.mode).unwrap_or(USUAL_MODE);
            edit.before = version_of(&old, known_mode);
            edit.after = version_of(&new, known_mode);
            if !is_rename && edit.before == edit.after {
                return;
            }
            edit.lines = diff::count(&diff::regions(old_text, new_text));
        }

        self.files.push(edit);
        self.texts.extend([old_text.to_vec(), new_text.to_vec()]);
    }
}

fn why_unread(old: &File, new: &File) -> Option<Missing> {
    match (old, new) {
        (_, File::Unread(Missing::Binary)) => Some(Missing::Binary),
        (File::Unread(why), _) | (_, File::Unread(why)) => Some(*why),
        _ => None,
    }
}

fn version_of(state: &FileState, default_mode: u32) -> Option<Version> {
    let text = state.file.text()?;
    Some(Version { sha256: sha256(text), mode: state.mode.unwrap_or(default_mode) })
}
