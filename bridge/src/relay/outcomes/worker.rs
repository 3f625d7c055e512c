//! The thread that counts. It sleeps until a turn ends, or a file that a count rests on changes.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::turn::{Statuses, Turn};
use super::{Outcomes, TurnId};
use crate::relay::{REST_PER_WORK, compactor};
use crate::store::HistoryStore;
use crate::system::{FileWatcher, System};

/// A git command writes several files, and they are counted once it is likely to be over.
const SETTLE: Duration = Duration::from_millis(150);
const LONGEST_REST: Duration = Duration::from_secs(5);
/// Changes to any further working files are noticed at the next git command.
const FILES_WATCHED: usize = 512;

pub enum Job {
    /// These turns are over, and no others.
    Follow(Vec<TurnId>),
    Recount,
}

struct Worker {
    system: System,
    /// None for a turn that has yet to be read from the history.
    turns: BTreeMap<TurnId, Option<Turn>>,
    watcher: FileWatcher,
}

pub fn start(system: System, on_count: impl Fn(Outcomes) + Send + 'static) -> Sender<Job> {
    let (jobs, received) = mpsc::channel();
    let recount = jobs.clone();
    let watcher = FileWatcher::new(move |_| _ = recount.send(Job::Recount));
    let worker = Worker { system, turns: BTreeMap::new(), watcher };
    thread::spawn(move || worker.serve(&received, on_count));
    jobs
}

impl Worker {
    fn serve(mut self, jobs: &Receiver<Job>, on_count: impl Fn(Outcomes)) {
        let mut rest_until = Instant::now();
        while let Ok(first) = jobs.recv() {
            thread::sleep(rest_until.saturating_duration_since(Instant::now()).max(SETTLE));
            for job in std::iter::once(first).chain(jobs.try_iter()) {
                if let Job::Follow(ids) = job {
                    let mut known = std::mem::take(&mut self.turns);
                    self.turns.extend(ids.into_iter().map(|id| (id, known.remove(&id).flatten())));
                }
            }
            self.read_new_turns();

            let began = Instant::now();
            on_count(self.count());
            rest_until = Instant::now() + (began.elapsed() * REST_PER_WORK).min(LONGEST_REST);
            self.watch();
        }
    }

    /// The registry has forgotten the children that ended early in a long turn, and the history
    /// has not.
    fn read_new_turns(&mut self) {
        if self.turns.values().all(Option::is_some) {
            return;
        }
        compactor::compact();
        let Some(stored) = HistoryStore::existing(self.system) else { return };
        for (id, turn) in self.turns.iter_mut().filter(|(_, turn)| turn.is_none()) {
            *turn = Turn::read(&stored.history, id.main).ok();
        }
    }

    fn count(&self) -> Outcomes {
        if self.turns.is_empty() {
            return Outcomes::new();
        }
        let Some(stored) = HistoryStore::existing(self.system) else { return Outcomes::new() };
        let mut statuses = Statuses::new();
        let mut outcome =
            |turn: &Option<Turn>| turn.as_ref()?.outcome(&stored.history, &mut statuses);
        self.turns.iter().filter_map(|(id, turn)| Some((*id, outcome(turn)?))).collect()
    }

    fn watch(&mut self) {
        let turns = || self.turns.values().flatten();
        let working_files = turns().flat_map(Turn::working_files).take(FILES_WATCHED);
        self.watcher.watch(turns().flat_map(Turn::git_files).chain(working_files));
    }
}
