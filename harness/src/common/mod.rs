//! What every adapter is built from.

mod adapter;
pub(crate) mod database;
pub mod edits;
pub mod facts;
pub(crate) mod notes;
pub(crate) mod orders;
pub mod past;
pub mod payload;
pub mod settings;
pub(crate) mod snapshots;
pub mod transcripts;
pub mod values;

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use subagents_core::{Agent, Time};

pub use self::adapter::*;

/// All that an adapter may know besides its input and the harness's own files.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub clock: fn() -> Time,
    pub variable: fn(&str) -> Option<OsString>,
    pub home: &'a Path,
    pub config_home: &'a Path,
    /// The state folder. Below `journal` a hook may leave a file for a later hook.
    pub state: &'a Path,
    /// A conversation's agents in this pane, with the children that outlived a cleared one there.
    /// Only a hook is told, and it costs a read of the journal, so a tool's hooks must not ask.
    pub known_agents: &'a dyn Fn(&str) -> Vec<Agent>,
    /// The command line of the harness that runs this hook.
    pub arguments: &'a dyn Fn() -> Vec<String>,
    /// Whether a hook may leave an agent's words in a file for a later one.
    pub keeps_content: &'a dyn Fn() -> bool,
}

impl Environment<'_> {
    /// For tests: no files, no variables and a stopped clock.
    pub fn empty() -> Self {
        let (home, variable) = (Path::new("/dev/null"), |_: &str| None);
        Self {
            clock: || Time(1),
            variable,
            home,
            config_home: home,
            state: home,
            known_agents: &|_| Vec::new(),
            arguments: &Vec::new,
            keeps_content: &|| false,
        }
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }

    /// For a request that its harness gives no id.
    pub fn unique_key(&self) -> String {
        format!("{}-{}", self.now().0, std::process::id())
    }

    /// A path in a variable. An empty one counts as unset.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        (self.variable)(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }
}

/// Opens a path that an agent named. A FIFO or a device there must not block or flood us.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

pub fn remove_older(folder: &Path, age: Duration) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let written = entry.metadata().and_then(|file| file.modified());
        if written.is_ok_and(|written| written.elapsed().is_ok_and(|elapsed| elapsed > age)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub fn parse_rfc3339(text: &str) -> Option<Time> {
    text.parse::<jiff::Timestamp>().ok().map(|stamp| Time(stamp.as_microsecond()))
}

pub fn check_id(id: &str) -> anyhow::Result<()> {
    anyhow::ensure!(!id.is_empty(), "an id cannot be empty");
    let most = subagents_core::limits::ID_CHARS;
    anyhow::ensure!(id.chars().nth(most).is_none(), "an id is longer than {most} characters");
    Ok(())
}
