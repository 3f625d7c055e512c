//! Sleeps until the journal or a harness's record changes, or a process dies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use subagents_core::event::Process;
use subagents_core::id::AgentId;
use subagents_core::registry::GroupId;
use subagents_core::tree::Agent;

use super::Signal;
use crate::wake::Wake;
use crate::{clock, observe, paths, process};

/// A transcript's last lines can be written after its agent's last hook.
const WATCH_AFTER_END: Duration = Duration::from_secs(10);

pub struct Lookout {
    wake: Wake,
    signals: Sender<Signal>,
    /// Changes gather here, so that a storm of them is one signal. None stands for any file.
    changed: Arc<Mutex<BTreeSet<Option<PathBuf>>>>,
    files: BTreeMap<GroupId, BTreeMap<PathBuf, AgentId>>,
    /// Those files' folders, which change far less often.
    folders: BTreeMap<GroupId, BTreeSet<PathBuf>>,
    processes: BTreeSet<Process>,
    rewatch: bool,
}

impl Lookout {
    pub fn new(signals: Sender<Signal>) -> Self {
        let changed: Arc<Mutex<BTreeSet<_>>> = Arc::default();
        let (gathered, bell) = (changed.clone(), signals.clone());
        let wake = Wake::new(move |path| {
            let mut gathered = gathered.lock().unwrap_or_else(PoisonError::into_inner);
            if gathered.is_empty() {
                let _ = bell.send(Signal::Changed);
            }
            gathered.insert(path.map(Path::to_owned));
        });
        Self {
            wake,
            signals,
            changed,
            files: BTreeMap::new(),
            folders: BTreeMap::new(),
            processes: BTreeSet::new(),
            rewatch: true,
        }
    }

    pub fn follow<'a>(&mut self, group: GroupId, agents: impl Iterator<Item = &'a Agent>) {
        let (now, mut files) = (clock::now(), BTreeMap::new());
        for agent in agents.filter(|a| a.ended_at.is_none_or(|at| now.since(at) < WATCH_AFTER_END))
        {
            files.extend(observe::files(agent).into_iter().map(|file| (file, agent.id)));
            if agent.is_live() && observe::is_ours(agent) {
                agent.process.into_iter().chain(agent.client).for_each(|it| self.await_end(it));
            }
        }
        let folders: BTreeSet<_> =
            files.keys().filter_map(|file| file.parent()).map(Path::to_owned).collect();
        self.rewatch |= self.folders.remove(&group).unwrap_or_default() != folders;
        self.folders.extend((!folders.is_empty()).then_some((group, folders)));
        self.files.remove(&group);
        self.files.extend((!files.is_empty()).then_some((group, files)));
    }

    pub fn await_end(&mut self, process: Process) {
        if process::is_visible(process) && self.processes.insert(process) {
            let signals = self.signals.clone();
            let _ = std::thread::Builder::new().stack_size(128 << 10).spawn(move || {
                process::wait_for_end(process);
                let _ = signals.send(Signal::Died(process));
            });
        }
    }

    pub fn ended(&mut self, process: Process) {
        self.processes.remove(&process);
    }

    /// The agents whose records changed since the last call.
    pub fn take_changed(&mut self) -> BTreeSet<(GroupId, AgentId)> {
        let changed =
            std::mem::take(&mut *self.changed.lock().unwrap_or_else(PoisonError::into_inner));
        let (journal, mut agents) = (paths::journal(), BTreeSet::new());
        for path in
            changed.iter().filter(|path| path.as_ref().and_then(|p| p.parent()) != Some(&journal))
        {
            let before = agents.len();
            for (group, files) in &self.files {
                match path {
                    Some(path) => agents.extend(files.get(path).map(|agent| (*group, *agent))),
                    None => agents.extend(files.values().map(|agent| (*group, *agent))),
                }
            }
            // Anything else may be a folder that we were waiting for, or have lost.
            self.rewatch |= path.is_none() || agents.len() == before;
        }
        agents
    }

    pub fn watch(&mut self) {
        if std::mem::take(&mut self.rewatch) {
            let folders: BTreeSet<_> = self.folders.values().flatten().collect();
            self.wake.watch(folders.into_iter().cloned().chain([paths::journal()]));
        }
    }
}
