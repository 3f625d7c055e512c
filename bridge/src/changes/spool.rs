//! Snapshots on their way into the record. An agent waits for its hook, so a hook only copies the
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
use super::snapshot::{self, Base, Snapshot};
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

fn folder(system: System, name: &str) -> PathBuf {
    system.paths.journal().join("edits").join(name)
}

fn name_of(harness: &str, call: &FileCall) -> String {
    let path = call.claims.first().map_or("", |claim| &claim.path);
    format!("{:016x}", fingerprint(&[harness, &call.scope, &call.id, path].map(str::as_bytes)))
}

/// Reads the files that a call is about to write.
pub fn begin(system: System, harness: &str, call: &FileCall) {
    let Some(cwd) = &call.cwd else { return };
    let claims = &call.claims[..call.claims.len().min(limits::EDITED_FILES)];
    let (base, with_texts) =
        (Base { cwd, home: &system.paths.home }, config::keeps_content(system));
    let about = Began { at: system.now(), cwd: cwd.clone() };
    let path = folder(system, "before").join(name_of(harness, call));
    let copied =
        publish(system, &path, |it| snapshot::write(it, (base, claims), with_texts, about));
    copied.unwrap_or_else(|error| complain(system, harness, &error));
}

/// Reads the files that a call wrote. True if that leaves work for `drain`.
pub fn end(system: System, at: Time, from: &Origin, mut call: FileCall) -> Result<bool> {
    let name = name_of(&from.harness, &call);
    // With no folder, its paths may not be this machine's.
    let Some(cwd) = call.cwd.take().or_else(|| Some(read_before(system, &name)?.about.cwd)) else {
        return Ok(false);
    };
    call.partial |= call.claims.len() > limits::EDITED_FILES;
    call.claims.truncate(limits::EDITED_FILES);
    let wanted = (Base { cwd: &cwd, home: &system.paths.home }, &call.claims[..]);
    let about = Ended { at, from: from.clone(), cwd: cwd.clone(), call: &call };
    if config::keeps_content(system) {
        let path = folder(system, "after").join(format!("{:020}-{name}", at.0));
        return publish(system, &path, |it| snapshot::write(it, wanted, true, about))
            .map(|()| true);
    }
    // No text may touch the disk, so the lines are counted here and now.
    let mut bytes = Vec::new();
    snapshot::write(&mut bytes, wanted, true, about)?;
    record(system, None, Snapshot::parse(&bytes)?).map(|()| false)
}

/// `end`, for those who do not wait for the record.
pub fn submit(system: System, at: Time, ended: impl IntoIterator<Item = (Origin, FileCall)>) {
    let mut is_due = false;
    for ((from, call), nth) in ended.into_iter().zip(0..) {
        match end(system, Time(at.0 + nth), &from, call) {
            Ok(is_spooled) => is_due |= is_spooled,
            Err(error) => complain(system, &from.harness, &error),
        }
    }
    if is_due {
        // Should this fail, whoever next reads the history does the work.
        let _ = process::spawn_detached(&["record-edits"]);
    }
}

fn publish(
    system: System,
    path: &Path,
    fill: impl FnOnce(&mut fs::File) -> io::Result<()>,
) -> Result<()> {
    let draft =
        folder(system, "before").join(format!("draft-{}-{}", std::process::id(), system.now().0));
    let write = || {
        fill(&mut files::create_new(&draft)?)?;
        files::with_folder(path, || fs::rename(&draft, path))
    };
    write().inspect_err(|_| _ = fs::remove_file(&draft)).context("cannot copy a file")
}

fn read_before(system: System, name: &str) -> Option<Snapshot<Began>> {
    Snapshot::parse(&fs::read(folder(system, "before").join(name)).ok()?).ok()
}

fn waiting(system: System) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder(system, "after")).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Records every call that has ended, unless another process is at it.
pub fn drain_unless_busy(system: System) -> Result<()> {
    // A call that ends just as the lock is let go has found it taken, hence the second look.
    while !waiting(system).is_empty()
        && let Some(_turn) = files::try_lock(&folder(system, "lock"))?
    {
        record_waiting(&mut HistoryStore::open(system)?, system)?;
    }
    Ok(())
}

/// Records every call that has ended, or waits until that is done.
pub fn drain(system: System, stored: &mut HistoryStore) -> Result<()> {
    files::remove_older(&folder(system, "before"), CALL_ENDS_WITHIN);
    if !waiting(system).is_empty() {
        let turn = files::open_append(&folder(system, "lock"))?;
        turn.lock()?;
        record_waiting(stored, system)?;
    }
    drain_unless_busy(system)
}

/// Deletes the copies that were made for calls which have not ended, as a denied call never does.
pub fn erase_copies(system: System) -> Result<()> {
    let Some(entries) = files::if_present(fs::read_dir(folder(system, "before")))? else {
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
            Err(error) => complain(system, "hook", &error),
        }
        fs::remove_file(path)?;
    }
    Ok(())
}

fn record(system: System, stored: Option<&mut HistoryStore>, after: Snapshot<Ended>) -> Result<()> {
    let name = name_of(&after.about.from.harness, &after.about.call);
    recorder::record(system, stored, read_before(system, &name), after)?;
    let _ = fs::remove_file(folder(system, "before").join(name));
    Ok(())
}

fn complain(system: System, harness: &str, error: &anyhow::Error) {
    problems::count(system, harness, &format!("lost an edit: {error:#}"));
}
