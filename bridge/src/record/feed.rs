//! Keeps a viewer up to date with one agent, from a thread that follows the journal.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use subagents_core::event::Event;
use subagents_core::id::AgentId;
use subagents_core::transcript::Entry;
use subagents_core::tree::Agent;
use subagents_history::{Prices, story};
use subagents_viewer::{Header, Source, Subject, Update, Updates};

use super::follow::{Bell, Follower, in_time_order, read_records};
use super::{Recorder, recorder, subject};
use crate::journal::Cursor;
use crate::node::mirror::{self, Mirror};
use crate::observe;

/// What differs between the places where a viewer runs.
pub trait Host: Send + 'static {
    /// Adds offers and warnings to a header, which has none.
    fn adorn(&self, _header: &mut Header, _agent: &Agent, _prices: Option<&Prices>) {}

    /// Told the agents of `ps` whenever they may have changed.
    fn agents_changed(&self, _agents: &[Agent]) {}
}

#[derive(Clone)]
pub struct Feed(Arc<Mutex<State>>);

struct State {
    host: Box<dyn Host>,
    follower: Follower,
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
}

impl Feed {
    pub fn new(follower: Follower, updates: Updates, host: impl Host) -> Self {
        let (host, prices) = (Box::new(host), recorder::prices().ok());
        Self(Arc::new(Mutex::new(State { host, follower, prices, updates, viewed: None })))
    }

    /// Sends what is new, now and whenever the bell rings.
    pub fn start(&self, bell: Bell) {
        let shared = self.clone();
        std::thread::spawn(move || {
            loop {
                let agents = shared.push(&[]);
                let seen = read_records(&agents);
                if !seen.is_empty() {
                    shared.push(&seen);
                }
                bell.wait(!agents.is_empty());
            }
        });
    }

    /// Follows this agent from now on, even one that only the history remembers.
    pub fn open(&self, id: AgentId) -> Result<Subject> {
        self.lock().open(id)
    }

    /// The same for a viewer that is already running.
    pub fn switch(&self, id: AgentId) -> Result<()> {
        let mut state = self.lock();
        let subject = state.open(id)?;
        state.updates.send(Update::Show(Box::new(subject)));
        Ok(())
    }

    /// Stops following. False if nothing was being followed.
    pub fn close(&self) -> bool {
        self.lock().viewed.take().is_some()
    }

    /// The agent on view, as it last stood.
    pub fn agent(&self) -> Option<Agent> {
        self.lock().viewed.as_ref().map(|viewed| viewed.agent.clone())
    }

    /// Sends the viewer what is new, and gives back the agents of `ps`.
    fn push(&self, seen: &[Event]) -> Vec<Agent> {
        let mut state = self.lock();
        state.follower.take_in(seen);
        if let Err(error) = state.push() {
            state.updates.send(Update::Message(format!("{error:#}")));
        }
        state.follower.agents.clone()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn open(&mut self, id: AgentId) -> Result<Subject> {
        self.follower.refresh(None)?;
        let (agent, around) = match self.follower.agents.iter().find(|agent| agent.id == id) {
            Some(agent) => (agent.clone(), self.follower.agents.clone()),
            None => {
                let history = Recorder::up_to_date()?.history;
                let agent =
                    history.agent(id)?.with_context(|| format!("no agent has the id {id}"))?;
                let around = history.ancestors(&agent)?;
                (agent, around)
            }
        };
        let mirror = Mirror::ask_for(&agent);
        let mut viewed = Viewed { agent, around, has_transcript: false, mirror, events: None };
        let transcript = viewed.transcript();
        viewed.has_transcript = transcript.is_some();
        viewed.read_on(&self.follower)?;
        let source = transcript.unwrap_or_else(|| Source::Entries(viewed.entries()));
        let header = self.header(&viewed);
        self.follower.refresh(viewed.folder())?;
        self.viewed = Some(viewed);
        Ok(Subject { header, source })
    }

    fn push(&mut self) -> Result<()> {
        self.follower.refresh(self.viewed.as_ref().and_then(Viewed::folder))?;
        let agents = &self.follower.agents;
        self.host.agents_changed(agents);
        let Some(mut viewed) = self.viewed.take() else { return Ok(()) };
        // An agent that has left the tree stays on view as it last stood.
        if let Some(agent) = agents.iter().find(|agent| agent.id == viewed.agent.id) {
            viewed.has_transcript &= agent.record_parts() == viewed.agent.record_parts();
            (viewed.agent, viewed.around) = (agent.clone(), agents.clone());
        }
        let grown = viewed.read_on(&self.follower);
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
            self.updates.send(Update::Entries(viewed.entries()));
        }
        self.viewed = Some(viewed);
        grown.map(drop)
    }

    fn header(&self, viewed: &Viewed) -> Header {
        let Viewed { agent, around, .. } = viewed;
        let mut header = subject::header(agent, around, viewed.events(), self.prices.as_ref());
        self.host.adorn(&mut header, agent, self.prices.as_ref());
        header
    }
}

impl Viewed {
    /// Asked again on every change, until it gives one.
    fn transcript(&self) -> Option<Source> {
        self.mirror.as_ref().map_or_else(|| subject::transcript(&self.agent), Mirror::source)
    }

    fn folder(&self) -> Option<PathBuf> {
        if self.mirror.is_some() {
            return Some(mirror::folder());
        }
        let record = self.agent.record.as_ref().filter(|_| observe::is_ours(&self.agent))?;
        Path::new(record).parent().map(Path::to_owned)
    }

    fn events(&self) -> &[Event] {
        self.events.as_ref().map_or(&[], |(events, _)| events)
    }

    /// The history's copy of an ended agent's transcript, or else what its events tell.
    fn entries(&self) -> Vec<Entry> {
        let recorder = Recorder::existing().filter(|_| !self.agent.is_live());
        let copy = recorder.and_then(|recorder| recorder.history.archived(self.agent.id).ok()?);
        copy.unwrap_or_else(|| story::entries(self.events()))
    }

    /// Says whether there were new events.
    fn read_on(&mut self, follower: &Follower) -> Result<bool> {
        if self.has_transcript && self.agent.steering.is_none() {
            return Ok(false);
        }
        let id = self.agent.id;
        let (events, cursor) = self.events.get_or_insert_with(|| {
            Recorder::existing().and_then(|recorder| recorder.events(id).ok()).unwrap_or_default()
        });
        let new = follower.read(cursor, |event| event.id() == id)?;
        let grown = !new.is_empty();
        *events = in_time_order([std::mem::take(events), new].into_iter().flatten().collect());
        Ok(grown)
    }
}
