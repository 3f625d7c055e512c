//! Takes in past sessions, which never were in the journal. Each is stored whole or not at all.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{Connection, TransactionBehavior, params};
use subagents_core::event::{Event, Fact};
use subagents_core::registry::Registry;
use subagents_core::transcript::Entry;
use subagents_core::{Agent, AgentId, Time};

use super::{fit_to_keep, reimport, rows};
use crate::error::Result;
use crate::retention::remains;
use crate::store::History;
use crate::{archive, edits, search};

/// One session, ready to be stored. It needs no database, so any thread can make it.
pub struct Imported {
    written_at: Time,
    pub agents: Vec<Agent>,
    /// The agents whose own transcripts are gone. What is on record of them already is better.
    pub gone: BTreeSet<AgentId>,
    events: BTreeMap<AgentId, Vec<Event>>,
    transcripts: BTreeMap<AgentId, Transcript>,
    /// Each edit, with the texts that it names.
    edits: Vec<(Event, Vec<Vec<u8>>)>,
    is_spending_only: bool,
}

struct Transcript {
    json: String,
    text_to_index: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OnRecord {
    No,
    /// The conversation was imported as the harness had written it at this time.
    Imported(Time),
    /// The same, but only its spending is kept.
    SpendingOnly(Time),
    /// The conversation was reported while it ran.
    Reported,
}

impl Imported {
    /// Each edit comes with the texts that it names.
    pub fn new(
        written_at: Time,
        events: Vec<Event>,
        transcripts: impl Iterator<Item = (AgentId, Vec<Entry>)>,
        edits: Vec<(Event, Vec<Vec<u8>>)>,
        content: bool,
    ) -> Result<Self> {
        let mut registry = Registry::default();
        let mut by_agent = BTreeMap::<_, Vec<_>>::new();
        for event in events.into_iter().chain(edits.iter().map(|(event, _)| event.clone())) {
            let event = fit_to_keep(event, content);
            registry.apply(&event);
            by_agent.entry(event.id()).or_default().push(event);
        }
        let mut kept = BTreeMap::new();
        for (id, mut entries) in transcripts {
            if !content || entries.is_empty() {
                continue;
            }
            for entry in &mut entries {
                archive::shorten(entry);
            }
            let json = serde_json::to_string(&entries)?;
            kept.insert(id, Transcript { json, text_to_index: archive::text_of(&mut entries) });
        }

        let edits = if content { edits } else { Vec::new() };
        Ok(Self {
            written_at,
            agents: registry.tree(),
            gone: BTreeSet::new(),
            events: by_agent,
            transcripts: kept,
            edits,
            is_spending_only: false,
        })
    }

    /// Only what pruning would leave of the session.
    pub fn spending_only(mut self) -> Self {
        for events in self.events.values_mut() {
            events.retain(|event| {
                matches!(
                    event.fact,
                    Fact::ModelRequest(_)
                        | Fact::CostTotal(_)
                        | Fact::Checkout(_)
                        | Fact::Edited(_)
                )
            });
            for event in events {
                event.fact = event.fact.to_store_without_content();
            }
        }
        Self {
            agents: self.agents.into_iter().map(remains::of).collect(),
            transcripts: BTreeMap::new(),
            edits: Vec::new(),
            is_spending_only: true,
            ..self
        }
    }

    /// Roughly the memory that the session takes.
    pub fn bytes(&self) -> usize {
        const EVENT_BYTES: usize = 1024;
        let transcripts: usize = self
            .transcripts
            .values()
            .map(|transcript| transcript.json.len() + transcript.text_to_index.len())
            .sum();
        let texts: usize = self.edits.iter().flat_map(|(_, texts)| texts).map(Vec::len).sum();
        let events: usize = self.events.values().map(Vec::len).sum();
        transcripts + texts + events * EVENT_BYTES
    }
}

impl History {
    /// Whether a conversation of this machine's is in the history, by the harness's id for it.
    pub fn on_record(&self, harness: &str, conversation: &str) -> Result<OnRecord> {
        // A live report leaves a process or a session. Such a row sorts first, as a null.
        let mut statement = self.db.prepare_cached(
            "SELECT iif(agent ->> 'process' IS NULL AND session IS NULL, imported_as_of) AS as_of,
                 pruned
             FROM agents JOIN details USING (key)
             WHERE (source_id = ?1 OR conversation = ?1) AND harness = ?2 AND status NOT NULL
                 AND origin ->> 'node' IS NULL AND origin ->> 'proxy' IS NULL
             ORDER BY as_of LIMIT 1",
        )?;
        let mut rows = statement.query([conversation, harness])?;
        let Some(row) = rows.next()? else { return Ok(OnRecord::No) };
        let (as_of, is_pruned): (Option<i64>, bool) = row.try_into()?;
        Ok(match as_of {
            None => OnRecord::Reported,
            Some(as_of) if is_pruned => OnRecord::SpendingOnly(Time(as_of)),
            Some(as_of) => OnRecord::Imported(Time(as_of)),
        })
    }

    pub fn import(&mut self, sessions: Vec<Imported>) -> Result<()> {
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut pending = rows::Pending::default();
        for mut session in sessions {
            for agent in std::mem::take(&mut session.agents) {
                store_agent(&change, agent, &mut session, &mut pending)?;
            }
            for (event, texts) in &session.edits {
                edits::keep_texts(&change, event, texts.iter().map(Vec::as_slice))?;
            }
        }
        rows::finish(&change, pending)?;
        Ok(change.commit()?)
    }

    /// Sums up the sessions of which only the spending was imported. This waits until all are in,
    /// because a request can be given back to an earlier session only while it has its own row.
    pub fn finish_import(&mut self) -> Result<()> {
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let reduced = remains::reduce_pruned(&change)?;
        change.commit()?;
        if reduced > 0 {
            self.shrink()?;
        }
        Ok(())
    }
}

fn store_agent(
    db: &Connection,
    agent: Agent,
    session: &mut Imported,
    pending: &mut rows::Pending,
) -> Result<()> {
    let mut events = session.events.remove(&agent.id).unwrap_or_default();
    match reimport::stored_key(db, &agent)? {
        Some(key) if session.gone.contains(&agent.id) => {
            db.prepare_cached("UPDATE agents SET imported_as_of = ? WHERE key = ?")?
                .execute([session.written_at.0, key])?;
            return Ok(());
        }
        Some(key) => {
            reimport::remove_outdated_events(db, key, &events)?;
            reimport::remove_outdated_requests(db, key, &events)?;
        }
        None => {}
    }
    if agent.parent.is_some() && !session.gone.contains(&agent.id) {
        reimport::remove_earlier_row(db, &agent)?;
    }

    let key = rows::key_of_agent(db, &agent)?;
    rows::bring_back(db, key, &agent, pending)?;
    rows::add_events(db, &mut events, pending)?;

    if let Some(Transcript { json, text_to_index }) = session.transcripts.remove(&agent.id) {
        db.prepare_cached("INSERT OR REPLACE INTO transcripts VALUES (?, 0, ?)")?
            .execute(params![key, json])?;
        pending.index(key, search::TRANSCRIPT, text_to_index);
    }
    rows::save_agent(db, agent, pending)?;

    db.prepare_cached(
        "UPDATE agents SET archive_due = 0, imported_as_of = ?, pruned = ? WHERE key = ?",
    )?
    .execute(params![session.written_at.0, session.is_spending_only, key])?;
    Ok(())
}
