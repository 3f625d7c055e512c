//! The relay's life: it takes its session's lock, says which session that is, and tidies up.

use std::fs;
use std::os::unix::net::UnixListener;
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Context, Result};
use subagents_core::event::{Event, Fact, Origin};

use super::outbox::Outbox;
use super::{Alerts, Limits, Pipe, Relay, Rows, Signal, Terminals, listen};
use crate::config::Config;
use crate::monitor::{Mode, Monitor};
use crate::nodes::lease;
use crate::store;
use crate::system::{System, files, process, random};
use crate::zellij::{Server, pane};

/// Ends at once if the session has a relay already. It runs on the defaults if `config` is broken.
pub fn run(system: System, config: Result<Config>) -> Result<()> {
    let server = Server::above().filter(|server| server.started_for_plugin(std::process::id()));
    let server = server.context("the sidebar starts the relay by itself; there is no need to")?;
    let (lock, socket) = (server.file("lock"), server.file("sock"));
    let locked = files::try_lock(&lock).with_context(|| format!("cannot lock {}", lock.display()));
    let Some(_lock) = locked? else { return Ok(()) };
    let _ = fs::remove_file(&socket);
    let listener = UnixListener::bind(&socket)
        .with_context(|| format!("cannot listen on {}", socket.display()))?;

    let (signals, received) = mpsc::channel();
    let (changed, ended, process) = (signals.clone(), signals.clone(), server.process);
    std::thread::spawn(move || (process::wait_for_end(process), ended.send(Signal::SessionEnded)));
    let mut monitor = Monitor::new(system, Mode::Record)?;
    monitor.session = Some(process);
    monitor.watch(move || _ = changed.send(Signal::Changed));
    let problem = config.as_ref().err().map(|error| format!("{error:#}"));
    let (views, holds, alerts, compactor, navigating) = Default::default();
    let (prices, outbox) = (store::prices(system).ok(), Outbox::new(random::text()?));
    let config = config.unwrap_or_default();
    let mut relay = Relay {
        system,
        monitor,
        limits: Limits::new(config.stop),
        rows: Rows {
            server: server.clone(),
            config,
            prices,
            outbox,
            navigating,
            collisions: Default::default(),
            looked_at: Default::default(),
        },
        pipe: Pipe::new(signals.clone()),
        shared: files::read_json(&server.file("json")).unwrap_or_default(),
        views,
        holds,
        alerts,
        compactor,
        terminals: Terminals::new(signals.clone()),
        restart: Default::default(),
        rate_limits_at: Default::default(),
        visit_due: None,
        expected_visit: None,
        problem,
        is_behind: true,
        rested_at: Instant::now(),
    };
    // Panes keep the name that the session had when they opened.
    let names = server.first_name().into_iter().chain(pane::here().session);
    names.for_each(|name| relay.name_session(name));
    relay.read();
    relay.read_checkouts();
    relay.recall_earlier_run();
    relay.rows.outbox.start_from_here(&relay.shared);
    // Only now, so that what was already so is not announced again.
    relay.alerts = Alerts::new(system, &relay.rows.config.notify);
    lease::keep_links_up(system);
    listen::serve(system, listener, server.clone(), signals);
    relay.serve(&received);

    relay.pipe.close();
    relay.record(None, Fact::SessionEnd { server: process });
    ["sock", "json", "lock"].into_iter().for_each(|kind| _ = fs::remove_file(server.file(kind)));
    relay.compactor.finish();
    Ok(())
}

impl Relay {
    pub(super) fn name_session(&mut self, name: String) {
        if name != self.pipe.session {
            self.pipe.session = name;
            self.record(None, Fact::Session { server: self.rows.server.process });
            // A pipe that is still looking for the old name would wait for ever.
            self.pipe.close();
        }
    }

    /// A fact about this session, or one of its panes.
    pub(super) fn record(&mut self, pane: Option<u32>, fact: Fact) {
        let from = Origin { session: Some(self.pipe.session.clone()), pane, ..Origin::default() };
        self.monitor.record(&[Event::new(self.system.now(), from, None, fact)]);
        self.is_behind = true;
    }
}
