//! Reads the files that were written, once it is time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::event::Unwatched;
use subagents_core::limits;

use super::Recorder;
use super::checkout::fingerprint_of;
use super::versions::Reading;
use crate::changes::disk::{self, Stamp};

/// So many bytes are read before they are recorded, which bounds the recorder's memory.
const BYTES_AT_ONCE: usize = 4 << 20;
/// A file that keeps changing is then taken as it was read.
const MOST_OVERTAKEN: u32 = 3;

impl Recorder {
    pub(super) fn read_changed_files(&mut self) -> Result<()> {
        let mut paths = self.without_ignored(self.traces.ready(self.awaited()));
        while !paths.is_empty() {
            let mut sightings = Vec::new();
            let mut bytes = 0;
            while bytes < BYTES_AT_ONCE
                && let Some(path) = paths.pop()
            {
                let sighting = disk::read(&path);
                bytes += sighting.found.bytes().len();
                sightings.push((path, sighting));
            }

            // A file that was written meanwhile may have been read with that write or without it.
            let reached = self.feed.reached();
            self.take_items()?;
            let mut readings = Vec::new();
            for (path, sighting) in sightings {
                let Some(trace) = self.traces.0.get_mut(&path) else { continue };
                let is_overtaken = trace.last > reached || Stamp::at(&path) != sighting.stamp;
                if is_overtaken && trace.overtaken < MOST_OVERTAKEN {
                    trace.overtaken += 1;
                    continue;
                }
                let Some(mut trace) = self.traces.0.remove(&path) else { continue };
                if is_overtaken {
                    trace.writes = None;
                    let again = self.traces.of(&path, self.feed.reached());
                    again.writes = None;
                    again.calls.extend(self.calls.running().map(|call| call.id));
                }
                readings.push(Reading { path, sighting, trace });
            }
            self.record(readings)?;
        }
        if self.syncs.first().is_some_and(|(number, _)| self.has_read_up_to(*number)) {
            self.undoing.clear();
        }
        Ok(())
    }

    /// Drops the traces of ignored and temporary files, unless a call names the very file.
    fn without_ignored(&mut self, paths: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut wanted = Vec::new();
        let mut by_root: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
        for path in paths {
            let is_named = self.store.known.contains_key(&path)
                && self.calls.unsettled().any(|call| call.names_exactly(&path));
            let is_listed = self.traces.0[&path].is_initial || self.undoing.contains_key(&path);
            let is_temporary = self.traces.0[&path].came_and_went()
                && !self.calls.unsettled().any(|call| call.names(&path));
            match self.checkouts.holding(&path) {
                _ if is_named || is_listed => wanted.push(path),
                _ if is_temporary => _ = self.traces.0.remove(&path),
                Some(checkout) => by_root.entry(checkout.root.clone()).or_default().push(path),
                None => _ = self.traces.0.remove(&path),
            }
        }

        for (root, paths) in by_root {
            let Some(checkout) = self.checkouts.0.get_mut(&root) else { continue };
            let is_unasked = |path: &&Path| !checkout.unignored.contains(&fingerprint_of(path));
            let unasked: Vec<_> = paths.iter().map(PathBuf::as_path).filter(is_unasked).collect();
            match checkout.ignored(&unasked) {
                Ok(ignored) if paths.len() - ignored.len() <= limits::CHANGED_FILES => {
                    let unignored = unasked.iter().filter(|path| !ignored.contains(**path));
                    checkout.unignored.extend(unignored.map(|path| fingerprint_of(path)));
                    for path in &ignored {
                        self.traces.0.remove(path);
                        self.store.known.remove(path);
                    }
                    wanted.extend(paths.into_iter().filter(|path| !ignored.contains(path)));
                }
                Ok(_) => self.give_up(&root, Unwatched::TooManyChanges),
                Err(why) => self.give_up(&root, why),
            }
        }
        // The two names of a renamed file must be read at once, and mostly end alike.
        wanted.sort_by(|one, other| (one.file_name(), one).cmp(&(other.file_name(), other)));
        wanted
    }
}
