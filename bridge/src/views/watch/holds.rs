//! Lets a hook keep the harness's own dialog back, but only while a person can see the request here
//! and is not in the agent's own terminal.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use subagents_core::AgentId;
use subagents_core::wire::Reply;
use subagents_viewer::Screen;

use crate::control::watchers::{self, HoldRequest, Listening};
use crate::system::{System, files, socket, tmux};

/// Where tmux cannot tell, a person counts as here for this long after their last key.
const ATTENDED_FOR: Duration = Duration::from_secs(120);
const LOOK_EVERY: Duration = Duration::from_millis(300);
const REQUEST_BYTES: u64 = 1024;

/// Whose requests are on the screen, in their rows or in the line for whoever waits.
#[derive(Clone)]
pub enum Shown {
    All,
    Only(HashSet<AgentId>),
}

#[derive(Clone)]
struct Presence {
    shown: Shown,
    /// None after the terminal has lost the focus.
    last_input: Option<Instant>,
}

pub struct Holds {
    presence: Arc<Mutex<Presence>>,
    _listening: Option<Listening>,
}

impl Holds {
    /// If it cannot listen, nothing is held, and the harnesses show their own dialogs.
    pub fn start(system: System) -> Self {
        let presence =
            Presence { shown: Shown::Only(HashSet::new()), last_input: Some(Instant::now()) };
        let presence = Arc::new(Mutex::new(presence));
        let (listening, listener) = watchers::listen(system).ok().unzip();
        let shared = presence.clone();
        std::thread::spawn(move || {
            for stream in listener.iter().flat_map(|listener| listener.incoming().flatten()) {
                let presence = shared.clone();
                std::thread::spawn(move || hold(&stream, &presence));
            }
        });
        Self { presence, _listening: listening }
    }

    pub fn show(&self, shown: Shown) {
        self.presence.lock().shown = shown;
    }

    pub fn attended(&self, is_attended: bool) {
        self.presence.lock().last_input = is_attended.then(Instant::now);
    }
}

/// The hook lets go when this returns.
fn hold(mut stream: &UnixStream, presence: &Mutex<Presence>) -> io::Result<()> {
    socket::set_read_timeout(stream, Some(LOOK_EVERY))?;
    let mut line = String::new();
    BufReader::new(stream.take(REQUEST_BYTES)).read_line(&mut line)?;
    let request = serde_json::from_str(&line)?;
    let may_hold = || {
        let presence = presence.lock().clone();
        presence.is_seen(&request)
    };
    if may_hold() {
        files::write_json_line(stream, &Reply::Done(None))?;
        // The hook sends nothing more, so a read ends in a time-out, or once the hook has gone.
        while stream.read(&mut [0]).is_err_and(|why| why.kind() == io::ErrorKind::WouldBlock)
            && may_hold()
        {
            stream.write_all(b"\n")?;
        }
    }
    Ok(())
}

impl Presence {
    fn is_seen(&self, request: &HoldRequest) -> bool {
        let is_left_out = matches!(&self.shown, Shown::Only(ids) if !ids.contains(&request.agent));
        if is_left_out || Screen::is_lent() {
            return false;
        }
        let panes = tmux::panes();
        let own = tmux::pane_of(&panes, std::process::id());
        if own.is_some_and(|pane| !pane.is_in_sight) {
            return false;
        }
        match request.terminal.and_then(|pid| tmux::pane_of(&panes, pid)) {
            Some(agents_pane) => !agents_pane.has_keyboard,
            None => self.last_input.is_some_and(|at| at.elapsed() < ATTENDED_FOR),
        }
    }
}
