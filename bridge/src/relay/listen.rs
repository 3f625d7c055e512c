//! Takes requests off the socket, finds out who sent each, and passes them to the main loop.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use subagents_core::event::Process;
use subagents_core::wire::{Reply, Request};

use super::Signal;
use super::address::{Envelope, write_line};
use crate::door::access::{self, Access};
use crate::process;

const REQUEST_BYTES: u64 = 256 << 10;
const REQUEST_WITHIN: Duration = Duration::from_secs(5);

pub fn serve(listener: UnixListener, server: Process, signals: Sender<Signal>) {
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let signals = signals.clone();
            let _ = std::thread::Builder::new().spawn(move || converse(&stream, server, &signals));
        }
    });
}

fn converse(stream: &UnixStream, server: Process, signals: &Sender<Signal>) -> io::Result<()> {
    stream.set_read_timeout(Some(REQUEST_WITHIN))?;
    let mut line = String::new();
    BufReader::new(stream.take(REQUEST_BYTES)).read_line(&mut line)?;
    let Envelope { key, request } = serde_json::from_str(&line)?;
    let is = |test: fn(u32, Process) -> bool| {
        process::peer_pid(stream).is_some_and(|pid| test(pid, server))
    };
    let by_sidebar = is(access::is_sidebar);
    if !by_sidebar && let Err(refusal) = admit(&request, is(access::is_viewer), key.as_deref()) {
        return write_line(stream, &Reply::Refused(refusal.to_string()));
    }
    let viewer = if let Request::Viewing { pane, viewer, .. } = request {
        Some((pane, viewer))
    } else {
        None
    };
    let (reply, replies) = mpsc::channel();
    let _ = signals.send(Signal::Asked { request, by_sidebar, reply });
    if let Some((pane, viewer)) = viewer {
        // A viewer says nothing more, so the end of its stream is the end of it.
        let (mut stream, signals) = (stream.try_clone()?, signals.clone());
        stream.set_read_timeout(None)?;
        std::thread::spawn(move || {
            let _ = stream.read(&mut [0]);
            let _ = signals.send(Signal::ViewerLeft { pane, viewer });
        });
    }
    replies.iter().try_for_each(|reply: Reply| write_line(stream, &reply))
}

fn admit(request: &Request, by_viewer: bool, key: Option<&str>) -> anyhow::Result<()> {
    match request {
        Request::Probe(_) => Ok(()),
        Request::Viewing { .. } | Request::Back(_) if by_viewer => Ok(()),
        Request::View { .. } | Request::Back(_) => access::by_key(key, Access::View).map(drop),
        _ => anyhow::bail!("only the sidebar may ask that"),
    }
}
