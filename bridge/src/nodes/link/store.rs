//! Puts what a link brings into the journal, and only then moves the link's cursor.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use subagents_core::event::{Event, Fact, Origin};
use subagents_core::registry::Registry;
use subagents_core::{Time, text};

use crate::nodes::admit::EventFilter;
use crate::nodes::enrolled::Node;
use crate::nodes::protocol::{self, Ask, Batch, Carried};
use crate::nodes::state::{LinkState, Phase};
use crate::store::journal::{Cursor, Journal};
use crate::store::{HistoryStore, requests};
use crate::system::{System, process};

pub struct Store {
    pub system: System,
    name: String,
    filter: EventFilter,
    pub state: LinkState,
    /// The state as it is on disk.
    saved: LinkState,
    /// What the journal was last told of the link: `Online` or `Offline`.
    announced: Option<Phase>,
}

/// An event that was admitted.
struct Received {
    /// Its time by the node's clock.
    node_time: Time,
    /// As it is to be stored.
    event: Event,
}

impl Store {
    pub fn open(system: System, node: &Node, registry: &Registry) -> Self {
        let saved = LinkState::of(system, &node.name);
        let mut state = LinkState {
            holder: process::myself(),
            phase: Phase::Connecting,
            since: system.now(),
            ..saved.clone()
        };
        // Another command may lead to another machine, where the cursor means nothing.
        if state.command != node.command {
            state.command = node.command.clone();
            state.cursor = Cursor::default();
            state.newest = None;
        }

        let filter = EventFilter::new(&node.name, registry);
        let name = node.name.clone();
        let mut store = Self { system, filter, name, state, saved, announced: None };
        // A holder that was killed could not say that the link went down.
        if store.saved.holder.is_some() {
            store.announce(Phase::Offline);
        }
        let _ = store.save();
        store
    }

    pub fn resume(&self) -> Ask {
        let LinkState { cursor, newest, .. } = self.state;
        Ask::Resume { name: self.name.clone(), cursor, newest: newest.map(|(at, _)| at) }
    }

    pub fn keep(&mut self, batch: &Batch, asked_at: Time, caught_up: bool) -> Result<()> {
        let max = protocol::BATCH_EVENTS;
        ensure!(batch.events.len() <= max, "it sent more than {max} events at once");
        // The node keeps what we do not take.
        Journal::new(self.system).check_room().context("cannot write the journal")?;

        let now = self.system.now();
        self.state.skew.correct(batch.now, asked_at + Duration::from_micros(batch.held), now);
        // Should we die before the cursor moves, the same events come again with the same stamps.
        self.save()?;

        if let Some(refusal) = batch.refused.last() {
            self.note_error(&anyhow!("it did not take an order: {}", refusal.why));
        }
        self.filter.begin_batch(now, batch.events.len());
        let mut events = Vec::new();
        let mut newest = None;
        for (carried, received_at) in batch.events.iter().zip(now.and_moments_after()) {
            match self.receive(carried, batch, received_at) {
                Ok(Received { node_time, event }) => {
                    newest = newest.max(Some(node_time.min(batch.now)));
                    events.push(event);
                }
                Err(why) => {
                    self.state.refused += 1;
                    self.note_error(&why.context("refused an event"));
                }
            }
        }

        let journal = Journal::new(self.system);
        journal.append_and_compact(&events).context("cannot write the journal")?;
        if let Some(cursor) = batch.cursor {
            self.state.cursor = cursor;
            if let Some(newest) = newest {
                self.state.newest = Some((newest, self.state.skew));
            }
        }
        if caught_up {
            self.enter(Phase::Online);
        }
        self.save()
    }

    fn receive(&mut self, carried: &Carried, batch: &Batch, now: Time) -> Result<Received> {
        let event: Event = serde_json::from_str(carried.event.get())?;
        let node_time = event.at;
        // The node's history may repeat an event that we have. With the old skew it gets the same
        // time as before, and so counts as a duplicate.
        let is_from_history = batch.cursor.is_none();
        let skew = match self.state.newest {
            Some((newest, old_skew)) if is_from_history && node_time <= newest => old_skew,
            _ => self.state.skew,
        };
        let at = skew.to_our_time(node_time, now).unwrap_or(now);
        let event = self.filter.admit(Event { at, ..event })?;

        if let Fact::Question(question) = &event.fact
            && let Some(in_full) = &carried.in_full
        {
            let choices = carried.choices.clone().unwrap_or_default();
            requests::keep(self.system, event.id(), &question.key, in_full, &choices);
        }
        if !event.fact.files().is_empty() {
            let texts = carried.texts.iter().map(|text| BASE64_STANDARD.decode(text));
            let texts: Vec<_> = texts.collect::<Result<_, _>>()?;
            let mut history = HistoryStore::open(self.system)?.history;
            history.keep_texts(&event, texts.iter().map(Vec::as_slice))?;
        }
        Ok(Received { node_time, event })
    }

    pub fn went_down(&mut self, why: Option<anyhow::Error>) {
        if let Some(why) = why {
            self.note_error(&why);
        }
        self.enter(Phase::Offline);
        let _ = self.save();
    }

    /// Records that the link is offline, and that no process runs it any more.
    pub fn record_stop(mut self) {
        self.state.holder = None;
        self.went_down(None);
    }

    fn note_error(&mut self, error: &anyhow::Error) {
        self.state.last_error = Some((self.system.now(), text::label(&format!("{error:#}"))));
    }

    fn enter(&mut self, phase: Phase) {
        if self.state.phase != phase {
            self.state.phase = phase;
            self.state.since = self.system.now();
        }
        self.announce(phase);
    }

    /// Tells the journal whether the link is up, unless it knows. A failed write is tried again at
    /// the next call.
    fn announce(&mut self, phase: Phase) {
        if self.announced == Some(phase) {
            return;
        }
        let from = Origin { node: Some(self.name.clone()), ..Origin::default() };
        let fact = Fact::Link { online: phase == Phase::Online };
        let is_written = Journal::new(self.system).note(&from, None, fact).is_ok();
        self.announced = is_written.then_some(phase);
    }

    fn save(&mut self) -> Result<()> {
        if self.state != self.saved {
            self.state.save(self.system, &self.name).context("cannot save the link's place")?;
            self.saved = self.state.clone();
        }
        Ok(())
    }
}
