//! The open `watch` screens, which a hook asks whether it may hold a request for them.

use std::fs;
use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::AgentId;

use super::client::Hold;
use crate::system::{System, files};

/// A `watch` that is stopped shows nothing, and cannot close its connections.
const LONGEST_SILENCE: Duration = Duration::from_secs(3);

/// A hook may hold its request for as long as `watch` keeps writing to the connection.
#[derive(Serialize, Deserialize)]
pub struct HoldRequest {
    pub agent: AgentId,
    /// A process in the terminal in which the harness would show its own dialog.
    pub terminal: Option<u32>,
}

/// Removes the socket when it is dropped.
pub struct Listening(PathBuf);

fn folder(system: System) -> PathBuf {
    system.paths.runtime().join("watch")
}

pub fn listen(system: System) -> io::Result<(Listening, UnixListener)> {
    files::create_dir(&folder(system))?;
    let path = folder(system).join(std::process::id().to_string());
    let _ = fs::remove_file(&path);
    let listener = UnixListener::bind(&path)?;
    Ok((Listening(path), listener))
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// A `watch` that was killed has left its socket, which is removed here.
fn connections(system: System) -> impl Iterator<Item = UnixStream> {
    let entries = fs::read_dir(folder(system)).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let connection = UnixStream::connect(entry.path());
        if connection.as_ref().is_err_and(|why| why.kind() == io::ErrorKind::ConnectionRefused) {
            let _ = fs::remove_file(entry.path());
        }
        connection.ok()
    })
}

pub fn is_any_open(system: System) -> bool {
    connections(system).next().is_some()
}

pub fn hold(system: System, request: &HoldRequest) -> Option<Hold> {
    connections(system).find_map(|stream| {
        files::write_json_line(&stream, request).ok()?;
        Hold::if_granted(io::BufReader::new(stream), Some(LONGEST_SILENCE))
    })
}
