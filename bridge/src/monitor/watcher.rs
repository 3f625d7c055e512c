//! Sleeps until the journal, a transcript or a branch changes, or a process ends.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use subagents_core::event::Process;
use subagents_core::registry::GroupId;
use subagents_core::{Agent, AgentId, Time};

use super::observe;
use crate::system::{FileWatcher, process};

/// A transcript's last lines can be written after its agent's last hook.
const WATCH_AFTER_END: Duration = Duration::from_secs(10);

pub struct AgentWatcher {
    files: FileWatcher,
    journal: PathBuf,
    news: Arc<News>,
    /// Hashed, since paths are slow to sort, and each start or end redoes a group's.
    followed: BTreeMap<GroupId, HashMap<PathBuf, Vec<AgentId>>>,
    /// The folders to watch, by group. The extra ones have no group.
    folders: BTreeMap<Option<GroupId>, BTreeSet<PathBuf>>,
    processes: BTreeSet<Process>,
    is_outdated: bool,
}

/// What has happened gathers here, so that a burst of changes is one wake-up.
struct News {
    /// None stands for any file.
    changed: Mutex<BTreeSet<Option<PathBuf>>>,
    ended: Mutex<BTreeSet<Process>>,
    wake: Box<dyn Fn() + Send + Sync>,
}

impl AgentWatcher {
    pub fn new(journal: PathBuf, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (changed, ended, followed, folders, processes) = Default::default();
        let news = Arc::new(News { changed, ended, wake: Box::new(wake) });
        let shared = news.clone();
        let files = FileWatcher::new(move |path| {
            let mut changed = shared.changed.lock();
            if changed.is_empty() {
                (shared.wake)();
            }
            changed.insert(path.map(Path::to_owned));
        });
        Self { files, journal, news, followed, folders, processes, is_outdated: true }
    }

    pub fn follow<'a>(
        &mut self,
        group: GroupId,
        agents: impl Iterator<Item = &'a Agent>,
        now: Time,
    ) {
        let mut files = HashMap::<_, Vec<_>>::new();
        for agent in agents.filter(|a| a.ended_at.is_none_or(|at| now.since(at) < WATCH_AFTER_END))
        {
            observe::files(agent).for_each(|file| files.entry(file).or_default().push(agent.id));
            if agent.is_live() && agent.is_local() {
                agent.process.into_iter().chain(agent.client).for_each(|it| _ = self.is_alive(it));
            }
        }
        let folders: HashSet<_> = files.keys().filter_map(|it| it.parent()).collect();
        self.set_folders(Some(group), folders.into_iter().map(Path::to_owned).collect());
        self.followed.remove(&group);
        self.followed.extend((!files.is_empty()).then_some((group, files)));
    }

    pub fn set_extra(&mut self, folders: BTreeSet<PathBuf>) {
        self.set_folders(None, folders);
        self.update();
    }

    fn set_folders(&mut self, group: Option<GroupId>, folders: BTreeSet<PathBuf>) {
        self.is_outdated |= self.folders.remove(&group).unwrap_or_default() != folders;
        self.folders.extend((!folders.is_empty()).then_some((group, folders)));
    }

    /// False once its end has been seen. The first call begins the wait for that.
    pub fn is_alive(&mut self, process: Process) -> bool {
        if process::is_visible(process) && self.processes.insert(process) {
            let news = self.news.clone();
            let _ = std::thread::Builder::new().stack_size(128 << 10).spawn(move || {
                process::wait_for_end(process);
                news.ended.lock().insert(process);
                (news.wake)();
            });
        }
        !self.news.ended.lock().contains(&process)
    }

    pub fn take_ended(&mut self) -> BTreeSet<Process> {
        let ended = mem::take(&mut *self.news.ended.lock());
        self.processes.retain(|process| !ended.contains(process));
        ended
    }

    /// The agents whose files changed since the last call.
    pub fn take_changed(&mut self) -> BTreeSet<(GroupId, AgentId)> {
        let (changed, mut agents) = (mem::take(&mut *self.news.changed.lock()), BTreeSet::new());
        let is_journal = |path: &PathBuf| path.parent() == Some(&self.journal);
        for path in changed.iter().filter(|path| !path.as_ref().is_some_and(is_journal)) {
            let before = agents.len();
            for (group, files) in &self.followed {
                let placed = |agent: &AgentId| (*group, *agent);
                match path {
                    Some(path) => agents.extend(files.get(path).into_iter().flatten().map(placed)),
                    None => agents.extend(files.values().flatten().map(placed)),
                }
            }
            // Anything else may be a folder that we were waiting for, or have lost.
            self.is_outdated |= path.is_none() || agents.len() == before;
        }
        agents
    }

    pub fn update(&mut self) {
        if mem::take(&mut self.is_outdated) {
            self.files.watch(self.folders.values().flatten().chain([&self.journal]).cloned());
        }
    }
}
