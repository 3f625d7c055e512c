//! Notes on their way to the recorder. An agent waits for its hook, so a hook only copies the files
//! that a call names, and leaves a note in a folder. The recorder does the rest.

pub mod calls;
mod lifecycle;
pub mod note;
pub mod snapshot;
mod version_1;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

pub use self::lifecycle::{note_ends, note_work};
use self::note::{Note, Rewrite};
use self::snapshot::Keep;
use super::disk::Stamp;
use crate::config;
use crate::store::{HistoryStore, problems};
use crate::system::{System, clock, files, process};

/// The hidden command that runs the recorder.
const RECORDER: &str = "record-changes";
const DRAFT_PREFIX: &str = "draft-";
/// What no recorder has taken by then is dropped.
const KEPT_FOR: Duration = Duration::from_secs(86_400);
/// After this long a reader goes on, and says which calls are not on record.
const SYNC_PATIENCE: Duration = Duration::from_secs(20);

fn path_of(system: System, name: &str) -> PathBuf {
    system.paths.journal().join("edits").join(name)
}

pub fn notes_folder(system: System) -> PathBuf {
    path_of(system, "notes")
}

/// A note is written under a draft's name, and then renamed.
pub fn is_draft(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()))
}

pub fn draft_of(note: &Path) -> PathBuf {
    note.with_file_name(format!("{DRAFT_PREFIX}{}", note.file_name().unwrap_or_default().display()))
}

/// Leaves a note with copies of these files, and gives its path.
fn write(system: System, note: &Note, copied: &[PathBuf]) -> Result<PathBuf> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let count = COUNT.fetch_add(1, Ordering::Relaxed);
    let path =
        notes_folder(system).join(format!("{}-{}-{count:08}", system.now().0, std::process::id()));
    let keep = if copied.is_empty() || config::keeps_content(system) {
        Keep::Text
    } else {
        Keep::ExistenceOnly
    };

    let draft = draft_of(&path);
    let written = files::create_new(&draft).and_then(|mut file| {
        snapshot::write(&mut file, copied, keep, note)?;
        // Once its time has been read, Linux stamps a file's next change exactly. That orders the
        // note among the files that changed in the same tick.
        file.metadata()?;
        fs::rename(&draft, &path)
    });
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written.context("cannot leave a note for the recorder")?;
    Ok(path)
}

/// Leaves a note, and starts the recorder unless it runs. A failure is counted for `doctor`.
fn post(system: System, harness: &str, note: &Note, copied: &[PathBuf]) {
    if let Err(error) = write(system, note, copied).and_then(|_| start_recorder(system)) {
        count_lost(system, harness, &error);
    }
}

fn start_recorder(system: System) -> Result<()> {
    if !is_recorder_running(system) {
        process::spawn_detached(&[RECORDER]).context("cannot start the recorder")?;
    }
    Ok(())
}

fn is_recorder_running(system: System) -> bool {
    files::is_locked(&path_of(system, "recorder.lock"))
}

/// Whether there is a recorder, or work for one.
fn is_recording(system: System) -> bool {
    is_recorder_running(system) || !waiting(system).is_empty()
}

/// The lock that makes this process the recorder. None if another process is.
pub fn become_recorder(system: System) -> Result<Option<File>> {
    Ok(files::lock_alone(&path_of(system, "recorder.lock"))?)
}

/// The notes in the folder, oldest first by the file system's clock.
pub fn waiting(system: System) -> Vec<PathBuf> {
    let entries = fs::read_dir(notes_folder(system)).into_iter().flatten().flatten();
    let notes = entries.map(|entry| entry.path()).filter(|path| !is_draft(path));
    let mut dated: Vec<_> =
        notes.filter_map(|path| Some((Stamp::at(&path)?.changed_at, path))).collect();
    dated.sort();
    dated.into_iter().map(|(_, path)| path).collect()
}

/// Waits until every change so far is in the journal or the history.
pub fn sync(system: System, stored: &mut HistoryStore) -> Result<()> {
    version_1::drain(system, stored)?;
    for folder in ["notes", "calls", "before"] {
        files::remove_older(&path_of(system, folder), KEPT_FOR);
    }
    if !is_recording(system) {
        return Ok(());
    }
    // On a full disk, what is on record can still be read.
    let Ok(note) = write(system, &Note::Sync, &[]) else { return Ok(()) };
    start_recorder(system)?;
    clock::wait_until(SYNC_PATIENCE, || !note.exists());
    stored.lacks_changes |= note.exists();
    Ok(())
}

/// An undo or a staging on an incomplete record would take only a part of an agent's work.
pub fn require_synced(stored: &HistoryStore) -> Result<()> {
    ensure!(
        !stored.lacks_changes,
        "the latest changes are still being recorded, so nothing was changed. Try again in a moment."
    );
    Ok(())
}

/// Tells a running recorder that these writes will be an undo's, and nobody's edit.
pub fn expect_undo(system: System, files: Vec<Rewrite>) -> Result<()> {
    if is_recording(system) {
        write(system, &Note::Undoing(files), &[])?;
    }
    Ok(())
}

/// Deletes the copies of files that no recorder has taken.
pub fn erase_copies(system: System) -> Result<()> {
    let mut copies = waiting(system);
    if let Some(entries) = files::if_present(fs::read_dir(path_of(system, "before")))? {
        copies.extend(entries.flatten().map(|entry| entry.path()));
    }
    for path in copies {
        files::if_present(fs::remove_file(path))?;
    }
    Ok(())
}

pub fn count_lost(system: System, harness: &str, error: &anyhow::Error) {
    problems::count(system, harness, &format!("lost a change: {error:#}"));
}
