//! Keeps a viewer up to date with one agent, from a thread that follows the journal.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use subagents_core::event::{Event, Lines};
use subagents_core::transcript::Entry;
use subagents_core::{Agent, AgentId, tree};
use subagents_history::{Prices, story};
use subagents_viewer::{Changes, Header, Source, Subject, Update, Updates};

use super::{Wakeup, header};
use crate::monitor::Monitor;
use crate::nodes::mirror::Mirror;
use crate::store::journal::{self, Cursor, Journal};
use crate::store::{self, HistoryStore};
use crate::system::System;

/// What differs between the places where a viewer runs.
pub trait Host: Send + 'static {
    /// Adds offers and warnings to a header, which has none. The agent is ahead of its descendants.
    fn add_controls(&self, _header: &mut Header, _family: &[Agent], _prices: Option<&Prices>) {}

    fn changes(&self, system: System, agent: &Agent) -> Result<Changes>;

    /// Is given the agents of `ps` whenever they may have changed.
    fn agents_changed(&self, _agents: &[Agent]) {}
}

#[derive(Clone)]
pub struct Updater(Arc<Mutex<State>>);

struct State {
    host: Box<dyn Host>,
    system: System,
    monitor: Monitor,
    prices: Option<Prices>,
    updates: Updates,
    viewed: Option<Viewed>,
}

struct Viewed {
    agent: Agent,
    /// Its ancestors as they last stood, or the whole tree while it is in it.
    around: Vec<Agent>,
    has_transcript: bool,
    /// Where the transcript of a node's agent arrives.
    mirror: Option<Mirror>,
    /// Read only once they are needed: in place of a transcript, or for steering messages.
    events: Option<(Vec<Event>, Cursor)>,
    /// Once its changes have been asked for: the agent's lines and state when they were last sent.
    changes_sent: Option<(Option<Lines>, tree::State)>,
}

impl Updater {
    pub fn new(system: System, monitor: Monitor, updates: Updates, host: impl Host) -> Self {
        let (host, prices) = (Box::new(host), store::prices(system).ok());
        Self(Arc::new(Mutex::new(State { system, host, monitor, prices, updates, viewed: None })))
    }

    /// Sends the viewer what is new, now and after every change.
    pub fn start(&self, wakeup: Wakeup) {
        let shared = self.clone();
        std::thread::spawn(move || {
            loop {
                let mut state = shared.0.lock();
                if let Err(error) = state.push() {
                    state.updates.send(Update::Message(format!("{error:#}")));
                }
                let has_agents = !state.monitor.groups.is_empty();
                drop(state);
                wakeup.wait(has_agents);
            }
        });
    }

    /// Follows this agent from now on, even one that only the history remembers.
    pub fn open(&self, id: AgentId) -> Result<Subject> {
        self.0.lock().open(id)
    }

    /// The same for a viewer that is already running.
    pub fn switch(&self, id: AgentId) -> Result<()> {
        let mut state = self.0.lock();
        let subject = state.open(id)?;
        state.updates.send(Update::Show(Box::new(subject)));
        Ok(())
    }

    /// Sends the changes of the agent on view, now and after each of its edits.
    pub fn show_changes(&self) {
        self.0.lock().send_changes();
    }

    /// Stops following. False if nothing was being followed.
    pub fn close(&self) -> bool {
        self.0.lock().viewed.take().is_some()
    }

    /// The agent on view, as it last stood.
    pub fn agent(&self) -> Option<Agent> {
        self.0.lock().viewed.as_ref().map(|viewed| viewed.agent.clone())
    }
}

impl State {
    fn open(&mut self, id: AgentId) -> Result<Subject> {
        // Reading transcripts can take long, so nothing that opens a view waits for it.
        self.monitor.read(&mut |_| {})?;
        let agents = self.monitor.agents();
        let (agent, around) = match agents.iter().find(|agent| agent.id == id) {
            Some(agent) => (agent.clone(), agents.clone()),
            None => {
                let history = HistoryStore::open(self.system)?.history;
                let agent =
                    history.agent(id)?.with_context(|| format!("no agent has the id {id}"))?;
                let around = history.ancestors(&agent)?;
                (agent, around)
            }
        };
        let mirror = Mirror::ask_for(self.system, &agent);
        let mut viewed = Viewed {
            agent,
            around,
            has_transcript: false,
            mirror,
            events: None,
            changes_sent: None,
        };
        let transcript = viewed.transcript();
        viewed.has_transcript = transcript.is_some();
        viewed.read_on(self.system)?;
        let source = transcript.unwrap_or_else(|| Source::Entries(viewed.entries(self.system)));
        let header = self.header(&viewed);
        self.monitor.also_watch(viewed.growing_file());
        self.viewed = Some(viewed);
        Ok(Subject { header, source })
    }

