//! Sleeps until the journal, a transcript or a branch changes, or a process ends.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use subagents_core::event::Process;
use subagents_core::registry::GroupId;
use subagents_core::{Agent, AgentId, Time};

use super::observe;
use crate::system::{FileWatcher, SharedPath, process};

/// A transcript's last lines can be written after its agent's last hook.
const WATCH_AFTER_END: Duration = Duration::from_secs(10);
const THREAD_STACK_BYTES: usize = 128 << 10;

/// A hash map, because paths are slow to sort.
type AgentsByFile = HashMap<SharedPath, Vec<Follower>>;

struct Follower {
    id: AgentId,
    ended_at: Option<Time>,
}

impl Follower {
    fn is_over(&self, now: Time) -> bool {
        self.ended_at.is_some_and(|at| now.since(at) >= WATCH_AFTER_END)
    }
}

pub struct AgentWatcher {
    journal: PathBuf,
    /// The journal, and any transcript on view. They are kept apart from the agents' files, so
    /// that thousands of those cannot take their watches or hold up their events.
    urgent_files: FileWatcher,
    agent_files: FileWatcher,
    followed: HashMap<GroupId, AgentsByFile>,
    processes: HashSet<Process>,
    news: Arc<News>,
}

/// What has happened gathers here, so that a burst of changes is one wake-up.
struct News {
    changed: Mutex<HashSet<PathBuf>>,
    ended: Mutex<HashSet<Process>>,
    /// Set from a wake-up for a file until the next `take_changed`.
    is_awake: AtomicBool,
    has_timer: AtomicBool,
    wake: Box<dyn Fn() + Send + Sync>,
}

impl News {
    fn wake_once(&self) {
        if !self.is_awake.swap(true, Ordering::SeqCst) {
            (self.wake)();
        }
    }
}

impl AgentWatcher {
    /// `journal` is the file that writers append to.
    pub fn new(journal: PathBuf, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let news = Arc::new(News {
            changed: Mutex::default(),
            ended: Mutex::default(),
            is_awake: AtomicBool::new(false),
            has_timer: AtomicBool::new(false),
            wake: Box::new(wake),
        });

        let shared = news.clone();
        let mut urgent_files = FileWatcher::new(move |_| shared.wake_once());
        urgent_files.watch([journal.clone()]);

        let shared = news.clone();
        let agent_files = FileWatcher::new(move |path| {
            shared.changed.lock().insert(path.to_owned());
            shared.wake_once();
        });

        Self {
            journal,
            urgent_files,
            agent_files,
            followed: HashMap::new(),
            processes: HashSet::new(),
            news,
        }
    }

    /// Follows the files and processes of these agents, in place of the group's earlier ones, or of
    /// `only` some of those.
    pub fn follow<'a>(
        &mut self,
        group: GroupId,
        only: Option<Vec<AgentId>>,
        agents: impl Iterator<Item = &'a Agent>,
        now: Time,
    ) {
        let mut files = self.followed.remove(&group).unwrap_or_default();
        let is_replaced = |id| only.as_ref().is_none_or(|only| only.contains(&id));
        for followers in files.values_mut() {
            followers.retain(|follower| !is_replaced(follower.id) && !follower.is_over(now));
        }

        let mut added = Vec::new();
        for agent in agents {
            let follower = || Follower { id: agent.id, ended_at: agent.ended_at };
            if follower().is_over(now) {
                continue;
            }
            for file in observe::files(agent) {
                let followers = files.entry(file.into()).or_insert_with_key(|file| {
                    added.push(file.clone());
                    // Most files are one agent's.
                    Vec::with_capacity(1)
                });
                followers.push(follower());
            }
            if agent.is_live() && agent.is_local() {
                for process in [agent.process, agent.client, agent.holder()].into_iter().flatten() {
                    self.watch_process(process);
                }
            }
        }

        let unused = files.extract_if(|_, followers| followers.is_empty()).map(|(file, _)| file);
        // Agents of several panes can share a checkout.
        let dropped =
            unused.filter(|file| !self.followed.values().any(|other| other.contains_key(file)));
        self.agent_files.change(added, dropped.collect());
        if !files.is_empty() {
            self.followed.insert(group, files);
        }
    }

    pub fn set_extra(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        self.urgent_files.watch(files.into_iter().chain([self.journal.clone()]));
    }

    /// Wakes once after this long, unless an earlier call's time is still running.
    pub fn wake_after(&self, wait: Duration) {
        if self.news.has_timer.swap(true, Ordering::SeqCst) {
            return;
        }
        let news = self.news.clone();
        let _ = std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(move || {
            std::thread::sleep(wait);
            news.has_timer.store(false, Ordering::SeqCst);
            (news.wake)();
        });
    }

    /// False once the process's end has been seen. The first call begins the wait for that.
    pub fn is_alive(&mut self, process: Process) -> bool {
        self.watch_process(process);
        !self.news.ended.lock().contains(&process)
    }

    fn watch_process(&mut self, process: Process) {
        if process::is_visible(process) && self.processes.insert(process) {
            let news = self.news.clone();
            let _ = std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(move || {
                process::wait_for_end(process);
                news.ended.lock().insert(process);
                (news.wake)();
            });
        }
    }

    pub fn take_ended(&mut self) -> HashSet<Process> {
        let ended = mem::take(&mut *self.news.ended.lock());
        self.processes.retain(|process| !ended.contains(process));
        ended
    }

    /// The agents whose files changed since the last call.
    pub fn take_changed(&mut self) -> BTreeSet<(GroupId, AgentId)> {
        self.news.is_awake.store(false, Ordering::SeqCst);
        let changed = mem::take(&mut *self.news.changed.lock());

        let mut agents = BTreeSet::new();
        for path in &changed {
            for (group, files) in &self.followed {
                for follower in files.get(path.as_path()).into_iter().flatten() {
                    agents.insert((*group, follower.id));
                }
            }
        }
        agents
    }
}
