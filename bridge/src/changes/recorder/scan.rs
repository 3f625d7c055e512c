//! Opens and closes checkouts, and finds their changes by comparing stamps: once when a watch begins,
//! and at each call where there are no events.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use subagents_core::event::Unwatched;
use subagents_core::limits;
use subagents_history::position_of;

use super::Recorder;
use super::checkout::{Checkout, Method, fingerprint_of};
use super::feed::Feed;
use crate::changes::disk::Stamp;
use crate::changes::paths::real_path;
use crate::changes::renames;

/// A checkout in which nobody has worked for this long gives its watches back.
const UNUSED_FOR: Duration = Duration::from_secs(10 * 60);
const MOST_KNOWN: usize = 20_000;

impl Recorder {
    /// Gives the root of the checkout that holds a folder, and watches it if it can.
    pub(super) fn enter(&mut self, folder: &Path) -> PathBuf {
        let root = self.checkouts.root_for(&real_path(folder), &self.system.paths.home);
        let is_flooded = self.calls.running().any(|call| {
            call.unwatched == Some(Unwatched::TooManyChanges) && call.roots.contains(&root)
        });
        if !is_flooded && !self.checkouts.0.contains_key(&root) {
            self.open(&root);
        }
        if let Some(checkout) = self.checkouts.0.get_mut(&root) {
            checkout.last_used = Instant::now();
        }
        root
    }

    fn open(&mut self, root: &Path) {
        let checkout = Checkout::open(self.system, root, &mut self.feed);
        let method = checkout.method;
        self.checkouts.0.insert(root.to_owned(), checkout);
        if method != Method::Events {
            self.unwatch(root);
        }
    }

    pub(super) fn unwatch(&mut self, root: &Path) {
        let checkouts = &self.checkouts;
        let is_anothers =
            |folder: &Path| checkouts.holding(folder).is_some_and(|inner| inner.root != root);
        self.feed.unwatch(root, is_anothers);
        if let Some(repository) =
            checkouts.0.get(root).and_then(|checkout| checkout.repository.as_ref())
        {
            self.feed.unwatch(&repository.git_dir, |folder| folder != repository.git_dir);
        }
    }

    /// Forgets all of a checkout but the files that calls name.
    fn close(&mut self, root: &Path) {
        self.unwatch(root);
        let is_dropped = |path: &Path| {
            self.checkouts.holding(path).is_some_and(|checkout| checkout.root == root)
                && !self.calls.unsettled().any(|call| call.names_exactly(path))
        };
        self.traces.0.retain(|path, _| !is_dropped(path));
        self.store.known.retain(|path, _| !is_dropped(path));
        self.folder_events.retain(|event| !is_dropped(&event.path));
        for (_, trace) in self.traces.0.iter_mut().filter(|(path, _)| path.starts_with(root)) {
            trace.lose_count();
        }
        self.checkouts.0.remove(root);
    }

    /// Stops following a checkout until the next call there, at the cost of its calls' completeness.
    pub(super) fn give_up(&mut self, root: &Path, why: Unwatched) {
        self.miss(root, why);
        self.close(root);
    }

    pub(super) fn miss(&mut self, root: &Path, why: Unwatched) {
        for call in self.calls.iter_mut().filter(|call| call.roots.iter().any(|own| own == root)) {
            call.miss(why);
        }
    }

    pub(super) fn tidy_checkouts(&mut self) -> Result<()> {
        let is_busy = |root: &PathBuf| self.calls.iter().any(|call| call.roots.contains(root));
        let unused =
            self.checkouts.iter().filter(|checkout| checkout.last_used.elapsed() > UNUSED_FOR);
        let unused: Vec<_> =
            unused.map(|checkout| checkout.root.clone()).filter(|root| !is_busy(root)).collect();
        for root in unused {
            self.close(&root);
        }

        // Temporary files would fill the memory, and a new scan forgets them.
        let knows_too_much = self.store.known.len() > MOST_KNOWN * self.checkouts.0.len().max(1);
        let stale =
            self.checkouts.iter().filter(|checkout| checkout.needs_reopening || knows_too_much);
        let stale: Vec<_> = stale.map(|checkout| checkout.root.clone()).collect();
        for root in stale {
            let quiet_until = position_of(self.system.now());
            self.take_items()?;
            if self.has_read_up_to(self.feed.reached() + 1) {
                self.close(&root);
                self.open(&root);
                if let Some(checkout) = self.checkouts.0.get_mut(&root) {
                    checkout.quiet_until = quiet_until;
                }
            }
        }
        Ok(())
    }

