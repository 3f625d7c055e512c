//! Asking a session's relay something.

use std::io::{self, BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::wire::{Reply, Request};

use crate::system::files;
use crate::zellij::Server;

const REPLY_WITHIN: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct KeyedRequest {
    pub key: Option<String>,
    pub request: Request,
}

/// Sends a request, and returns the connection for reading replies.
pub fn send(
    server: &Server,
    request: Request,
    key: Option<String>,
) -> io::Result<BufReader<UnixStream>> {
    let stream = UnixStream::connect(server.file("sock"))?;
    files::write_json_line(&stream, &KeyedRequest { key, request })?;
    Ok(BufReader::new(stream))
}

/// The reply as the relay wrote it.
pub fn ask_raw(server: &Server, request: Request, key: Option<String>) -> io::Result<String> {
    let mut replies = send(server, request, key)?;
    replies.get_ref().set_read_timeout(Some(REPLY_WITHIN))?;
    let mut line = String::new();
    replies.read_line(&mut line)?;
    if line.ends_with('\n') { Ok(line) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

pub fn ask(server: &Server, request: Request, key: Option<String>) -> io::Result<Reply> {
    Ok(serde_json::from_str(&ask_raw(server, request, key)?)?)
}
