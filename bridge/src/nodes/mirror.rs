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
    /// None for an agent of this machine, or one whose harness leaves no transcript.
    pub fn ask_for(system: System, agent: &Agent) -> Option<Self> {
        let (node, parser) = (agent.origin.node.as_ref()?, store::parser(&agent.origin.harness)?);
        let there = Origin { node: None, ..agent.origin.clone() }.id(agent.source_id.as_deref());
        let path = folder(system).join(format!("{there}.{}.{node}", random::text().ok()?));
        files::create_dir(&folder(system)).ok()?;
        let file = NamedTempFile::new_in(folder(system)).ok()?;
        file.as_file().lock().ok()?;
        let file = file.persist(&path).ok()?;
        Some(Self { path: TempPath::try_from_path(path).ok()?, file, parser })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// None until some of it has come.
    pub fn source(&self) -> Option<Source> {
        (self.file.metadata().ok()?.len() > 0).then(|| Source::file(&*self.path, self.parser))
    }
}

/// The link's end.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wanted {
    pub node: String,
    agent: AgentId,
    path: PathBuf,
}

/// Every mirror in use. One whose viewer was killed is deleted.
pub fn wanted(system: System) -> Vec<Wanted> {
    let read = |entry: fs::DirEntry| {
        let (name, path) = (entry.file_name().into_string().ok()?, entry.path());
        let mut parts = name.splitn(3, '.');
        let (agent, node) = (parts.next()?.parse().ok()?, parts.nth(1)?.to_owned());
        if File::open(&path).ok()?.try_lock().is_ok() {
            let _ = fs::remove_file(path);
            return None;
        }
        Some(Wanted { node, agent, path })
    };
    let mut wanted: Vec<_> =
        fs::read_dir(folder(system)).into_iter().flatten().flatten().filter_map(read).collect();
    wanted.sort();
    wanted
}

impl Wanted {
    /// The agent, and how much of its transcript is here.
    pub fn progress(&self) -> Option<(AgentId, u64)> {
        Some((self.agent, fs::metadata(&self.path).ok()?.len()))
            .filter(|(_, size)| *size < LARGEST_BYTES)
    }

    /// Appends the piece if it is the next one.
    pub fn take(&self, piece: &Piece) -> Result<()> {
        if self.progress() == Some((piece.agent, piece.offset))
            && let Some(file) = files::if_present(OpenOptions::new().write(true).open(&self.path))?
        {
            file.write_all_at(&BASE64_STANDARD.decode(&piece.base64)?, piece.offset)?;
        }
        Ok(())
    }
}
