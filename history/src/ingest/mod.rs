//! Takes in the journal. The cursor moves in the same transaction as the events that it passes,
//! so a process killed at any moment loses and doubles nothing.

mod import;
mod newer;
mod reimport;
pub(crate) mod rows;

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use rusqlite::{Connection, TransactionBehavior, params};
use subagents_core::event::{Event, Fact};
use subagents_core::registry::{Changed, Registry};
use subagents_core::secrets;
use subagents_core::time::Time;
use subagents_core::tree::{Agent, State};

pub use self::import::{Imported, OnRecord};
pub use self::newer::NewerLine;
pub(crate) use self::rows::{ROW_BYTES, key_of_subject, label_text};
use crate::error::Result;
use crate::shell_diffs;
use crate::store::{CachedRegistry, History, integer};

/// The next stretch of the journal.
#[derive(Default)]
pub struct Batch {
    pub events: Vec<Event>,
    /// Lines that were torn, foreign or newer.
    pub skipped: u64,
    pub newer: Vec<NewerLine>,
    /// Names the build of the program that read the stretch.
    pub reader: &'static str,
    /// Where the stretch ends, in the journal's own words.
    pub cursor: String,
}

impl History {
    /// Takes in one batch, which `read` gives from the cursor that it is handed. Returns how
    /// many events it held, or none if there was nothing new.
    pub fn ingest(
        &mut self,
        now: Time,
        read: impl FnOnce(Option<&str>) -> io::Result<Batch>,
    ) -> Result<Option<usize>> {
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let cursor: Option<String> =
            change.query_row("SELECT cursor FROM progress", [], |row| row.get(0))?;
        let batch = read(cursor.as_deref())?;
        if cursor.as_ref() == Some(&batch.cursor) {
            return Ok(None);
        }
        let mut registry = match self.cached_registry.take() {
            Some(cached) if Some(&cached.cursor) == cursor.as_ref() => cached.registry,
            _ => stored_registry(&change)?,
        };

        let count = batch.events.len();
        // While catching up, the present is where the journal has got to.
        let reached = batch.events.iter().map(|event| event.at).max().map(|at| at.min(now));
        let events = batch.events.into_iter().map(|event| fit_to_keep(event, self.keeps_content));
        let mut pending = rows::Pending::default();
        take_in(&change, &mut registry, events, &mut pending)?;
        if let Some(reached) = reached {
            save_abandoned(&change, registry.forget(reached), &mut pending)?;
        }
        rows::finish(&change, pending)?;
        newer::keep(&change, batch.reader, &batch.newer)?;

        store_registry(&change, &registry)?;
        change.execute(
            "UPDATE progress SET cursor = ?, skipped = skipped + ?",
            params![batch.cursor, integer(batch.skipped)],
        )?;
        change.commit()?;
        self.cached_registry = Some(CachedRegistry { cursor: batch.cursor, registry });
        Ok(Some(count))
    }
}

/// Stores the events, and the rows of the agents that they change.
fn take_in(
    db: &Connection,
    registry: &mut Registry,
    events: impl IntoIterator<Item = Event>,
    pending: &mut rows::Pending,
) -> Result<()> {
    let mut changed = BTreeSet::new();
    let mut by_agent = BTreeMap::<_, Vec<_>>::new();
    let mut visits = BTreeMap::new();
    for event in events {
        match registry.apply(&event) {
            Changed::Everything => {
                changed.extend(registry.groups());
                continue;
            }
            Changed::Group(group) => {
                changed.insert(group);
            }
            Changed::Moved { from, to } => changed.extend([from, to]),
        }
        if event.fact == Fact::Seen {
            visits.insert(event.id(), event.at);
        }
        by_agent.entry(event.id()).or_default().push(event);
    }

    for events in by_agent.values_mut() {
        rows::add_events(db, events, pending)?;
    }
    shell_diffs::recount(db, registry, &pending.miscounted)?;
    for (main, at) in visits {
        rows::mark_seen(db, main, at)?;
    }
    for agent in changed.into_iter().flat_map(|group| registry.group(group)) {
        rows::save_agent(db, agent, pending)?;
    }
    Ok(())
}

/// Ends the agents that the registry forgot while they were live.
pub(crate) fn save_abandoned(
    db: &Connection,
    forgotten: Vec<Agent>,
    pending: &mut rows::Pending,
) -> Result<()> {
    for agent in forgotten {
        if agent.is_live() && !agent.is_stand_in {
            rows::save_agent(db, abandoned(agent), pending)?;
        }
    }
    Ok(())
}

pub(crate) fn store_registry(db: &Connection, registry: &Registry) -> Result<()> {
    db.execute("UPDATE progress SET registry = ?", [serde_json::to_string(registry)?])?;
    Ok(())
}

pub(crate) fn stored_registry(db: &Connection) -> Result<Registry> {
    let stored: Option<String> =
        db.query_row("SELECT registry FROM progress", [], |row| row.get(0))?;
    Ok(stored.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default())
}

/// Masks an event's secrets, and takes out its content unless the history keeps content.
fn fit_to_keep(mut event: Event, keeps_content: bool) -> Event {
    if !keeps_content {
        event.fact = event.fact.to_store_without_content();
    }
    // Our own writers mask already, but anything can append to the journal.
    for text in event.fact.content() {
        if let std::borrow::Cow::Owned(masked) = secrets::mask(text) {
            *text = masked;
        }
    }
    event
}

/// The registry has given up on the agent, and the history must not say for ever that it runs.
fn abandoned(agent: Agent) -> Agent {
    Agent {
        state: State::Lost,
        reason: Some("nothing more was heard from it".into()),
        ended_at: Some(agent.updated_at),
        tool: None,
        question: None,
        ..agent
    }
}
