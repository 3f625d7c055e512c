//! The transcript of a node's agent, copied here for as long as someone views it.
//!
//! A viewer makes an empty file and keeps it locked; the link fills it. So the viewer never
//! waits for the network, and no node chooses a path.

use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use subagents_core::event::Origin;
use subagents_core::transcript::LineParser;
use subagents_core::{Agent, AgentId};
use subagents_viewer::Source;
use tempfile::{NamedTempFile, TempPath};

use super::protocol::Piece;
use crate::store;
use crate::system::{System, files, random};

const LARGEST_BYTES: u64 = 1 << 30;

pub fn folder(system: System) -> PathBuf {
    system.paths.control().join("mirrors")
}

/// The viewer's end.
pub struct Mirror {
    path: TempPath,
    file: File,
    parser: LineParser,
}

impl Mirror {
    /// None for an agent of this machine, or an agent whose harness leaves no transcript.
    pub fn ask_for(system: System, agent: &Agent) -> Option<Self> {
        let node = agent.origin.node.as_ref()?;
        let parser = store::parser(&agent.origin.harness)?;
        let id_on_node =
            Origin { node: None, ..Origin::clone(&agent.origin) }.id(agent.source_id.as_deref());
        let path = folder(system).join(format!("{id_on_node}.{}.{node}", random::text().ok()?));

        // The file is locked before it gets its name, or `wanted` would delete it as abandoned.
        files::create_dir(&folder(system)).ok()?;
        let file = NamedTempFile::new_in(folder(system)).ok()?;
        file.as_file().lock().ok()?;
        let file = file.persist(&path).ok()?;
        Some(Self { path: TempPath::try_from_path(path).ok()?, file, parser })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// None until some of the transcript has come.
    pub fn source(&self) -> Option<Source> {
        let has_begun = self.file.metadata().ok()?.len() > 0;
        has_begun.then(|| Source::file(&*self.path, self.parser))
    }
}

/// The link's end.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wanted {
    pub node: String,
    agent: AgentId,
    path: PathBuf,
}

/// Every mirror in use. A mirror whose viewer was killed is deleted.
pub fn wanted(system: System) -> Vec<Wanted> {
    let Ok(entries) = fs::read_dir(folder(system)) else { return Vec::new() };
    let mut wanted = Vec::new();
    for mirror in entries.flatten().filter_map(|entry| Wanted::of(&entry)) {
        let Ok(file) = File::open(&mirror.path) else { continue };
        let is_abandoned = file.try_lock().is_ok();
        drop(file);
        if is_abandoned {
            let _ = fs::remove_file(mirror.path);
        } else {
            wanted.push(mirror);
        }
    }
    wanted.sort();
    wanted
}

impl Wanted {
    /// A mirror's name is `AGENT.RANDOM.NODE`.
    fn of(entry: &fs::DirEntry) -> Option<Self> {
        let name = entry.file_name().into_string().ok()?;
        let (agent, rest) = name.split_once('.')?;
        let (_random, node) = rest.split_once('.')?;
        Some(Self { node: node.to_owned(), agent: agent.parse().ok()?, path: entry.path() })
    }

    /// The agent, and how much of its transcript is here. None if the mirror is gone or full.
    pub fn progress(&self) -> Option<(AgentId, u64)> {
        let size = fs::metadata(&self.path).ok()?.len();
        (size < LARGEST_BYTES).then_some((self.agent, size))
    }

    /// Appends the piece if it is the next piece of this transcript.
    pub fn append(&self, piece: &Piece) -> Result<()> {
        if self.progress() == Some((piece.agent, piece.offset))
            && let Some(file) = files::if_present(OpenOptions::new().write(true).open(&self.path))?
        {
            file.write_all_at(&BASE64_STANDARD.decode(&piece.base64)?, piece.offset)?;
        }
        Ok(())
    }
}
