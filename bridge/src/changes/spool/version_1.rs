//! A migration. Release 073d005 spooled one snapshot before each edit and one after it, and may have
//! left some behind.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::IgnoredAny;

use super::snapshot::Snapshot;
use super::{count_lost, path_of};
use crate::changes::disk::{Found, Sighting};
use crate::changes::paths::{named_by_tool, real_path, to_text};
use crate::changes::reported::{Copies, EndedCall};
use crate::store::{HistoryStore, Journal};
use crate::system::{System, files};

pub fn drain(system: System, stored: &mut HistoryStore) -> Result<()> {
    if waiting(system).is_empty() {
        return Ok(());
    }
    let lock = files::open_append(&path_of(system, "lock"))?;
    lock.lock()?;
    for path in waiting(system) {
        match Snapshot::parse(&fs::read(&path)?) {
            Ok(after) => record(system, stored, &path, after)?,
            Err(error) => count_lost(system, "hook", &error),
        }
        fs::remove_file(path)?;
    }
    Ok(())
}

fn waiting(system: System) -> Vec<PathBuf> {
    let entries = fs::read_dir(path_of(system, "after")).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn record(
    system: System,
    stored: &mut HistoryStore,
    path: &Path,
    after: Snapshot<EndedCall>,
) -> Result<()> {
    // The name of a snapshot after a call is a time, a dash, and the name of the one before it.
    let before_path =
        path_of(system, "before").join(to_text(path).rsplit('-').next().unwrap_or_default());
    let before =
        fs::read(&before_path).ok().and_then(|bytes| Snapshot::<IgnoredAny>::parse(&bytes).ok());

    let ended = after.about;
    let home = &system.paths.home;
    let by_real_path = |files: Vec<(PathBuf, Sighting)>| -> HashMap<PathBuf, Found> {
        let real =
            |path: &Path| real_path(&named_by_tool(&to_text(path), ended.cwd.as_ref(), home));
        files.into_iter().map(|(path, sighting)| (real(&path), sighting.found)).collect()
    };
    let copies = Copies {
        before: before.map(|before| by_real_path(before.files)).unwrap_or_default(),
        after: by_real_path(after.files),
    };

    let (event, texts) = ended.to_event(home, &copies);
    stored.history.keep_texts(&event, texts.iter().map(Vec::as_slice))?;
    Journal::new(system).append_and_compact(&[event])?;
    let _ = fs::remove_file(before_path);
    Ok(())
}
