//! The relay's life: it takes its session's lock, says which session that is, and tidies up.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::net::UnixListener;
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Context, Result};
use subagents_core::event::{Event, Fact, Origin};

use super::{Address, Alerts, Feed, Lookout, REOPEN_PIPE_AFTER, Relay, Stages, listen, notifier};
use crate::config::Config;
use crate::door::{access, keys};
use crate::present::Present;
use crate::{clock, files, observe, paths, process};

/// Ends at once if the session has a relay already.
pub fn run() -> Result<()> {
    let address =
        Address::above().filter(|address| access::is_sidebar(std::process::id(), address.server));
    let address = address.context("the sidebar starts the relay by itself; there is no need to")?;
    let lock = files::try_lock(&address.file("lock"));
    let Some(_lock) =
        lock.with_context(|| format!("cannot lock {}", address.file("lock").display()))?
    else {
        return Ok(());
    };
    let socket = address.file("sock");
    let _ = fs::remove_file(&socket);
    let listener = UnixListener::bind(&socket)
        .with_context(|| format!("cannot listen on {}", socket.display()))?;

    let (signals, received) = mpsc::channel();
    let config = Config::load();
    let saved =
        fs::read(address.file("json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let zellij = process::program(address.server.pid).unwrap_or_else(|| "zellij".into());
    let mut relay = Relay {
        address: address.clone(),
        name: String::new(),
        programs: (std::env::current_exe()?, zellij),
        problem: config.as_ref().err().map(|error| format!("{error:#}")),
        config: config.unwrap_or_default(),
        prices: crate::record::recorder::prices().ok(),
        signals: signals.clone(),
        present: Present::load()?,
        groups: BTreeMap::new(),
        stale: None,
        navigating: Vec::new(),
        lookout: Lookout::new(signals.clone()),
        feed: Feed::new(keys::random_text()?),
        pipe: None,
        shared: saved.unwrap_or_default(),
        stages: Stages::default(),
        alerts: Alerts::default(),
        notifier: None,
        compactor: None,
        unread: true,
        rested_at: Instant::now(),
        reopen_at: Some(Instant::now()),
        compact_at: None,
    };
    relay.begin();
    crate::node::lease::keep_links_up();
    listen::serve(listener, address.server, signals);
    relay.serve(&received);
    relay.end();
    Ok(())
}

impl Relay {
    fn begin(&mut self) {
        self.lookout.await_end(self.address.server);
        self.record(&observe::ended_sessions(&self.present.registry));
        // Panes keep the name that the session had when they opened.
        let first =
            self.address.zellij_socket.file_name().map(|name| name.to_string_lossy().into_owned());
        for name in first.into_iter().chain(std::env::var("ZELLIJ_SESSION_NAME")) {
            self.name_session(name);
        }
        self.read();
        self.feed.start_from_here(&self.shared);
        // Only now, so that what was already so is not announced again.
        self.notifier =
            self.config.notify.is_on().then(|| notifier::start(self.config.notify.clone()));
    }

    pub(super) fn name_session(&mut self, name: String) {
        if name != self.name {
            self.name = name;
            self.note_session(Fact::Session { server: self.address.server });
            // A pipe that is still looking for the old name would wait for ever.
            if self.pipe.take().is_some() {
                self.reopen_at = Some(Instant::now() + REOPEN_PIPE_AFTER);
            }
        }
    }

    fn note_session(&mut self, fact: Fact) {
        let from = Origin { session: Some(self.name.clone()), ..Origin::default() };
        self.record(&[Event::new(clock::now(), from, None, fact)]);
    }

    /// Someone deleted the state folder. What we remember is all that is left of it.
    pub(super) fn restore_state_folder(&mut self) {
        if files::create_dir(&paths::journal()).is_ok() {
            let _ = self.present.save();
        }
    }

    fn end(mut self) {
        self.pipe = None;
        self.note_session(Fact::SessionEnd { server: self.address.server });
        for extension in ["sock", "json", "lock"] {
            let _ = fs::remove_file(self.address.file(extension));
        }
        let _ = self.compactor.take().map(std::thread::JoinHandle::join);
        self.compact();
        let _ = self.compactor.take().map(std::thread::JoinHandle::join);
    }
}
