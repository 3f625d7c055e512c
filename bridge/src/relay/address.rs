//! Where a session's relay listens, and how to ask it something.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::event::Process;
use subagents_core::registry::Registry;
use subagents_core::wire::{Reply, Request};

use crate::process::{self, Info};

const REPLY_WITHIN: Duration = Duration::from_secs(10);

/// Beside Zellij's own sockets, so that it shares their privacy and their lifetime.
#[derive(Debug, Clone)]
pub struct Address {
    pub server: Process,
    /// The socket that the server began with. Its name is the session's first.
    pub zellij_socket: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub key: Option<String>,
    pub request: Request,
}

impl Address {
    pub fn of(server: &Info) -> Option<Self> {
        Some(Self { server: server.identity(), zellij_socket: server.zellij_socket()?.into() })
    }

    pub fn of_process(server: Process) -> Option<Self> {
        Self::of(&Info::of(server.pid)?).filter(|address| address.server == server)
    }

    /// The session that this process descends from.
    pub fn above() -> Option<Self> {
        process::ancestors().find_map(|info| Self::of(&info))
    }

    /// Each running session that has had a relay, with its name.
    pub fn all(registry: &Registry) -> Vec<(String, Self)> {
        let live = registry.sessions().filter(|s| s.node.is_none() && s.ended_at.is_none());
        live.filter_map(|s| Some((s.name()?.to_owned(), Self::of_process(s.server)?))).collect()
    }

    pub fn file(&self, extension: &str) -> PathBuf {
        let base = self.zellij_socket.ancestors().nth(2).unwrap_or(Path::new("/"));
        base.join("subagents").join(self.server.pid.to_string()).with_extension(extension)
    }

    /// Sends a request, and returns the connection for reading replies.
    pub fn send(&self, request: Request, key: Option<String>) -> io::Result<BufReader<UnixStream>> {
        let stream = UnixStream::connect(self.file("sock"))?;
        write_line(&stream, &Envelope { key, request })?;
        Ok(BufReader::new(stream))
    }

    /// The reply as the relay wrote it.
    pub fn ask_raw(&self, request: Request, key: Option<String>) -> io::Result<String> {
        let mut replies = self.send(request, key)?;
        replies.get_ref().set_read_timeout(Some(REPLY_WITHIN))?;
        let mut line = String::new();
        replies.read_line(&mut line)?;
        if line.ends_with('\n') { Ok(line) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    pub fn ask(&self, request: Request, key: Option<String>) -> io::Result<Reply> {
        Ok(serde_json::from_str(&self.ask_raw(request, key)?)?)
    }
}

pub fn write_line(mut stream: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.write_all(&line)
}
