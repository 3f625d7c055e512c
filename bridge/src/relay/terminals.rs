//! The session's terminals: where each stands, and which checkout its own process is in.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use subagents_core::wire::Terminal;

use super::Signal;
use crate::system::{FileWatcher, git};

pub struct Terminals {
    pub all: HashMap<u32, Terminal>,
    watcher: FileWatcher,
}

impl Terminals {
    pub fn new(signals: Sender<Signal>) -> Self {
        let watcher = FileWatcher::new(move |_| _ = signals.send(Signal::BranchChanged));
        Self { all: HashMap::new(), watcher }
    }

    /// A terminal that is reported without a folder keeps the folder that it had.
    pub fn set(&mut self, terminals: Vec<Terminal>) {
        let mut before = std::mem::take(&mut self.all);
        for terminal in terminals {
            let cwd = terminal.cwd.or_else(|| before.remove(&terminal.pane)?.cwd);
            self.all.insert(terminal.pane, Terminal { cwd, ..terminal });
        }
    }

    /// Each pane's checkout as a line of text. From here on, a change of branch is signalled.
    pub fn checkouts(&mut self, separator: &str) -> BTreeMap<u32, String> {
        let mut by_folder = HashMap::new();
        let mut lines = BTreeMap::new();
        for terminal in self.all.values() {
            let Some(cwd) = &terminal.cwd else { continue };
            let checkout = by_folder.entry(cwd).or_insert_with(|| git::checkout(Path::new(cwd)));
            let line = checkout.as_ref().map(|checkout| checkout.line(separator));
            lines.insert(terminal.pane, line.unwrap_or_default());
        }

        let heads = by_folder.into_values().flatten().filter_map(|checkout| checkout.head);
        self.watcher.watch(heads.map(PathBuf::from));
        lines
    }
}