    pub(super) fn scan_where_due(&mut self) -> Result<()> {
        let due = self.checkouts.iter().filter(|checkout| checkout.needs_scan);
        for root in Vec::from_iter(due.map(|checkout| checkout.root.clone())) {
            let Some(checkout) = self.checkouts.0.get_mut(&root) else { continue };
            checkout.needs_scan = false;
            match candidates(checkout, &mut self.feed) {
                Ok(paths) => self.compare(&root, paths)?,
                Err(why) => {
                    checkout.method = Method::None(why);
                    self.miss(&root, why);
                    self.unwatch(&root);
                }
            }
        }
        Ok(())
    }

    /// Leaves a trace for each file that is not as it was last read.
    fn compare(&mut self, root: &Path, mut paths: Vec<PathBuf>) -> Result<()> {
        // The calls that have started meanwhile may have made some of these changes.
        self.take_items()?;
        let Some(checkout) = self.checkouts.0.get_mut(root) else { return Ok(()) };
        let is_initial = !std::mem::replace(&mut checkout.has_been_scanned, true);
        if is_initial {
            let read: HashSet<_> = self.store.known.keys().cloned().collect();
            let is_pending = |path: &Path| read.contains(path) || self.traces.0.contains_key(path);
            let candidates = || match &checkout.repository {
                Some(repository) => repository.git.files().unwrap_or_default(),
                None => paths.clone(),
            };
            renames::follow(self.store.history(), self.system.now(), root, is_pending, candidates)?;
        }

        let known = &self.store.known;
        paths.retain(|path| !known.contains_key(path) && !checkout.is_unread(path));
        let read_before = known.iter().filter(|(path, _)| path.starts_with(root));
        let changed = read_before.filter(|(path, known)| Stamp::at(path) != known.stamp);
        // With events, a file that was read has its own trace.
        if checkout.method == Method::Scans {
            paths.extend(changed.map(|(path, _)| path.clone()));
        }

        let most = if checkout.repository.is_some() {
            limits::CHANGED_FILES
        } else {
            limits::FILES_OUTSIDE_GIT
        };
        if paths.len() > most {
            checkout.unread.extend(paths.iter().map(|path| fingerprint_of(path)));
            let latest =
                paths.iter().filter_map(|path| Stamp::at(path)).map(|stamp| stamp.changed_at).max();
            let quiet_until = checkout.quiet_until;
            let is_hit = |started_at: i64| {
                !is_initial || latest.is_some_and(|at| at >= started_at.max(quiet_until))
            };
            for call in
                self.calls.iter_mut().filter(|call| call.roots.iter().any(|own| own == root))
            {
                if is_hit(call.started_at) {
                    call.miss(Unwatched::TooManyChanges);
                }
            }
            return Ok(());
        }
        for path in paths {
            let trace = self.traces.of(&path, 0);
            trace.lose_count();
            trace.is_initial = is_initial;
        }
        Ok(())
    }
}

/// The files that may differ from git's version of them. Outside git, that is every file.
fn candidates(checkout: &mut Checkout, feed: &mut Feed) -> Result<Vec<PathBuf>, Unwatched> {
    let Some(repository) = &mut checkout.repository else {
        return checkout.watch_below(vec![checkout.root.clone()], feed, limits::FILES_OUTSIDE_GIT);
    };
    let status = repository.git.status().map_err(|_| Unwatched::GitFailed)?;
    let mut paths: Vec<_> = status.entries.into_iter().map(|entry| entry.path).collect();
    if !checkout.has_been_scanned {
        repository.base = status.head;
    } else if let (Some(base), Some(head)) = (&repository.base, &status.head)
        && base != head
    {
        paths.extend(repository.git.changed_between(base, head).map_err(|_| Unwatched::GitFailed)?);
    }
    Ok(paths)
}
