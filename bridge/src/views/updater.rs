//! Keeps a viewer up to date with one agent, from a thread that follows the journal.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use subagents_core::event::Event;
use subagents_core::transcript::Entry;
use subagents_core::{Agent, AgentId, tree};
use subagents_history::{Prices, transcript};
use subagents_viewer::review::Link;
use subagents_viewer::{Header, News, Page, Source, Subject, Update, Updates};

use super::{Actor, Wakeup, header, review};
use crate::monitor::{self, Monitor};
use crate::nodes::mirror::Mirror;
use crate::store::journal::{self, Cursor, Journal};
use crate::store::{self, HistoryStore};
use crate::system::System;

/// What differs between the places where a viewer runs.
pub trait Host: Send + 'static {
    /// Adds offers and warnings to a header, which has none. `family` is the agent on view,
    /// followed by its descendants.
    fn add_controls(&self, header: &mut Header, family: &[Agent], prices: Option<&Prices>);

    /// Receives the agents of `ps` whenever they may have changed.
    fn agents_changed(&self, agents: &[Agent]);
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
    /// The whole tree while the agent is in it, or else its ancestors as they last stood.
    around: Vec<Agent>,
    has_transcript: bool,
    /// Where the transcript of a node's agent arrives.
    mirror: Option<Mirror>,
    /// The agent's events, and where to read on in the journal. They are read only once they are
    /// needed: in place of a transcript, or for steering messages.
    events: Option<(Vec<Event>, Cursor)>,
}

impl Updater {
    pub fn new(system: System, monitor: Monitor, updates: Updates, host: impl Host) -> Self {
        let prices = store::prices(system).ok();
        let state = State { system, host: Box::new(host), monitor, prices, updates, viewed: None };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Sends the viewer what is new, now and after every change.
    pub fn start(&self, wakeup: Wakeup) {
        let shared = self.clone();
        std::thread::spawn(move || {
            loop {
                let mut state = shared.0.lock();
                if let Err(error) = state.push() {
                    state.updates.tell(News::Message(format!("{error:#}")));
                }
                drop(state);
                wakeup.wait(Duration::MAX);
            }
        });
    }

    /// Starts to follow an agent, even an agent that only the history remembers.
    pub fn open(&self, id: AgentId) -> Result<Subject> {
        self.0.lock().open(id)
    }

    /// Like `open`, for a viewer that is already running.
    pub fn switch(&self, id: AgentId) -> Result<()> {
        let mut state = self.0.lock();
        let subject = state.open(id)?;
        state.updates.send(Update::Show(Page::Agent(Box::new(subject))));
        Ok(())
    }

    /// The review of the agent on view.
    pub fn review(&self, actor: Actor) -> Result<Link> {
        let state = self.0.lock();
        let Viewed { agent, around, .. } = state.viewed.as_ref().context("no agent is on view")?;
        let ancestors = agent.parent.map(|parent| tree::path(around, parent)).unwrap_or_default();
        let subject =
            review::Subject::of_agent(agent, &Vec::from_iter(ancestors.into_iter().cloned()))?;
        Ok(review::open(state.system, subject, actor, state.updates.clone()))
    }

    pub fn screen(&self) -> Updates {
        self.0.lock().updates.clone()
    }

    /// Stops following.
    pub fn close(&self) {
        self.0.lock().viewed = None;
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
        let (agent, around) = self.find(id)?;

        let mirror = Mirror::ask_for(self.system, &agent);
        let mut viewed = Viewed { agent, around, has_transcript: false, mirror, events: None };
        let transcript = viewed.transcript();
        viewed.has_transcript = transcript.is_some();
        viewed.read_on(self.system)?;
        let source = transcript.unwrap_or_else(|| Source::Entries(viewed.entries(self.system)));

        let header = self.header(&viewed);
        self.monitor.also_watch(viewed.growing_file());
        self.viewed = Some(viewed);
        Ok(Subject { header, source })
    }

    /// An agent, and the agents for `Viewed::around`.
    fn find(&self, id: AgentId) -> Result<(Agent, Vec<Agent>)> {
        let agents = self.monitor.agents();
        if let Some(agent) = agents.iter().find(|agent| agent.id == id) {
            return Ok((agent.clone(), agents));
        }
        let history = monitor::update_history(self.system)?.history;
        let agent = history.agent(id)?.with_context(|| format!("no agent has the id {id}"))?;
        let ancestors = history.ancestors(&agent)?;
        Ok((agent, ancestors))
    }

    /// Refreshes the monitor, and sends the viewer what is new.
    fn push(&mut self) -> Result<()> {
        self.monitor.also_watch(self.viewed.as_ref().and_then(Viewed::growing_file));
        self.monitor.refresh(|_| {})?;
        let agents = &self.monitor.agents();
        self.host.agents_changed(agents);

        let Some(mut viewed) = self.viewed.take() else { return Ok(()) };
        // An agent that has left the tree stays on view as it last stood.
        if let Some(agent) = agents.iter().find(|agent| agent.id == viewed.agent.id) {
            viewed.has_transcript &= agent.transcript_parts() == viewed.agent.transcript_parts();
            viewed.agent = agent.clone();
            viewed.around = agents.clone();
        }
        let has_new_events = viewed.read_on(self.system);
        let header = self.header(&viewed);

        if !viewed.has_transcript
            && let Some(source) = viewed.transcript()
        {
            viewed.has_transcript = true;
            self.updates.tell(News::Source(source));
        }
        self.updates.tell(News::Header(Box::new(header)));
        if viewed.has_transcript {
            self.updates.tell(News::Grown);
        } else if matches!(has_new_events, Ok(true)) {
            self.updates.tell(News::Entries(viewed.entries(self.system)));
        }

        self.viewed = Some(viewed);
        has_new_events.map(drop)
    }

    fn header(&self, viewed: &Viewed) -> Header {
        let Viewed { agent, around, .. } = viewed;
        let prices = self.prices.as_ref();
        let mut header = header::header(self.system, agent, around, viewed.events(), prices);
        let family = match tree::subtree(around, agent.id) {
            [] => std::slice::from_ref(agent),
            family => family,
        };
        self.host.add_controls(&mut header, family, prices);
        header
    }
}

impl Viewed {
    /// None while there is no transcript. The updater then asks again after every change.
    fn transcript(&self) -> Option<Source> {
        match &self.mirror {
            Some(mirror) => mirror.source(),
            None => header::transcript(&self.agent),
        }
    }