    fn push(&mut self) -> Result<()> {
        self.monitor.also_watch(self.viewed.as_ref().and_then(Viewed::growing_file));
        self.monitor.refresh(|_| {})?;
        let agents = &self.monitor.agents();
        self.host.agents_changed(agents);
        let Some(mut viewed) = self.viewed.take() else { return Ok(()) };
        // An agent that has left the tree stays on view as it last stood.
        if let Some(agent) = agents.iter().find(|agent| agent.id == viewed.agent.id) {
            viewed.has_transcript &= agent.record_parts() == viewed.agent.record_parts();
            (viewed.agent, viewed.around) = (agent.clone(), agents.clone());
        }
        let grown = viewed.read_on(self.system);
        let header = self.header(&viewed);
        if !viewed.has_transcript
            && let Some(source) = viewed.transcript()
        {
            viewed.has_transcript = true;
            self.updates.send(Update::Source(source));
        }
        self.updates.send(Update::Header(Box::new(header)));
        if viewed.has_transcript {
            self.updates.send(Update::Grown);
        } else if matches!(grown, Ok(true)) {
            self.updates.send(Update::Entries(viewed.entries(self.system)));
        }
        let is_stale =
            viewed.changes_sent.is_some_and(|it| it != (viewed.agent.lines, viewed.agent.state));
        self.viewed = Some(viewed);
        if is_stale {
            self.send_changes();
        }
        grown.map(drop)
    }

    fn send_changes(&mut self) {
        let Some(Viewed { agent, changes_sent, .. }) = &mut self.viewed else { return };
        *changes_sent = Some((agent.lines, agent.state));
        let changes = self.host.changes(self.system, agent);
        self.updates
            .send(changes.map_or_else(|why| Update::Message(format!("{why:#}")), Update::Changes));
    }

    fn header(&self, viewed: &Viewed) -> Header {
        let Viewed { agent, around, .. } = viewed;
        let mut header =
            header::header(self.system, agent, around, viewed.events(), self.prices.as_ref());
        let family = Some(tree::subtree(around, agent.id)).filter(|family| !family.is_empty());
        self.host.add_controls(
            &mut header,
            family.unwrap_or(std::slice::from_ref(agent)),
            self.prices.as_ref(),
        );
        header
    }
}

impl Viewed {
    /// Asked again on every change, until it gives one.
    fn transcript(&self) -> Option<Source> {
        self.mirror.as_ref().map_or_else(|| header::transcript(&self.agent), Mirror::source)
    }

    /// The file to which its transcript's next lines will be written.
    fn growing_file(&self) -> Option<PathBuf> {
        match &self.mirror {
            Some(mirror) => Some(mirror.path().to_owned()),
            None if self.agent.is_local() => self.agent.record.as_ref().map(PathBuf::from),
            None => None,
        }
    }

    fn events(&self) -> &[Event] {
        self.events.as_ref().map_or(&[], |(events, _)| events)
    }

    /// The history's copy of an ended agent's transcript, or else what its events tell.
    fn entries(&self, system: System) -> Vec<Entry> {
        let stored = HistoryStore::existing(system).filter(|_| !self.agent.is_live());
        let copy = stored.and_then(|stored| stored.history.archived(self.agent.id).ok()?);
        copy.unwrap_or_else(|| story::entries(self.events()))
    }

    /// Says whether there were new events.
    fn read_on(&mut self, system: System) -> Result<bool> {
        if self.has_transcript && self.agent.steering.is_none() {
            return Ok(false);
        }
        let id = self.agent.id;
        let (events, cursor) = self.events.get_or_insert_with(|| {
            HistoryStore::existing(system).and_then(|it| it.events(id).ok()).unwrap_or_default()
        });
        let new = Journal::new(system).events(cursor, |event| event.id() == id)?;
        let grown = !new.is_empty();
        *events = journal::in_time_order([std::mem::take(events), new].concat());
        Ok(grown)
    }
}
