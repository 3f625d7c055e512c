//! The relay's life: it takes its session's lock, says which session that is, and tidies up.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::os::unix::net::UnixListener;
use std::sync::mpsc::{self, Sender};
use std::time::Instant;

use anyhow::{Context, Result};
use subagents_core::event::{Event, Fact, Origin};

use super::outbox::Outbox;
use super::{
    Alerts, Compactor, FinishedTurns, Holds, Limits, Outcomes, PaneViews, Pipe, Relay, Restart,
    Rows, Signal, Terminals, listen,
};
use crate::config::Config;
use crate::monitor::{Mode, Monitor};
use crate::nodes::lease;
use crate::store;
use crate::system::{System, files, process, random};
use crate::zellij::{Server, pane};

/// Ends at once if the session has a relay already. Runs on the defaults if `config` is broken.
pub fn run(system: System, config: Result<Config>) -> Result<()> {
    let server = Server::above()
        .filter(|server| server.started_for_plugin(std::process::id()))
        .context("the sidebar starts the relay by itself; there is no need to")?;

    let lock_path = server.file("lock");
    let lock = files::try_lock(&lock_path)
        .with_context(|| format!("cannot lock {}", lock_path.display()))?;
    let Some(_lock) = lock else { return Ok(()) };

    let socket = server.file("sock");
    let _ = fs::remove_file(&socket);
    let listener = UnixListener::bind(&socket)
        .with_context(|| format!("cannot listen on {}", socket.display()))?;

    let (signals, received) = mpsc::channel();
    signal_session_end(&server, signals.clone());
    let mut relay = Relay::new(system, config, &server, &signals)?;
    relay.catch_up();
    lease::keep_links_up(system);
    listen::serve(system, listener, server.clone(), signals);
    relay.serve(&received);

    relay.pipe.close();
    relay.record(None, Fact::SessionEnd { server: server.process });
    for extension in ["sock", "json", "lock"] {
        let _ = fs::remove_file(server.file(extension));
    }
    relay.compactor.finish();
    Ok(())
}

fn signal_session_end(server: &Server, signals: Sender<Signal>) {
    let server_process = server.process;
    std::thread::spawn(move || {
        process::wait_for_end(server_process);
        let _ = signals.send(Signal::SessionEnded);
    });
}

impl Relay {
    fn new(
        system: System,
        config: Result<Config>,
        server: &Server,
        signals: &Sender<Signal>,
    ) -> Result<Self> {
        let mut monitor = Monitor::new(system, Mode::Record)?;
        monitor.session = Some(server.process);
        let changed = signals.clone();
        monitor.watch(move || _ = changed.send(Signal::Changed));

        let counted = signals.clone();
        let problem = config.as_ref().err().map(|error| format!("{error:#}"));
        let config = config.unwrap_or_default();
        Ok(Self {
            system,
            monitor,
            limits: Limits::new(config.stop),
            rows: Rows {
                server: server.clone(),
                config,
                prices: store::prices(system).ok(),
                outbox: Outbox::new(random::text()?),
                navigating: HashSet::new(),
                collisions: BTreeMap::new(),
                outcomes: Outcomes::new(),
                looked_at: BTreeSet::new(),
            },
            pipe: Pipe::new(signals.clone()),
            shared: files::read_json(&server.file("json")).unwrap_or_default(),
            views: PaneViews::default(),
            holds: Holds::default(),
            alerts: Alerts::default(),
            compactor: Compactor::default(),
            terminals: Terminals::new(signals.clone()),
            finished: FinishedTurns::new(system, move |outcomes| {
                _ = counted.send(Signal::Counted(outcomes));
            }),
            restart: Restart::default(),
            rate_limits_at: HashMap::new(),
            visit_due: None,
            expected_visit: None,
            problem,
            is_behind: true,
            rest_until: Instant::now(),
        })
    }

    /// Rebuilds the session's state, before any sidebar is served.
    fn catch_up(&mut self) {
        // Panes keep the name that the session had when they opened.
        let names = [self.rows.server.first_name(), pane::here().session];
        for name in names.into_iter().flatten() {
            self.name_session(name);
        }
        self.read();
        self.read_checkouts();
        self.recall_earlier_run();
        self.rows.outbox.start_from_here(&self.shared);
        // Alerts begin last, so that what happened before this relay is not announced again.
        self.alerts = Alerts::new(self.system, &self.rows.config.notify);
    }

    pub(super) fn name_session(&mut self, name: String) {
        if name != self.pipe.session {
            self.pipe.session = name;
            self.record(None, Fact::Session { server: self.rows.server.process });
            // A pipe that is still looking for the old name would wait for ever.
            self.pipe.close();
        }
    }

    /// Records a fact about this session, or about one of its panes.
    pub(super) fn record(&mut self, pane: Option<u32>, fact: Fact) {
        let from = Origin { session: Some(self.pipe.session.clone()), pane, ..Origin::default() };
        self.monitor.record(&[Event::new(self.system.now(), from, None, fact)]);
        self.is_behind = true;
    }
}
