//! A session's server, found among the running processes.

use std::path::{Path, PathBuf};
use std::process::Command;

use subagents_core::event::Process;
use subagents_core::registry::Registry;
use subagents_core::wire;

use crate::system::process::{self, Info};

#[derive(Debug, Clone)]
pub struct Server {
    pub process: Process,
    /// The server's first socket, which has the session's first name.
    socket: PathBuf,
}

impl Server {
    pub fn of(info: &Info) -> Option<Self> {
        let is_zellij = !info.has_terminal && info.name.contains("zellij");
        if !is_zellij {
            return None;
        }
        let arguments = process::arguments(info.pid);
        let socket = arguments.into_iter().skip_while(|argument| argument != "--server").nth(1)?;
        Some(Self { process: info.identity(), socket: socket.into() })
    }

    pub fn of_process(server: Process) -> Option<Self> {
        Self::of(&Info::of(server.pid)?).filter(|found| found.process == server)
    }

    /// The server that this process descends from.
    pub fn above() -> Option<Self> {
        Self::above_process(std::os::unix::process::parent_id())
    }

    pub fn above_process(pid: u32) -> Option<Self> {
        process::lineage(pid).find_map(|info| Self::of(&info))
    }

    /// Each running session that has had a relay, with its name.
    pub fn all(registry: &Registry) -> Vec<(String, Self)> {
        let mut all = Vec::new();
        for session in registry.live_sessions() {
            if let Some(name) = session.name()
                && let Some(server) = Self::of_process(session.server)
            {
                all.push((name.to_owned(), server));
            }
        }
        all
    }

    pub fn first_name(&self) -> Option<String> {
        Some(self.socket.file_name()?.to_string_lossy().into_owned())
    }

    pub fn has_sibling(&self, session: &str) -> bool {
        !session.contains('/') && self.socket.with_file_name(session).exists()
    }

    /// A file of ours for this session. Beside Zellij's sockets it has their privacy and lifetime.
    pub fn file(&self, extension: &str) -> PathBuf {
        let base = self.socket.ancestors().nth(2).unwrap_or(Path::new("/"));
        base.join("subagents").join(self.process.pid.to_string()).with_extension(extension)
    }

    /// A command that sends each line of its input to the sidebars. It does not end with the session.
    pub fn pipe(&self, session: &str) -> Command {
        // An upgrade may have put another version on the PATH.
        let mut pipe =
            Command::new(process::program(self.process.pid).unwrap_or(super::PROGRAM.into()));
        pipe.args(["pipe", "--name", wire::PIPE]).env("ZELLIJ_SESSION_NAME", session);
        pipe
    }

    /// Whether the server itself started this process: a pane's own command, or a plugin's.
    pub fn started(&self, pid: u32) -> bool {
        Info::of(pid).is_some_and(|info| info.parent == self.process.pid)
    }

    /// Only a plugin's commands stay in the server's process session. Every pane starts a new one,
    /// and no process can go back.
    pub fn started_for_plugin(&self, pid: u32) -> bool {
        let session = process::session_of(pid);
        self.started(pid) && session.is_some() && session == process::session_of(self.process.pid)
    }
}
