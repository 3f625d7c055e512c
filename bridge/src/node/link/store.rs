//! Puts what a link brings into the journal, and only then moves the link's cursor.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use subagents_core::event::{Event, Fact, Origin};
use subagents_core::registry::Registry;
use subagents_core::text;
use subagents_core::time::Time;

use crate::door::request;
use crate::journal::{Cursor, Journal};
use crate::node::admit::Gate;
use crate::node::enrolled::Node;
use crate::node::protocol::{self, Ask, Batch, Carried};
use crate::node::standing::{Phase, Standing};
use crate::{clock, process};

pub struct Store {
    name: String,
    gate: Gate,
    pub standing: Standing,
    saved: Standing,
    /// What the journal was last told of the link.
    online: Option<bool>,
}

impl Store {
    pub fn open(node: &Node, registry: &Registry) -> Self {
        let (name, saved) = (node.name.clone(), Standing::of(&node.name));
        let mut standing = Standing {
            holder: process::myself(),
            phase: Phase::Connecting,
            since: clock::now(),
            ..saved.clone()
        };
        if standing.command != node.command {
            (standing.command, standing.cursor, standing.newest) =
                (node.command.clone(), Cursor::default(), None);
        }
        let mut store =
            Self { gate: Gate::new(&name, registry), name, standing, saved, online: None };
        // A holder that was killed could not say so.
        if store.saved.holder.is_some() {
            store.say_online(false);
        }
        let _ = store.save();
        store
    }

    pub fn resume(&self) -> Ask {
        let Standing { cursor, newest, .. } = self.standing;
        Ask::Resume { name: self.name.clone(), cursor, newest: newest.map(|(at, _)| at) }
    }

    pub fn keep(&mut self, batch: &Batch, asked_at: Time, caught_up: bool) -> Result<()> {
        let most = protocol::BATCH_EVENTS;
        ensure!(batch.events.len() <= most, "it sent more than {most} events at once");
        let now = clock::now();
        self.standing.skew.correct(batch.now, asked_at + Duration::from_micros(batch.held), now);
        // Should we die before the cursor moves, the same events come again with the same stamps.
        self.save()?;

        if let Some(refusal) = &batch.refusal {
            self.note_error(&anyhow!("it did not take an order: {refusal}"));
        }
        self.gate.begin_batch(now, batch.events.len());
        let (mut events, mut newest) = (Vec::new(), None);
        for (carried, nth) in batch.events.iter().zip(0..) {
            match self.receive(carried, batch.cursor.is_none(), Time(now.0 + nth)) {
                Ok((theirs, event)) => {
                    newest = newest.max(Some(theirs.min(batch.now)));
                    events.push(event);
                }
                Err(why) => {
                    self.standing.refused += 1;
                    self.note_error(&why.context("refused an event"));
                }
            }
        }
        Journal::default().append_and_tend(&events).context("cannot write the journal")?;
        if let Some(cursor) = batch.cursor {
            self.standing.cursor = cursor;
            self.standing.newest =
                newest.map(|at| (at, self.standing.skew)).or(self.standing.newest);
        }
        if caught_up {
            self.enter(Phase::Online);
        }
        self.save()
    }

    /// Gives the node's stamp, and the event as it is to be stored.
    fn receive(
        &mut self,
        carried: &Carried,
        is_recalled: bool,
        now: Time,
    ) -> Result<(Time, Event)> {
        let event: Event = serde_json::from_str(carried.event.get())?;
        let theirs = event.at;
        let had_before =
            self.standing.newest.filter(|(newest, _)| is_recalled && theirs <= *newest);
        let skew = had_before.map_or(self.standing.skew, |(_, skew)| skew);
        let event =
            self.gate.admit(Event { at: skew.ours(theirs, now).unwrap_or(now), ..event })?;
        if let (Fact::Question(question), Some(in_full)) = (&event.fact, &carried.in_full) {
            request::keep_in_full(event.id(), &question.key, in_full);
        }
        Ok((theirs, event))
    }

    pub fn went_down(&mut self, why: Option<anyhow::Error>) {
        why.iter().for_each(|why| self.note_error(why));
        self.enter(Phase::Offline);
        let _ = self.save();
    }

    pub fn let_go(mut self) {
        self.standing.holder = None;
        self.went_down(None);
    }

    fn note_error(&mut self, error: &anyhow::Error) {
        self.standing.last_error = Some((clock::now(), text::label(&format!("{error:#}"))));
    }

    fn enter(&mut self, phase: Phase) {
        if self.standing.phase != phase {
            (self.standing.phase, self.standing.since) = (phase, clock::now());
        }
        self.say_online(phase == Phase::Online);
    }

    fn say_online(&mut self, online: bool) {
        if self.online != Some(online) {
            let from = Origin { node: Some(self.name.clone()), ..Origin::default() };
            let said = Journal::default().append(&[Event::new(
                clock::now(),
                from,
                None,
                Fact::Link { online },
            )]);
            self.online = said.ok().map(|_| online);
        }
    }

    fn save(&mut self) -> Result<()> {
        if self.standing != self.saved {
            self.standing.save(&self.name).context("cannot save the link's place")?;
            self.saved = self.standing.clone();
        }
        Ok(())
    }
}