    /// The file to which the transcript's next lines will be written.
    fn growing_file(&self) -> Option<PathBuf> {
        match &self.mirror {
            Some(mirror) => Some(mirror.path().to_owned()),
            None if self.agent.is_local() => self.agent.transcript.as_ref().map(PathBuf::from),
            None => None,
        }
    }

    fn events(&self) -> &[Event] {
        self.events.as_ref().map_or(&[], |(events, _)| events)
    }

    /// The history's copy of an ended agent's transcript, or else what its events tell.
    fn entries(&self, system: System) -> Vec<Entry> {
        if let Some(stored) = HistoryStore::existing(system)
            && !self.agent.is_live()
            && let Ok(Some(copy)) = stored.history.archived(self.agent.id)
        {
            return copy;
        }
        transcript::entries(self.events())
    }

    /// Reads the agent's new events, if they are needed. Returns whether there were any.
    fn read_on(&mut self, system: System) -> Result<bool> {
        if self.has_transcript && self.agent.steering.is_none() {
            return Ok(false);
        }
        let id = self.agent.id;
        let (events, cursor) = self.events.get_or_insert_with(|| {
            let stored = HistoryStore::existing(system);
            stored.and_then(|stored| stored.events(id).ok()).unwrap_or_default()
        });
        let new = Journal::new(system).events(cursor, |event| event.id() == id)?;
        let has_new = !new.is_empty();
        *events = journal::in_time_order([std::mem::take(events), new].concat());
        Ok(has_new)
    }
}
