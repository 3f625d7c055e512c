//! All that an adapter may know besides its input and the harness's own files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use subagents_core::{Agent, Time};

#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub clock: fn() -> Time,
    pub variable: fn(&str) -> Option<OsString>,
    pub home: &'a Path,
    pub config_home: &'a Path,
    /// Gives a conversation's agents in this pane, with the children that outlived a cleared
    /// conversation there. Only a hook has this. It reads the journal, which is too slow for the
    /// hooks of every tool call.
    pub known_agents: &'a dyn Fn(&str) -> Vec<Agent>,
    /// Gives the command line of the harness that runs this hook.
    pub arguments: &'a dyn Fn() -> Vec<String>,
    pub notes: &'a dyn Notes,
}

/// What one hook leaves for a later one, where a payload lacks what an earlier payload had.
pub trait Notes {
    fn leave(&self, key: &[&str], text: &str);
    fn read(&self, key: &[&str]) -> Option<String>;
    /// Of all the hooks that claim a key, even at the same time, only one gets true.
    fn claim(&self, key: &[&str]) -> bool;
    /// Deletes the notes of conversations that are long over.
    fn remove_old(&self);
    /// Whether a note may hold what an agent or a person wrote.
    fn may_hold_content(&self) -> bool;
}

/// Notes that keep nothing. Every reader but a hook uses these.
struct NoNotes;

impl Notes for NoNotes {
    fn leave(&self, _: &[&str], _: &str) {}

    fn read(&self, _: &[&str]) -> Option<String> {
        None
    }

    fn claim(&self, _: &[&str]) -> bool {
        false
    }

    fn remove_old(&self) {}

    fn may_hold_content(&self) -> bool {
        false
    }
}

impl Environment<'_> {
    /// No files, no variables, no other agents, and a stopped clock.
    pub fn empty() -> Self {
        Self {
            clock: || Time(1),
            variable: |_| None,
            home: Path::new("/dev/null"),
            config_home: Path::new("/dev/null"),
            known_agents: &|_| Vec::new(),
            arguments: &Vec::new,
            notes: &NoNotes,
        }
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }

    /// A key for a request that its harness gives no id.
    pub fn unique_key(&self) -> String {
        format!("{}-{}", self.now().0, std::process::id())
    }

    /// The path in a variable. An empty variable counts as unset.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        (self.variable)(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }
}
