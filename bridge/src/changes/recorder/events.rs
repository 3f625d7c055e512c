//! Takes the file system's events: notes which files were written, and while which calls ran.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::event::Unwatched;
use subagents_core::limits;

use super::Recorder;
use super::calls::CallId;
use super::checkout::Method;
use super::feed::Number;
use super::traces::{Pace, Trace};
use crate::system::tree_watcher::{Happening, TreeEvent};

/// More unread files than this are a flood, even if git may ignore some of them.
const MOST_TRACES: usize = 10 * limits::CHANGED_FILES;
/// After this many changes that no call names, a file is read only when somebody waits.
const CHATTY_AFTER: u32 = 50;

pub struct FolderEvent {
    pub path: PathBuf,
    has_come: bool,
    moment: Moment,
}

/// What was going on at an event.
struct Moment {
    number: Number,
    calls: BTreeSet<CallId>,
    is_git_writing: bool,
}

impl Moment {
    fn add_to(&self, trace: &mut Trace) {
        trace.calls.extend(&self.calls);
        trace.has_event_by_git |= self.is_git_writing;
        trace.has_other_event |= !self.is_git_writing;
    }
}

impl Recorder {
    pub(super) fn take_event(&mut self, number: Number, TreeEvent { path, what }: TreeEvent) {
        if what == Happening::Overflow {
            for root in Vec::from_iter(self.checkouts.0.keys().cloned()) {
                self.give_up(&root, Unwatched::TooManyChanges);
            }
            return;
        }
        if self.note_git_lock(&path, what) {
            return;
        }
        let Some(checkout) =
            self.checkouts.holding(&path).filter(|checkout| checkout.method == Method::Events)
        else {
            return;
        };
        let root = checkout.root.clone();
        let calls = self.calls.running().map(|call| call.id).collect();
        let moment = Moment { number, calls, is_git_writing: checkout.is_git_writing() };

        let changes_rules = path.ends_with(".gitignore") && checkout.repository.is_some();
        if changes_rules || path == root.join(".git") {
            self.checkouts
                .0
                .entry(root.clone())
                .and_modify(|checkout| checkout.needs_reopening = true);
        }
        match what {
            Happening::FolderWent if path == root => self.give_up(&root, Unwatched::TooManyChanges),
            Happening::FolderWent if self.feed.is_watched(&path) => {
                self.feed.unwatch(&path, |_| false);
                self.folder_events.push(FolderEvent { path, has_come: false, moment });
            }
            Happening::FolderWent => {}
            Happening::FolderCame => {
                self.folder_events.push(FolderEvent { path, has_come: true, moment });
            }
            _ => self.note_write(&path, what, &moment),
        }
        if self.traces.0.len() + self.folder_events.len() > MOST_TRACES {
            self.give_up(&root, Unwatched::TooManyChanges);
        }
    }

    /// Git holds the index's lock while it writes working files. A stash has an index of its own for
    /// untracked files. Returns whether the event is in a repository's own folder.
    fn note_git_lock(&mut self, path: &Path, what: Happening) -> bool {
        let mut repositories =
            self.checkouts.0.values_mut().filter_map(|checkout| checkout.repository.as_mut());
        let Some(repository) =
            repositories.find(|repository| path.parent() == Some(&repository.git_dir))
        else {
            return false;
        };
        let name = path.file_name().unwrap_or_default();
        if name == "index.lock" || name.as_encoded_bytes().starts_with(b"index.stash.") {
            match what {
                Happening::Created | Happening::MovedIn => {
                    repository.locks.insert(name.to_owned());
                }
                Happening::Removed => {
                    repository.locks.remove(name);
                    self.traces.hurry_gits();
                }
                _ => {}
            }
        }
        true
    }

    fn note_write(&mut self, path: &Path, what: Happening, moment: &Moment) {
        let is_chatty =
            self.store.known.get(path).is_some_and(|known| known.unnamed_changes > CHATTY_AFTER);
        let trace = self.traces.of(path, moment.number);
        trace.note(moment.number, what);
        moment.add_to(trace);
        trace.pace = if self.calls.running().any(|call| call.names_exactly(path)) {
            Pace::AtOnce
        } else if is_chatty {
            Pace::WhenAwaited
        } else {
            Pace::WhenQuiet
        };
    }

    /// A folder that comes or goes is one event, however many files it has.
    pub(super) fn follow_folders(&mut self) -> Result<()> {
        while let Some(first) = self.folder_events.first() {
            let Some(root) =
                self.checkouts.holding(&first.path).map(|checkout| checkout.root.clone())
            else {
                self.folder_events.remove(0);
                continue;
            };
            let is_here = |event: &mut FolderEvent| {
                self.checkouts.holding(&event.path).is_some_and(|checkout| checkout.root == root)
            };
            let events: Vec<_> = self.folder_events.extract_if(.., is_here).collect();
            if let Err(why) = self.trace_files_of(&root, &events) {
                self.give_up(&root, why);
            }
        }
        Ok(())
    }

    fn trace_files_of(&mut self, root: &Path, events: &[FolderEvent]) -> Result<(), Unwatched> {
        let Some(checkout) = self.checkouts.0.get_mut(root) else { return Ok(()) };
        let paths = |has_come: bool| {
            events.iter().filter(move |event| event.has_come == has_come).map(|event| &event.path)
        };

        let gone: Vec<&Path> = paths(false).map(PathBuf::as_path).collect();
        let was_in_gone = |path: &&PathBuf| gone.iter().any(|folder| path.starts_with(folder));
        let mut files: Vec<_> = self.store.known.keys().filter(was_in_gone).cloned().collect();
        if let Some(repository) = &checkout.repository
            && let Some(base) = &repository.base
        {
            files.extend(
                repository.git.entries(base, &gone).map_err(|_| Unwatched::GitFailed)?.into_keys(),
            );
        }
        // A file that was deleted by itself has had its own event.
        files.retain(|file| !self.traces.0.contains_key(file));

        let come = checkout.own_folders(paths(true).cloned().collect())?;
        files.extend(checkout.watch_below(come, &mut self.feed, MOST_TRACES)?);
        if checkout.method != Method::Events {
            return Err(Unwatched::NoWatches);
        }

        for file in files {
            let trace = self.traces.of(&file, 0);
            trace.lose_count();
            // The two ends of a moved folder must be read together.
            trace.may_be_open =
                gone.is_empty() && self.calls.running().any(|call| call.names_exactly(&file));
            for event in events.iter().filter(|event| file.starts_with(&event.path)) {
                event.moment.add_to(trace);
            }
        }
        Ok(())
    }
}
