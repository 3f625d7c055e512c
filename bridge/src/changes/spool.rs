//! Snapshots on their way into the history. An agent waits for its hook, so a hook only copies the
//! files. Another process compares, hashes and stores them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use subagents_core::event::Origin;
use subagents_core::id::fingerprint;
use subagents_core::{Time, limits};
use subagents_harness::edits::FileCall;

use super::recorder;
use super::snapshot::{self, Base, Keep, Snapshot};
use crate::config;
use crate::store::{HistoryStore, problems};
use crate::system::{System, files, process};

/// A call that has not ended by then was denied or lost.
const CALL_ENDS_WITHIN: Duration = Duration::from_secs(86_400);

#[derive(Serialize, Deserialize)]
pub(super) struct Began {
    pub at: Time,
    cwd: String,
}

#[derive(Serialize, Deserialize)]
pub struct Ended<Call = FileCall> {
    pub at: Time,
    pub from: Origin,
    pub cwd: String,
    pub call: Call,
}

fn spool_path(system: System, name: &str) -> PathBuf {
    system.paths.journal().join("edits").join(name)
}

/// The same at a call's start and at its end, so that the end finds the start's snapshot.
fn snapshot_name(harness: &str, call: &FileCall) -> String {
    let path = call.claims.first().map_or("", |claim| &claim.path);
    format!("{:016x}", fingerprint(&[harness, &call.scope, &call.id, path].map(str::as_bytes)))
}

/// Reads the files that a call is about to write.
pub fn begin(system: System, harness: &str, call: &FileCall) {
    let Some(cwd) = &call.cwd else { return };
    let claims = &call.claims[..call.claims.len().min(limits::EDITED_FILES)];
    let base = Base { cwd, home: &system.paths.home };
    let keep = if config::keeps_content(system) { Keep::Text } else { Keep::ExistenceOnly };
    let about = Began { at: system.now(), cwd: cwd.clone() };

    let path = spool_path(system, "before").join(snapshot_name(harness, call));
    let written =
        write_atomically(system, &path, |file| snapshot::write(file, base, claims, keep, about));
    if let Err(error) = written {
        count_lost_edit(system, harness, &error);
    }
}

/// Reads the files that a call wrote. Returns whether that leaves work for `drain`.
pub fn end(system: System, at: Time, from: &Origin, mut call: FileCall) -> Result<bool> {
    let name = snapshot_name(&from.harness, &call);
    let cwd = call.cwd.take().or_else(|| Some(read_before(system, &name)?.about.cwd));
    // With no working folder, the call's paths may not be this machine's.
    let Some(cwd) = cwd else { return Ok(false) };

    call.partial |= call.claims.len() > limits::EDITED_FILES;
    call.claims.truncate(limits::EDITED_FILES);
    let base = Base { cwd: &cwd, home: &system.paths.home };
    let about = Ended { at, from: from.clone(), cwd: cwd.clone(), call: &call };

    if config::keeps_content(system) {
        let path = spool_path(system, "after").join(format!("{:020}-{name}", at.0));
        write_atomically(system, &path, |file| {
            snapshot::write(file, base, &call.claims, Keep::Text, about)
        })?;
        return Ok(true);
    }

    // No text may touch the disk, so this process counts the lines itself.
    let mut bytes = Vec::new();
    snapshot::write(&mut bytes, base, &call.claims, Keep::Text, about)?;
    record(system, None, Snapshot::parse(&bytes)?)?;
    Ok(false)
}

/// Calls `end` for each call, and starts a process that records the edits in the background.
pub fn submit(system: System, at: Time, ended: impl IntoIterator<Item = (Origin, FileCall)>) {
    let mut needs_drain = false;
    for ((from, call), at) in ended.into_iter().zip(at.and_moments_after()) {
        match end(system, at, &from, call) {
            Ok(is_spooled) => needs_drain |= is_spooled,
            Err(error) => count_lost_edit(system, &from.harness, &error),
        }
    }
    if needs_drain {
        // Should this fail, whoever next reads the history does the work.
        let _ = process::spawn_detached(&["record-edits"]);
    }
}

fn write_atomically(
    system: System,
    path: &Path,
    fill: impl FnOnce(&mut fs::File) -> io::Result<()>,
) -> Result<()> {
    let draft = spool_path(system, "before").join(format!(
        "draft-{}-{}",
        std::process::id(),
        system.now().0
    ));
    let written = files::create_new(&draft)
        .and_then(|mut file| fill(&mut file))
        .and_then(|()| files::with_folder(path, || fs::rename(&draft, path)));
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written.context("cannot copy a file")
}

fn read_before(system: System, name: &str) -> Option<Snapshot<Began>> {
    Snapshot::parse(&fs::read(spool_path(system, "before").join(name)).ok()?).ok()
}

/// The snapshots of the calls that have ended and are not yet recorded, oldest first.
fn waiting(system: System) -> Vec<PathBuf> {
    let entries = fs::read_dir(spool_path(system, "after")).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Records every call that has ended, unless another process is doing so.
pub fn drain_unless_busy(system: System) -> Result<()> {
    // A call that ends just as the lock is let go has found it taken, hence the second look.
    while !waiting(system).is_empty()
        && let Some(_lock) = files::try_lock(&spool_path(system, "lock"))?
    {
        record_waiting(&mut HistoryStore::open(system)?, system)?;
    }
    Ok(())
}

/// Records every call that has ended, or waits until that is done.
pub fn drain(system: System, stored: &mut HistoryStore) -> Result<()> {
    files::remove_older(&spool_path(system, "before"), CALL_ENDS_WITHIN);
    if !waiting(system).is_empty() {
        let lock = files::open_append(&spool_path(system, "lock"))?;
        lock.lock()?;
        record_waiting(stored, system)?;
    }
    drain_unless_busy(system)
}

/// Deletes the copies that were made for calls which have not ended, as a denied call never does.
pub fn erase_copies(system: System) -> Result<()> {
    let Some(entries) = files::if_present(fs::read_dir(spool_path(system, "before")))? else {
        return Ok(());
    };
    for entry in entries {
        let path = entry?.path();
        let bytes = files::if_present(fs::read(&path))?.unwrap_or_default();
        if !snapshot::is_without_copies(&bytes) {
            files::if_present(fs::remove_file(path))?;
        }
    }
    Ok(())
}

fn record_waiting(stored: &mut HistoryStore, system: System) -> Result<()> {
    for path in waiting(system) {
        match Snapshot::parse(&fs::read(&path)?) {
            Ok(after) => record(system, Some(stored), after)?,
            Err(error) => count_lost_edit(system, "hook", &error),
        }
        fs::remove_file(path)?;
    }
    Ok(())
}

fn record(system: System, stored: Option<&mut HistoryStore>, after: Snapshot<Ended>) -> Result<()> {
    let name = snapshot_name(&after.about.from.harness, &after.about.call);
    recorder::record(system, stored, read_before(system, &name), after)?;
    let _ = fs::remove_file(spool_path(system, "before").join(name));
    Ok(())
}

fn count_lost_edit(system: System, harness: &str, error: &anyhow::Error) {
    problems::count(system, harness, &format!("lost an edit: {error:#}"));
}
