//! The events that the host does not have yet: from the journal, or from the history if the
//! journal was trimmed past the host's cursor.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Context, Result};
use subagents_core::event::{About, Event, Fact, Origin, Parent};
use subagents_core::{Agent, Time, tree};
use subagents_history::{Filter, Order, Prices};

use super::texts::Texts;
use crate::monitor::Monitor;
use crate::nodes::protocol::{BATCH_EVENTS, Batch, Carried};
use crate::store::journal::{Cursor, Journal};
use crate::store::{HistoryStore, requests};
use crate::system::System;

const BATCH_BYTES: usize = 256 << 10;
/// Events are not written in time order, so a recall starts this long before the host's newest.
const OVERLAP: Duration = Duration::from_secs(60);

pub struct Backlog {
    system: System,
    /// What the host calls this node.
    name: String,
    cursor: Cursor,
    /// The time of the last event that the host was sent.
    newest: Option<Time>,
    /// Events from the history that have yet to be sent.
    recalled: VecDeque<Event>,
    texts: Texts,
}

/// The events of a batch while it is being filled.
#[derive(Default)]
struct Load {
    events: Vec<Carried>,
    bytes: usize,
}

impl Load {
    fn add(&mut self, carried: Carried) {
        self.bytes += carried.event.get().len();
        self.bytes += carried.in_full.as_ref().map_or(0, String::len);
        self.bytes += carried.texts.iter().map(String::len).sum::<usize>();
        self.events.push(carried);
    }

    fn is_full(&self) -> bool {
        self.events.len() == BATCH_EVENTS || self.bytes > BATCH_BYTES
    }
}

impl Backlog {
    pub fn new(system: System, name: String, cursor: Cursor, newest: Option<Time>) -> Self {
        Self { system, name, cursor, newest, recalled: VecDeque::new(), texts: Texts::default() }
    }

    pub fn next(&mut self, monitor: &Monitor) -> Result<Batch> {
        if self.recalled.is_empty() {
            self.next_from_journal(monitor)
        } else {
            Ok(self.next_from_history(monitor))
        }
    }

    fn next_from_history(&mut self, monitor: &Monitor) -> Batch {
        let mut load = Load::default();
        while !load.is_full()
            && let Some(event) = self.recalled.pop_front()
        {
            self.pack(&mut load, event, monitor);
        }
        Batch { events: load.events, has_more: true, ..Batch::default() }
    }

    fn next_from_journal(&mut self, monitor: &Monitor) -> Result<Batch> {
        let mut read = Vec::new();
        let mut cursor = self.cursor;
        let progress = Journal::new(self.system).read(&mut cursor, |event, past_event| {
            read.push((event, past_event));
            let has_room = read.len() < BATCH_EVENTS;
            if has_room { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        if progress.context("cannot read the node's journal")?.has_gap {
            self.recall()?;
            return Ok(Batch { has_more: true, ..Batch::default() });
        }

        let mut has_more = read.len() == BATCH_EVENTS;
        let mut load = Load::default();
        for (event, past_event) in read {
            self.pack(&mut load, event, monitor);
            if load.is_full() {
                cursor = past_event;
                has_more = true;
                break;
            }
        }
        self.cursor = cursor;
        Ok(Batch { events: load.events, has_more, cursor: Some(cursor), ..Batch::default() })
    }

    fn pack(&mut self, load: &mut Load, event: Event, monitor: &Monitor) {
        self.newest = Some(event.at);
        let texts = self.texts.unsent(self.system, &event);
        if let Some(carried) = carry(self.system, event, &self.name, monitor) {
            load.add(Carried { texts, ..carried });
        }
    }

    /// Queues the history's events that the host lacks. A new host gets only the agents that `ps`
    /// would show, but all of their events.
    fn recall(&mut self) -> Result<()> {
        let mut stored = HistoryStore::open(self.system)?;
        stored.flush()?;
        // The cursor comes first: if another process flushes in between, events only repeat.
        let cursor = stored.cursor()?;
        let from = self.newest.map(|newest| newest - OVERLAP);
        let since = from.unwrap_or(self.system.now() - tree::ENDINGS_KEPT);
        let filter = Filter { since: Some(since), includes_stand_ins: true, ..Filter::default() };

        let mut recalled = Vec::new();
        for id in stored.history.list(&filter, Order::Start, usize::MAX, &Prices::new("")?)? {
            let Some(agent) = stored.history.agent(id)?.filter(Agent::is_local) else { continue };
            let mut events = stored.history.events(id)?;
            // The history keeps an ending that was inferred, but not always the event behind it.
            if !events.iter().any(|event| matches!(event.fact, Fact::End { .. })) {
                events.extend(agent.ending());
            }
            recalled.extend(events.into_iter().filter(|event| Some(event.at) >= from));
        }
        recalled.sort_by_key(|event| event.at);
        self.recalled = recalled.into();
        self.cursor = cursor;
        Ok(())
    }
}

/// An event as the link carries it. None for the events of this machine's own nodes, and for news
/// of its clock, which the host measures itself.
fn carry(system: System, mut event: Event, name: &str, monitor: &Monitor) -> Option<Carried> {
    if event.from.node.is_some() || event.fact == Fact::ClockSetBack {
        return None;
    }

    let id = event.id();
    let mut in_full = None;
    let mut choices = None;
    match &mut event.fact {
        // On the host, the node's name is part of every id.
        Fact::Start(About { parent: Some(Parent::Agent(id)), .. })
        | Fact::Describe(About { parent: Some(Parent::Agent(id)), .. })
        | Fact::Succeeded { by: id } => {
            if let Some(parent) = super::find(system, monitor, *id) {
                *id = Origin { node: Some(name.to_owned()), ..Origin::clone(&parent.origin) }
                    .id(parent.source_id.as_deref());
            }
        }
        Fact::Question(question) => {
            in_full = requests::text(system, id, &question.key);
            choices = Some(requests::choices(system, id, &question.key));
        }
        _ => {}
    }
    Some(Carried {
        event: serde_json::value::to_raw_value(&event).ok()?,
        in_full,
        choices,
        texts: Vec::new(),
    })
}
