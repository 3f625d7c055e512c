//! Takes requests off the socket, finds out who sent each, and passes them to the main loop.

use std::io::{self, BufRead, BufReader, Read};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use anyhow::{Result, bail};
use subagents_core::wire::{Reply, Request};

use super::Signal;
use crate::control::access::{self, Access};
use crate::control::client::KeyedRequest;
use crate::control::keys;
use crate::system::{System, files, process, socket};
use crate::zellij::Server;

const REQUEST_BYTES: u64 = 256 << 10;
const REQUEST_WITHIN: Duration = Duration::from_secs(5);

pub fn serve(system: System, listener: UnixListener, server: Server, signals: Sender<Signal>) {
    std::thread::spawn(move || {
        for (number, stream) in (0..).zip(listener.incoming().flatten()) {
            let (server, signals) = (server.clone(), signals.clone());
            let _ = std::thread::Builder::new()
                .spawn(move || converse(system, number, &stream, &server, &signals));
        }
    });
}

fn converse(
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
    let peer = process::peer_pid(stream);
    let by_sidebar = peer.is_some_and(|pid| server.started_for_plugin(pid));
    // A viewer is a pane's own command.
    let is_viewer = |pid| process::arguments(pid).get(1).is_some_and(|command| command == "viewer");
    let by_viewer = || peer.is_some_and(|pid| server.started(pid) && is_viewer(pid));
    if !by_sidebar && let Err(refusal) = admit(system, &request, by_viewer(), key.as_deref()) {
        return files::write_json_line(stream, &Reply::Refused(refusal.to_string()));
    }
    let (reply, replies) = mpsc::channel();
    let (asked, left) = match request {
        Request::Hold(pane) => {
            (Signal::Holding { hook: number, pane, reply }, Some(Signal::HookLeft(number)))
        }
        Request::Viewing { pane, viewer, .. } => (
            Signal::Asked { request, by_sidebar, reply },
            Some(Signal::ViewerLeft { pane, viewer }),
        ),
        _ => (Signal::Asked { request, by_sidebar, reply }, None),
    };
    let _ = signals.send(asked);
    if let Some(left) = left {
        // It says nothing more, so the end of its stream is the end of it.
        let (mut stream, signals) = (stream.try_clone()?, signals.clone());
        socket::set_read_timeout(&stream, None)?;
        std::thread::spawn(move || (stream.read(&mut [0]), signals.send(left)));
    }
    replies.iter().try_for_each(|reply: Reply| files::write_json_line(stream, &reply))?;
    stream.shutdown(Shutdown::Write)
}

fn admit(system: System, request: &Request, by_viewer: bool, key: Option<&str>) -> Result<()> {
    match request {
        Request::Probe(_) | Request::Hold(_) => Ok(()),
        Request::Viewing { .. } | Request::Back(_) if by_viewer => Ok(()),
        Request::View { .. } | Request::Back(_) => match key {
            Some(pass) if keys::use_pass(system, pass) => Ok(()),
            _ => access::by_key(system, key, Access::View).map(drop),
        },
        _ => bail!("only the sidebar may ask that"),
    }
}
