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
    newest: Option<Time>,
    recalled: VecDeque<Event>,
    texts: Texts,
}

impl Backlog {
    pub fn new(system: System, name: String, cursor: Cursor, newest: Option<Time>) -> Self {
        Self { system, name, cursor, newest, recalled: VecDeque::new(), texts: Texts::default() }
    }

    pub fn next(&mut self, monitor: &Monitor) -> Result<Batch> {
        let (mut events, mut bytes, mut more) = (Vec::new(), 0, false);
        let mut pack = |event: Event| {
            self.newest = Some(event.at);
            let texts = self.texts.unsent(self.system, &event);
            if let Some(carried) = carry(self.system, event, &self.name, monitor) {
                bytes += texts.iter().map(String::len).sum::<usize>();
                let carried = Carried { texts, ..carried };
                bytes +=
                    carried.event.get().len() + carried.in_full.as_ref().map_or(0, String::len);
                events.push(carried);
            }
            more = events.len() == BATCH_EVENTS || bytes > BATCH_BYTES;
            if more { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        if !self.recalled.is_empty() {
            let _ = std::iter::from_fn(|| self.recalled.pop_front()).try_for_each(pack);
            return Ok(Batch { events, more: true, ..Batch::default() });
        }
        let (mut read, mut cursor) = (Vec::new(), self.cursor);
        let progress = Journal::new(self.system).read(&mut cursor, |event, past| {
            read.push((event, past));
            let has_room = read.len() < BATCH_EVENTS;
            if has_room { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        if progress.context("cannot read the node's journal")?.gap {
            self.recall()?;
            return Ok(Batch { more: true, ..Batch::default() });
        }
        let is_full = read.len() == BATCH_EVENTS;
        let stopped_at =
            read.into_iter().find_map(|(event, past)| pack(event).is_break().then_some(past));
        self.cursor = stopped_at.unwrap_or(cursor);
        Ok(Batch { events, more: more || is_full, cursor: Some(self.cursor), ..Batch::default() })
    }

    /// A new host gets only the agents that `ps` would show, but each of them whole.
    fn recall(&mut self) -> Result<()> {
        let mut stored = HistoryStore::open(self.system)?;
        stored.flush()?;
        // The cursor comes first: if another process flushes in between, events only repeat.
        let cursor = stored.cursor()?;
        let from = self.newest.map(|newest| newest - OVERLAP);
        let since = from.unwrap_or(self.system.now() - tree::ENDINGS_KEPT);
        let filter = Filter { since: Some(since), stand_ins: true, ..Filter::default() };
        let mut recalled = Vec::new();
        for id in stored.history.list(&filter, Order::Start, usize::MAX, &Prices::new("")?)? {
            let Some(agent) = stored.history.agent(id)?.filter(Agent::is_local) else { continue };
            let mut events = stored.history.events(id)?;
            // The history keeps an ending that was concluded, but not always what it came from.
            if !events.iter().any(|event| matches!(event.fact, Fact::End { .. })) {
                events.extend(agent.ending());
            }
            recalled.extend(events.into_iter().filter(|event| Some(event.at) >= from));
        }
        recalled.sort_by_key(|event| event.at);
        (self.recalled, self.cursor) = (recalled.into(), cursor);
        Ok(())
    }
}

/// None for news of this machine's own nodes, and of its clock, which the host measures itself.
fn carry(system: System, mut event: Event, name: &str, monitor: &Monitor) -> Option<Carried> {
    if event.from.node.is_some() || event.fact == Fact::ClockSetBack {
        return None;
    }
    let (id, mut in_full, mut choices) = (event.id(), None, None);
    match &mut event.fact {
        // On the host, the node's name is part of every id.
        Fact::Start(About { parent: Some(Parent::Agent(id)), .. })
        | Fact::Describe(About { parent: Some(Parent::Agent(id)), .. })
        | Fact::Succeeded { by: id } => {
            if let Some(parent) = super::find(system, monitor, *id) {
                *id = Origin { node: Some(name.to_owned()), ..parent.origin }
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
