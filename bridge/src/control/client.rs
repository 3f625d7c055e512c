//! Asking a session's relay something.

use std::io::{self, BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::wire::{RelayMessage, Reply, ShownIn};

use crate::system::{files, process, socket};
use crate::zellij::Server;

const REPLY_WITHIN: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct KeyedRequest {
    pub key: Option<String>,
    pub request: RelayMessage,
}

/// Sends a request, and returns the connection for reading replies.
pub fn send(
    server: &Server,
    request: RelayMessage,
    key: Option<String>,
) -> io::Result<BufReader<UnixStream>> {
    let stream = UnixStream::connect(server.file("sock"))?;
    files::write_json_line(&stream, &KeyedRequest { key, request })?;
    Ok(BufReader::new(stream))
}

pub fn relay_pid(server: &Server) -> Option<u32> {
    process::peer_pid(&UnixStream::connect(server.file("sock")).ok()?)
}

/// The reply as the relay wrote it.
pub fn ask_raw(server: &Server, request: RelayMessage, key: Option<String>) -> io::Result<String> {
    first_reply(&mut send(server, request, key)?, REPLY_WITHIN)
}

fn first_reply(replies: &mut BufReader<UnixStream>, within: Duration) -> io::Result<String> {
    socket::set_read_timeout(replies.get_ref(), Some(within))?;
    let mut line = String::new();
    replies.read_line(&mut line)?;
    if line.ends_with('\n') { Ok(line) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

pub fn ask(server: &Server, request: RelayMessage, key: Option<String>) -> io::Result<Reply> {
    Ok(serde_json::from_str(&ask_raw(server, request, key)?)?)
}

/// The promise of a relay, or of `watch`, that nobody looks at a pane. It holds until the connection closes.
pub struct Hold(BufReader<UnixStream>);

impl Hold {
    /// None if somebody looks, or if the request would be on no screen.
    pub fn ask(server: &Server, pane: u32, shown_in: ShownIn) -> Option<Self> {
        Self::if_granted(send(server, RelayMessage::Hold { pane, shown_in }, None).ok()?, None)
    }

    /// The hold also ends if the other side says nothing for `longest_silence`.
    pub fn if_granted(
        mut replies: BufReader<UnixStream>,
        longest_silence: Option<Duration>,
    ) -> Option<Self> {
        let reply = first_reply(&mut replies, longest_silence.unwrap_or(REPLY_WITHIN)).ok()?;
        let reply = serde_json::from_str(&reply).ok()?;
        socket::set_read_timeout(replies.get_ref(), longest_silence).ok()?;
        match reply {
            Reply::Done(_) => Some(Self(replies)),
            _ => None,
        }
    }

    /// Also ends the hold once `wait` has returned, which runs on a thread of its own.
    pub fn end_after(&self, wait: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let connection = self.0.get_ref().try_clone()?;
        std::thread::spawn(move || {
            wait();
            let _ = connection.shutdown(std::net::Shutdown::Both);
        });
        Ok(())
    }

    pub fn wait_for_end(mut self) {
        let _ = io::copy(&mut self.0, &mut io::sink());
    }
}
