//! Takes requests off the socket, finds out who sent each, and passes them to the main loop.

use std::io::{self, BufRead, BufReader, Read};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use subagents_core::wire::{RelayMessage, Reply};

use super::Signal;
use crate::control::access::{self, Access};
use crate::control::client::KeyedRequest;
use crate::control::keys;
use crate::system::{System, files, process, socket};
use crate::zellij::Server;

const REQUEST_BYTES: u64 = 256 << 10;
const REQUEST_WITHIN: Duration = Duration::from_secs(5);

pub fn serve(system: System, listener: UnixListener, server: Server, signals: Sender<Signal>) {
    thread::spawn(move || {
        for (number, stream) in (0..).zip(listener.incoming().flatten()) {
            let server = server.clone();
            let signals = signals.clone();
            let _ = thread::Builder::new()
                .spawn(move || handle_connection(system, number, &stream, &server, &signals));
        }
    });
}

fn handle_connection(
    system: System,
    number: u64,
    stream: &UnixStream,
    server: &Server,
    signals: &Sender<Signal>,
) -> io::Result<()> {
    socket::set_read_timeout(stream, Some(REQUEST_WITHIN))?;
    let mut line = String::new();
    BufReader::new(stream.take(REQUEST_BYTES)).read_line(&mut line)?;
    let KeyedRequest { key, request } = serde_json::from_str(&line)?;

    let caller = Caller::of(stream, server);
    if let Err(refusal) = admit(system, &request, caller, key.as_deref()) {
        return files::write_json_line(stream, &Reply::Refused(refusal.to_string()));
    }

    let on_hangup = match request {
        RelayMessage::Hold { .. } => Some(Signal::HookLeft(number)),
        RelayMessage::Viewing { pane, viewer, .. } => Some(Signal::ViewerLeft { pane, viewer }),
        _ => None,
    };
    let (reply, replies) = mpsc::channel();
    let _ = signals.send(match request {
        RelayMessage::Hold { pane, shown_in } => {
            Signal::Holding { hook: number, pane, shown_in, reply }
        }
        _ => Signal::Asked { request, caller, reply },
    });
    if let Some(signal) = on_hangup {
        signal_on_hangup(stream, signals.clone(), signal)?;
    }

    for reply in &replies {
        files::write_json_line(stream, &reply)?;
    }
    stream.shutdown(Shutdown::Write)
}

/// A hook or a viewer sends nothing after its request, so a read returns only once it has gone.
fn signal_on_hangup(
    stream: &UnixStream,
    signals: Sender<Signal>,
    signal: Signal,
) -> io::Result<()> {
    let mut stream = stream.try_clone()?;
    socket::set_read_timeout(&stream, None)?;
    thread::spawn(move || {
        let _ = stream.read(&mut [0]);
        let _ = signals.send(signal);
    });
    Ok(())
}

/// Who is at the other end of a connection.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    Sidebar,
    Viewer,
    Other,
}

impl Caller {
    fn of(stream: &UnixStream, server: &Server) -> Self {
        let Some(pid) = process::peer_pid(stream) else { return Self::Other };
        if server.started_for_plugin(pid) {
            return Self::Sidebar;
        }
        // A viewer is a pane's own command, so the server started it.
        let is_viewer = server.started(pid)
            && process::arguments(pid).get(1).is_some_and(|command| command == "viewer");
        if is_viewer { Self::Viewer } else { Self::Other }
    }
}

fn admit(system: System, request: &RelayMessage, caller: Caller, key: Option<&str>) -> Result<()> {
    if caller == Caller::Sidebar {
        return Ok(());
    }
    match request {
        RelayMessage::Probe(_) | RelayMessage::Hold { .. } => Ok(()),
        RelayMessage::Viewing { .. } | RelayMessage::Back(_) if caller == Caller::Viewer => Ok(()),
        RelayMessage::View { .. } | RelayMessage::Back(_) => match key {
            Some(pass) if keys::use_pass(system, pass) => Ok(()),
            _ => access::by_key(system, key, Access::View).map(drop),
        },
        _ => bail!("only the sidebar may ask that"),
    }
}
