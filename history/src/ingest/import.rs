//! Takes in past sessions, which never were in the journal. Each is stored whole or not at all.

use std::collections::BTreeMap;

use rusqlite::{TransactionBehavior, params};
use subagents_core::event::Event;
use subagents_core::registry::Registry;
use subagents_core::transcript::Entry;
use subagents_core::{Agent, AgentId, Time};

use super::{fit_to_keep, key_of, rows};
use crate::error::Result;
use crate::store::History;
use crate::{archive, edits, search};

/// One session, ready to be stored. Making it needs no database, so any thread can.
pub struct Imported {
    written_at: Time,
    pub agents: Vec<Agent>,
    events: BTreeMap<AgentId, Vec<Event>>,
    /// As JSON, and as text to index.
    transcripts: BTreeMap<AgentId, (String, String)>,
    edits: Vec<(Event, Vec<Vec<u8>>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OnRecord {
    No,
    /// It was imported as the harness had written it at this time.
    Imported(Time),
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
        let (mut registry, mut by_agent) = (Registry::default(), BTreeMap::<_, Vec<_>>::new());
        for event in events.into_iter().chain(edits.iter().map(|(event, _)| event.clone())) {
            let event = fit_to_keep(event, content);
            registry.apply(&event);
            by_agent.entry(event.id()).or_default().push(event);
        }
        let mut kept = BTreeMap::new();
        for (id, mut entries) in transcripts.filter(|(_, entries)| content && !entries.is_empty()) {
            entries.iter_mut().for_each(archive::shorten);
            kept.insert(id, (serde_json::to_string(&entries)?, archive::text_of(&mut entries)));
        }
        let edits = if content { edits } else { Vec::new() };
        Ok(Self { written_at, agents: registry.tree(), events: by_agent, transcripts: kept, edits })
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let transcripts = self.transcripts.values().map(|(json, text)| json.len() + text.len());
        let texts = self.edits.iter().flat_map(|(_, texts)| texts).map(Vec::len);
        transcripts.chain(texts).chain(self.events.values().map(|events| events.len() * 1024)).sum()
    }
}

impl History {
    /// Whether a conversation of this machine's is on record, by the harness's id for it.
    pub fn on_record(&self, harness: &str, conversation: &str) -> Result<OnRecord> {
        let mut statement = self.db.prepare_cached(
            "SELECT iif(agent ->> 'process' IS NULL AND session IS NULL, imported_as_of)
             FROM agents JOIN details USING (key)
             WHERE (source_id = ?1 OR conversation = ?1) AND harness = ?2 AND status NOT NULL
                 AND origin ->> 'node' IS NULL AND origin ->> 'proxy' IS NULL",
        )?;
        let found =
            statement.query_map([conversation, harness], |row| row.get::<_, Option<i64>>(0))?;
        let earliest = found.collect::<rusqlite::Result<Vec<_>>>()?.into_iter().min();
        Ok(earliest.map_or(OnRecord::No, |it| {
            it.map_or(OnRecord::Reported, |at| OnRecord::Imported(Time(at)))
        }))
    }

    pub fn import(&mut self, sessions: Vec<Imported>) -> Result<()> {
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut pending = rows::Pending::default();
        for Imported { written_at, agents, mut events, mut transcripts, edits } in sessions {
            for agent in agents {
                let key = key_of(
                    &change,
                    agent.id,
                    agent.source_id.as_deref(),
                    &agent.origin,
                    agent.updated_at,
                )?;
                rows::add_events(
                    &change,
                    &mut events.remove(&agent.id).unwrap_or_default(),
                    &mut pending,
                )?;
                if let Some((json, text)) = transcripts.remove(&agent.id) {
                    let mut insert = change
                        .prepare_cached("INSERT OR REPLACE INTO transcripts VALUES (?, 0, ?)")?;
                    insert.execute(params![key, json])?;
                    pending.passages.push((key, search::TRANSCRIPT, text));
                }
                rows::save_agent(&change, agent, &mut pending)?;
                let mut mark = change.prepare_cached(
                    "UPDATE agents SET archive_due = 0, imported_as_of = ? WHERE key = ?",
                )?;
                mark.execute([written_at.0, key])?;
            }
            for (event, texts) in &edits {
                edits::keep_texts(&change, event, texts.iter().map(Vec::as_slice))?;
            }
        }
        rows::finish(&change, pending)?;
        Ok(change.commit()?)
    }

    /// The room that the record takes.
    pub fn bytes(&self) -> Result<u64> {
        Ok(crate::prune::bytes_used(&self.db)?.unsigned_abs())
    }
}
