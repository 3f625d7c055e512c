//! Takes in the journal. The cursor moves in the same transaction as the events that it passes,
//! so a process killed at any moment loses and doubles nothing.

mod import;
mod rows;

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use rusqlite::{TransactionBehavior, params};
use subagents_core::event::{Event, Fact};
use subagents_core::registry::{Changed, Registry};
use subagents_core::secrets;
use subagents_core::time::Time;
use subagents_core::tree::{Agent, State};

pub use self::import::{Imported, OnRecord};
pub(crate) use self::rows::{ROW_BYTES, key_of, label_text};
use crate::error::Result;
use crate::shell_diffs;
use crate::store::{History, integer};

/// The next stretch of the journal.
pub struct Batch {
    pub events: Vec<Event>,
    /// Lines that were torn or foreign.
    pub skipped: u64,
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
        let mut batch = read(cursor.as_deref())?;
        if cursor.as_ref() == Some(&batch.cursor) {
            return Ok(None);
        }
        let mut registry = match self.reduced.take() {
            Some((held, registry)) if Some(&held) == cursor.as_ref() => registry,
            _ => stored_registry(&change)?,
        };

        let mut changed = BTreeSet::new();
        let mut by_agent = BTreeMap::<_, Vec<_>>::new();
        let mut visits = BTreeMap::new();
        let count = batch.events.len();
        // While catching up, the present is where the journal has got to.
        let reached = batch.events.iter().map(|event| event.at).max().map(|at| at.min(now));
        for event in batch.events.drain(..).map(|event| fit_to_keep(event, self.content)) {
            match registry.apply(&event) {
                Changed::Everything => {
                    changed.extend(registry.groups());
                    continue;
                }
                Changed::Group(group) => _ = changed.insert(group),
                Changed::Moved { from, to } => changed.extend([from, to]),
            }
            if event.fact == Fact::Seen {
                visits.insert(event.id(), event.at);
            }
            by_agent.entry(event.id()).or_default().push(event);
        }
        let mut pending = rows::Pending::default();
        for events in by_agent.values_mut() {
            rows::add_events(&change, events, &mut pending)?;
        }
        shell_diffs::recount(&change, &mut registry, &pending.miscounted)?;
        visits.into_iter().try_for_each(|(main, at)| rows::mark_seen(&change, main, at))?;
        for agent in changed.into_iter().flat_map(|group| registry.group(group)) {
            rows::save_agent(&change, agent, &mut pending)?;
        }
        let forgotten = reached.map(|reached| registry.forget(reached)).unwrap_or_default();
        for agent in forgotten.into_iter().filter(|agent| agent.is_live() && !agent.stand_in) {
            rows::save_agent(&change, abandoned(agent), &mut pending)?;
        }
        rows::finish(&change, pending)?;
        change.execute(
            "UPDATE progress SET cursor = ?, registry = ?, skipped = skipped + ?",
            params![batch.cursor, serde_json::to_string(&registry)?, integer(batch.skipped)],
        )?;
        change.commit()?;
        self.reduced = Some((batch.cursor, registry));
        Ok(Some(count))
    }
}

pub(crate) fn stored_registry(db: &rusqlite::Connection) -> Result<Registry> {
    let stored: Option<String> =
        db.query_row("SELECT registry FROM progress", [], |row| row.get(0))?;
    Ok(stored.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default())
}

fn fit_to_keep(mut event: Event, content: bool) -> Event {
    if !content {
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

/// The registry has given up on it, and the record must not say for ever that it runs.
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
