//! Which files a shell command says that it writes. Naming a file is not writing it, so whatever is
//! not understood here is left out, and then shows as `maybe`.

mod formatters;
mod programs;
mod scripts;
mod shell;
mod words;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use subagents_core::limits;

/// A longer command is not read.
const LONGEST_COMMAND: usize = 256 << 10;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Effects {
    pub writes: Vec<Write>,
    /// The folders that it goes into.
    pub folders: Vec<PathBuf>,
    /// It runs a git command that changes working files.
    pub moves_git: bool,
    /// The files and folders in which its git commands throw uncommitted work away.
    #[serde(default)]
    pub discards: Vec<PathBuf>,
    /// It leaves a process running.
    pub is_background: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Write {
    /// Absolute, with links resolved. A folder stands for the files below it.
    pub path: PathBuf,
    pub how: How,
    /// It happens whenever the command runs, with no condition before it.
    pub is_sure: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum How {
    /// The command spells out the new text, as `sed` and `echo` do.
    Literal {
        appends: bool,
    },
    /// Some program's output.
    Output {
        appends: bool,
    },
    /// An inline script, which may spell out the new text or compute it.
    Script,
    Format,
    CopyFrom(PathBuf),
    MoveFrom(PathBuf),
    Remove,
    Mode,
}

impl Effects {
    pub fn of(line: &str, cwd: &Path, home: &Path) -> Self {
        if line.len() > LONGEST_COMMAND || !may_have_effects(line) {
            return Self::default();
        }
        let mut effects = shell::read(line, cwd, home);
        if effects.writes.len() > limits::EDITED_FILES {
            effects.writes.clear();
        }
        effects
    }
}

/// Spares most commands the parser, since the agent waits for it.
fn may_have_effects(line: &str) -> bool {
    let line = line.replace("2>&1", "").replace(">/dev/null", "").replace("&&", " ");
    let mut words = line.split(|c: char| c.is_whitespace() || "/;|()\"'".contains(c));
    line.contains(['>', '&']) || words.any(programs::matters)
}

impl Write {
    pub fn covers(&self, path: &Path) -> bool {
        path.starts_with(&self.path)
    }

    /// Whether it opens the file for writing, or puts another file in its place.
    pub fn replaces_text(&self) -> bool {
        !matches!(self.how, How::Remove | How::Mode)
    }
}

#[cfg(test)]
mod tests;
