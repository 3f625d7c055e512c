//! Takes what people and agents wrote out of the history.

use rusqlite::{Connection, TransactionBehavior, params};
use subagents_core::event::{Fact, Missing};
use subagents_core::tree::{Agent, State};

use crate::error::Result;
use crate::ingest::{label_text, store_registry, stored_registry};
use crate::search;
use crate::steps::StoredStep;
use crate::store::History;

impl History {
    /// Erases the content that is already recorded, and keeps what happened and when.
    pub fn erase_content(&mut self) -> Result<()> {
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        change.execute_batch(
            "DELETE FROM transcripts; INSERT INTO passages (passages) VALUES ('delete-all');
             DELETE FROM version_owners; DELETE FROM versions; DELETE FROM chunks;
             DELETE FROM newer_lines; UPDATE heads SET version = NULL",
        )?;
        let events = Column { table: "events", name: "fact", condition: "true" };
        rewrite(&change, events, |_, fact: Fact| Ok(fact.to_store_without_content()))?;
        let steps = Column { table: "steps", name: "step", condition: "true" };
        rewrite(&change, steps, |_, mut step: StoredStep| {
            step.file.drop_texts(Missing::NotKept);
            Ok(step)
        })?;

        let condition = "agent NOT NULL AND key IN (SELECT key FROM agents WHERE NOT pruned)";
        let agents = Column { table: "details", name: "agent", condition };
        rewrite(&change, agents, |key, agent: Agent| {
            let mut agent = agent.without_content();
            // The reason for a lost agent is in our own words. A harness's can quote anything.
            if agent.state != State::Lost {
                agent.reason = None;
            }
            search::index(&change, key, search::LABELS, &label_text(&agent))?;
            Ok(agent)
        })?;

        let mut registry = stored_registry(&change)?;
        registry.erase_content();
        store_registry(&change, &registry)?;
        change.commit()?;
        self.cached_registry = None;
        // An earlier release's upgrade left old rows in the spare room of pages that are in use.
        self.db.execute_batch("VACUUM")?;
        self.shrink()
    }
}

/// The values of a column, in the rows that meet a condition.
struct Column {
    table: &'static str,
    name: &'static str,
    condition: &'static str,
}

/// Passes every value of a JSON column through `change`, which is also given the rowid.
fn rewrite<T: serde::Serialize + serde::de::DeserializeOwned>(
    db: &Connection,
    column: Column,
    change: impl Fn(i64, T) -> Result<T>,
) -> Result<()> {
    let Column { table, name, condition } = column;
    let mut read = db.prepare(&format!("SELECT rowid, {name} FROM {table} WHERE {condition}"))?;
    let mut write = db.prepare(&format!("UPDATE {table} SET {name} = ? WHERE rowid = ?"))?;
    let mut rows = read.query([])?;
    while let Some(row) = rows.next()? {
        let (rowid, before): (i64, String) = row.try_into()?;
        let changed = change(rowid, serde_json::from_str(&before)?)?;
        let after = serde_json::to_string(&changed)?;
        if after != before {
            write.execute(params![after, rowid])?;
        }
    }
    Ok(())
}
