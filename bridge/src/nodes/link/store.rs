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
    saved: LinkState,
    /// What the journal was last told of the link.
    online: Option<bool>,
}

impl Store {
    pub fn open(system: System, node: &Node, registry: &Registry) -> Self {
        let (name, saved) = (node.name.clone(), LinkState::of(system, &node.name));
        let mut state = LinkState {
            holder: process::myself(),
            phase: Phase::Connecting,
            since: system.now(),
            ..saved.clone()
        };
        if state.command != node.command {
            (state.command, state.cursor, state.newest) =
                (node.command.clone(), Cursor::default(), None);
        }
        let filter = EventFilter::new(&name, registry);
        let mut store = Self { system, filter, name, state, saved, online: None };
        // A holder that was killed could not say so.
        if store.saved.holder.is_some() {
            store.say_online(false);
        }
        let _ = store.save();
        store
    }

    pub fn resume(&self) -> Ask {
        let LinkState { cursor, newest, .. } = self.state;
        Ask::Resume { name: self.name.clone(), cursor, newest: newest.map(|(at, _)| at) }
    }

    pub fn keep(&mut self, batch: &Batch, asked_at: Time, caught_up: bool) -> Result<()> {
        let most = protocol::BATCH_EVENTS;
        ensure!(batch.events.len() <= most, "it sent more than {most} events at once");
        // The node keeps what we do not take.
        Journal::new(self.system).check_room().context("cannot write the journal")?;
        let now = self.system.now();
        self.state.skew.correct(batch.now, asked_at + Duration::from_micros(batch.held), now);
        // Should we die before the cursor moves, the same events come again with the same stamps.
        self.save()?;

        if let Some(refusal) = &batch.refusal {
            self.note_error(&anyhow!("it did not take an order: {refusal}"));
        }
        self.filter.begin_batch(now, batch.events.len());
        let (mut events, mut newest) = (Vec::new(), None);
        for (carried, nth) in batch.events.iter().zip(0..) {
            match self.receive(carried, batch.cursor.is_none(), Time(now.0 + nth)) {
                Ok((theirs, event)) => {
                    newest = newest.max(Some(theirs.min(batch.now)));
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
            self.state.newest = newest.map(|at| (at, self.state.skew)).or(self.state.newest);
        }
        if caught_up {
            self.enter(Phase::Online);
        }
        self.save()
    }

    /// Gives the node's stamp, and the event as it is to be stored.
    fn receive(&mut self, carried: &Carried, recalled: bool, now: Time) -> Result<(Time, Event)> {
        let event: Event = serde_json::from_str(carried.event.get())?;
        let theirs = event.at;
        let had_before = self.state.newest.filter(|(newest, _)| recalled && theirs <= *newest);
        let skew = had_before.map_or(self.state.skew, |(_, skew)| skew);
        let event =
            self.filter.admit(Event { at: skew.ours(theirs, now).unwrap_or(now), ..event })?;
        if let (Fact::Question(question), Some(in_full)) = (&event.fact, &carried.in_full) {
            let choices = carried.choices.clone().unwrap_or_default();
            requests::keep(self.system, event.id(), &question.key, in_full, &choices);
        }
        if !event.fact.files().is_empty() {
            let texts = carried.texts.iter().map(|text| BASE64_STANDARD.decode(text));
            let texts: Vec<_> = texts.collect::<Result<_, _>>()?;
            let mut history = HistoryStore::open(self.system)?.history;
            history.keep_texts(&event, texts.iter().map(Vec::as_slice))?;
        }
        Ok((theirs, event))
    }

    pub fn went_down(&mut self, why: Option<anyhow::Error>) {
        why.iter().for_each(|why| self.note_error(why));
        self.enter(Phase::Offline);
        let _ = self.save();
    }

    pub fn let_go(mut self) {
        self.state.holder = None;
        self.went_down(None);
    }

    fn note_error(&mut self, error: &anyhow::Error) {
        self.state.last_error = Some((self.system.now(), text::label(&format!("{error:#}"))));
    }

    fn enter(&mut self, phase: Phase) {
        if self.state.phase != phase {
            (self.state.phase, self.state.since) = (phase, self.system.now());
        }
        self.say_online(phase == Phase::Online);
    }

    fn say_online(&mut self, online: bool) {
        if self.online != Some(online) {
            let from = Origin { node: Some(self.name.clone()), ..Origin::default() };
            let said = Journal::new(self.system).note(&from, None, Fact::Link { online });
            self.online = said.ok().map(|_| online);
        }
    }

    fn save(&mut self) -> Result<()> {
        if self.state != self.saved {
            self.state.save(self.system, &self.name).context("cannot save the link's place")?;
            self.saved = self.state.clone();
        }
        Ok(())
    }
}
