//! From the snapshots around a call to its edit on record.

use std::path::Path;

use anyhow::Result;
use subagents_core::event::{EditKind, Edited, Event, Fact, FileEdit, Lines, Missing, Version};
use subagents_core::{Time, limits, text};
use subagents_harness::edits::{Change, File, Stage};
use subagents_history::sha256;

use super::snapshot::{Base, Reading, Snapshot};
use super::spool::{Began, Ended};
use super::{diff, real_path, root_of};
use crate::store::{HistoryStore, Journal};
use crate::system::System;

const UNSEEN: Reading = (File::UNSEEN, None);
/// For a file that was never seen on disk.
const USUAL_MODE: u32 = 0o644;

pub fn record(
    system: System,
    mut stored: Option<&mut HistoryStore>,
    before: Option<Snapshot<Began>>,
    after: Snapshot<Ended>,
) -> Result<()> {
    let Ended { cwd, call, .. } = &after.about;
    let base = Base { cwd, home: &system.paths.home };
    let real = |path: &str| real_path(&base.join(path)).to_string_lossy().into_owned();
    let earlier = |path: &str| before.as_ref().and_then(|it| it.get(path)).unwrap_or(UNSEEN);
    let later = |path: &str| after.get(path).unwrap_or(UNSEEN);
    let (mut edits, mut partial) = (Edits::default(), call.partial);
    for claim in &call.claims {
        let (source, mut old) = (real(&claim.path), earlier(&claim.path));
        if call.stage == Stage::Failed {
            // A patch to several files can fail half way.
            partial |= call.claims.len() > 1 && old != later(&claim.path);
            continue;
        }
        if let (Some(stored), Some(before)) = (&mut stored, &before)
            && !matches!(claim.change, Change::Replace(_))
        {
            old.0 = as_last_recorded(stored, &source, before.about.at, old.0)?;
        }
        let named = claim.moved_to.as_ref().unwrap_or(&claim.path);
        let (target, new) = (real(named), later(named));
        if target != source && ![File::Absent, File::UNSEEN].contains(&earlier(named).0) {
            edits.add(&target, &target, earlier(named), (File::Absent, None));
        }
        let own = claim.resolve(old.0, new.0);
        edits.add(&source, &target, (own.0, old.1), (own.1, new.1));
    }
    let event = event(&system.paths.home, &after.about, edits.files, partial);
    if let Some(stored) = stored {
        stored.history.keep_texts(&event, edits.texts.iter().map(Vec::as_slice))?;
    }
    Ok(Journal::new(system).append_and_compact(&[event])?)
}

/// A past call's edit and its texts. Only what the harness noted counts, for the files have moved on.
pub fn as_told(home: &Path, ended: &Ended) -> (Event, Vec<Vec<u8>>) {
    let (base, mut edits) = (Base { cwd: &ended.cwd, home }, Edits::default());
    let real = |path: &str| real_path(&base.join(path)).to_string_lossy().into_owned();
    for claim in ended.call.claims.iter().filter(|_| ended.call.stage == Stage::Succeeded) {
        let (old, new) = claim.resolve(File::UNSEEN, File::UNSEEN);
        let target = real(claim.moved_to.as_ref().unwrap_or(&claim.path));
        edits.add(&real(&claim.path), &target, (old, None), (new, None));
    }
    (event(home, ended, edits.files, ended.call.partial), edits.texts)
}

fn event(home: &Path, ended: &Ended, files: Vec<FileEdit>, partial: bool) -> Event {
    let Ended { at, from, cwd, call } = ended;
    let base = Base { cwd, home };
    let maybe = call.maybe.iter().take(limits::EDITED_FILES).map(|(path, kind)| FileEdit {
        path: real_path(&base.join(path)).to_string_lossy().into_owned(),
        kind: *kind,
        missing: Some(Missing::Unseen),
        ..FileEdit::default()
    });
    let edited = Edited {
        id: format!("{:x}-{}", at.0, from.id(call.agent.as_deref()).short()),
        call: text::label(&call.id),
        root: root_of(Path::new(cwd)).to_string_lossy().into_owned(),
        files,
        maybe: maybe.collect(),
        partial,
    };
    Event::new(*at, from.clone(), call.agent.clone(), Fact::Edited(Box::new(edited)))
}

/// A call can wait long for permission, and what it then overwrites is what others wrote meanwhile.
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
    let first = read.text().map(sha256);
    let hash = |version: &Option<Version>| version.as_ref().map(|it| it.sha256.clone());
    let mut last = first.clone();
    for (_, _, fact) in stored.history.edits_to(None, &[path], since)? {
        for file in fact.files().iter().filter(|it| it.path == path && it.missing.is_none()) {
            if hash(&file.before) == last {
                last = hash(&file.after);
            }
        }
    }
    Ok(match last {
        _ if last == first => read,
        Some(hash) => stored.history.text(&hash)?.map_or(File::UNSEEN, File::Text),
        None => File::Absent,
    })
}

#[derive(Default)]
struct Edits {
    files: Vec<FileEdit>,
    texts: Vec<Vec<u8>>,
}

impl Edits {
    fn add(&mut self, source: &str, path: &str, old: Reading, new: Reading) {
        let missing = [&old.0, &new.0].into_iter().find_map(|file| match file {
            File::Unread(why) => Some(*why),
            _ => None,
        });
        let mode = old.1.or(new.1).unwrap_or(USUAL_MODE);
        let [before, after] = [&old, &new].map(|(file, own)| {
            let text = file.text().filter(|_| missing.is_none())?;
            Some(Version { sha256: sha256(text), mode: own.unwrap_or(mode) })
        });
        if missing.is_none() && source == path && before == after {
            return;
        }
        let [old_text, new_text] = [&old.0, &new.0].map(|file| file.text().unwrap_or_default());
        self.files.push(FileEdit {
            path: path.to_owned(),
            from: (source != path).then(|| source.to_owned()),
            kind: EditKind::of(old.0 != File::Absent, new.0 != File::Absent, source != path),
            lines: match missing {
                None => diff::count(&diff::regions(old_text, new_text)),
                Some(_) => Lines::default(),
            },
            before,
            after,
            missing: missing.map(|why| {
                if new.0 == File::Unread(Missing::Binary) { Missing::Binary } else { why }
            }),
        });
        self.texts.extend([old_text, new_text].map(<[u8]>::to_vec));
    }
}
