//! Writes one agent's events and its row.

use std::collections::BTreeSet;

use rusqlite::{Connection, OptionalExtension, params};
use subagents_core::event::{Event, Fact, Origin, Usage};
use subagents_core::id::{AgentId, fingerprint};
use subagents_core::time::Time;
use subagents_core::tree::Agent;

use crate::error::Result;
use crate::query::session_key;
use crate::store::integer;
use crate::{edits, search, shell_diffs, spending};

/// What a row takes up besides its text.
pub(crate) const ROW_BYTES: usize = 48;
/// What an agent takes up besides its events.
const AGENT_BYTES: usize = 16 * ROW_BYTES;

/// A part of an agent's text, for the search index.
struct Passage {
    key: i64,
    number: i64,
    text: String,
}

/// What is written once, at a transaction's end.
#[derive(Default)]
pub(crate) struct Pending {
    passages: Vec<Passage>,
    /// The agents whose sums of edits took in what `shell_diffs` has since corrected.
    pub miscounted: BTreeSet<i64>,
    spending: spending::Changes,
}

impl Pending {
    /// Puts off indexing a passage until the transaction's end.
    pub fn index(&mut self, key: i64, number: i64, text: String) {
        self.passages.push(Passage { key, number, text });
    }
}

/// The events must all be one agent's.
pub fn add_events(db: &Connection, events: &mut [Event], pending: &mut Pending) -> Result<()> {
    let Some(first) = events.first() else { return Ok(()) };
    let key = key_of_subject(db, first)?;
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?)")?;
    let mut text = String::new();
    let mut bytes = 0;
    let mut last_at = first.at;
    for event in events {
        if pending.spending.store_if_spending(db, key, event)? {
            bytes += 2 * ROW_BYTES;
            continue;
        }
        let mut fact = serde_json::to_string(&event.fact)?;
        let digest = (fingerprint(&[fact.as_bytes()]) >> 32) as i32;
        if shell_diffs::correct(db, key, event.at, &mut event.fact)? {
            fact = serde_json::to_string(&event.fact)?;
            pending.miscounted.insert(key);
        }
        let is_repeat = insert.execute(params![key, event.at.0, digest, fact])? == 0;
        if is_repeat {
            continue;
        }
        bytes += fact.len() + ROW_BYTES;
        last_at = last_at.max(event.at);
        edits::index(db, key, event.at, &event.fact)?;
        match &event.fact {
            Fact::ToolStart(tool) => text.extend([&tool.name, "\n"]),
            Fact::Checkout(checkout) => {
                pending.spending.store_move(db, key, event.at, checkout.as_ref())?;
            }
            _ => {}
        }
        search::append_content(&mut text, &mut event.fact);
    }

    db.prepare_cached(
        "UPDATE agents SET bytes = bytes + ?, last_at = max(last_at, ?),
             next_passage = next_passage + 1
         WHERE key = ?",
    )?
    .execute([integer(bytes), last_at.0, key])?;
    if !text.trim().is_empty() {
        let mut taken = db.prepare_cached("SELECT next_passage - 1 FROM agents WHERE key = ?")?;
        let number = taken.query_row([key], |row| row.get(0))?;
        pending.index(key, number, text);
    }
    Ok(())
}

pub fn save_agent(db: &Connection, mut agent: Agent, pending: &mut Pending) -> Result<()> {
    let key = key_of_agent(db, &agent)?;
    let (stored, is_pruned): (Option<String>, bool) = db
        .prepare_cached("SELECT agent, pruned FROM agents JOIN details USING (key) WHERE key = ?")?
        .query_row([key], |row| row.try_into())?;
    let stored: Option<Agent> = stored.as_deref().map(serde_json::from_str).transpose()?;
    if is_pruned {
        // Only new work brings a pruned agent back.
        if stored.as_ref().is_some_and(|stored| agent.updated_at <= stored.updated_at) {
            return Ok(());
        }
        bring_back(db, key, &agent, pending)?;
    }
    if let Some(stored) = stored.as_ref().filter(|stored| stored.started_at < agent.started_at) {
        agent = resumed(db, key, stored.clone(), agent)?;
    }
    if stored.as_ref() == Some(&agent) {
        return Ok(());
    }
    write_agent(db, key, &agent)?;
    let labels = label_text(&agent);
    if stored.as_ref().is_none_or(|stored| label_text(stored) != labels) {
        pending.index(key, search::LABELS, labels);
    }
    if !has_same_spending(&stored.unwrap_or_default(), &agent) {
        pending.spending.agents.insert(key);
    }
    Ok(())
}

fn has_same_spending(before: &Agent, after: &Agent) -> bool {
    before.usage.tokens == after.usage.tokens
        && before.usage.cost_usd == after.usage.cost_usd
        && before.model == after.model
}

/// Writes the agent as JSON, and the columns by which it is filtered and sorted.
fn write_agent(db: &Connection, key: i64, agent: &Agent) -> Result<()> {
    db.prepare_cached("UPDATE details SET agent = ? WHERE key = ?")?
        .execute(params![serde_json::to_string(agent)?, key])?;
    let tokens = agent.usage.tokens.unwrap_or_default();
    db.prepare_cached(
        "UPDATE agents SET parent = ?, session = ?, project = ?, status = ?, started_at = ?,
             ended_at = ?, last_at = max(last_at, ?), model = ?, input = ?, output = ?,
             cache_read = ?, cache_write = ?, reported_cost = ?, stand_in = ?, archive_due = ?,
             repository = ?, branch = ?, conversation = ?, name = ?
         WHERE key = ?",
    )?
    .execute(params![
        agent.parent.map(|parent| parent.to_string()),
        session_key(agent.server, agent.session.as_deref()),
        agent.cwd,
        agent.state.as_str(),
        agent.started_at.0,
        agent.ended_at.map(|at| at.0),
        agent.ended_at.unwrap_or(agent.updated_at).0,
        agent.model,
        tokens.input.map(integer),
        tokens.output.map(integer),
        tokens.cache_read.map(integer),
        tokens.cache_write.map(integer),
        agent.usage.cost_usd,
        agent.is_stand_in,
        // A node's path means nothing on this machine.
        !agent.is_live() && agent.transcript.is_some() && agent.origin.node.is_none(),
        agent.checkout.as_ref().map(|checkout| &checkout.folder),
        agent.checkout.as_ref().and_then(|checkout| checkout.branch.as_ref()),
        agent.conversation,
        agent.name_without_content(),
        key
    ])?;

    Ok(())
}

/// Puts a pruned agent back in the lists and in the search index.
pub fn bring_back(db: &Connection, key: i64, agent: &Agent, pending: &mut Pending) -> Result<()> {
    let mut unmark = db.prepare_cached(
        "UPDATE agents SET pruned = 0, bytes = bytes + ? WHERE key = ? AND pruned",
    )?;
    if unmark.execute([integer(AGENT_BYTES), key])? > 0 {
        pending.index(key, search::LABELS, label_text(agent));
        pending.spending.agents.insert(key);
    }
    Ok(())
}

/// A visit also covers the descendants that the registry has forgotten.
pub fn mark_seen(db: &Connection, main: AgentId, at: Time) -> Result<()> {
    db.prepare_cached(
        "WITH RECURSIVE below (id) AS (
             VALUES (?) UNION SELECT agents.id FROM agents JOIN below ON parent = below.id
         ) UPDATE details SET agent = json_remove(agent, '$.unseen')
         WHERE key IN (SELECT key FROM agents WHERE id IN below AND ended_at <= ?)
             AND agent ->> 'unseen' NOT NULL",
    )?
    .execute(params![main.to_string(), at.0])?;
    Ok(())
}

pub fn finish(db: &Connection, pending: Pending) -> Result<()> {
    let Pending { mut passages, spending, .. } = pending;
    spending.sum_up(db)?;
    // The index takes passages in rowid order without writing a segment for each.
    passages.sort_by_key(|passage| (passage.key, passage.number));
    for Passage { key, number, text } in passages {
        search::index(db, key, number, &text)?;
    }
    Ok(())
}

pub fn label_text(agent: &Agent) -> String {
    let checkout = agent.checkout.as_ref().map(|checkout| checkout.line(" "));
    let labels = [&agent.title, &agent.activity, &agent.reason, &agent.model, &checkout];
    let mut text = agent.name.clone();
    for label in labels.into_iter().flatten() {
        text.extend(["\n", label]);
    }
    text
}

pub fn key_of_agent(db: &Connection, agent: &Agent) -> Result<i64> {
    key_of(db, agent.id, agent.source_id.as_deref(), &agent.origin, agent.updated_at)
}

/// The key of the agent that an event is about.
pub fn key_of_subject(db: &Connection, event: &Event) -> Result<i64> {
    key_of(db, event.id(), event.agent.as_deref(), &event.from, event.at)
}

/// An agent's key in every table. An agent that is new to the history gets an empty row.
fn key_of(
    db: &Connection,
    id: AgentId,
    source_id: Option<&str>,
    origin: &Origin,
    at: Time,
) -> Result<i64> {
    let id = id.to_string();
    let mut find = db.prepare_cached("SELECT key FROM agents WHERE id = ?")?;
    if let Some(key) = find.query_row([&id], |row| row.get(0)).optional()? {
        return Ok(key);
    }
    let row_bytes = integer(AGENT_BYTES);
    let key = db
        .prepare_cached(
            "INSERT INTO agents (id, source_id, harness, last_at, bytes) VALUES (?, ?, ?, ?, ?)",
        )?
        .insert(params![id, source_id.unwrap_or(&origin.root), origin.harness, at.0, row_bytes])?;
    db.prepare_cached("INSERT INTO details (key, origin) VALUES (?, ?)")?
        .execute(params![key, serde_json::to_string(origin)?])?;
    Ok(key)
}

/// An agent that came back after the registry had forgotten it, joined with its earlier run.
fn resumed(db: &Connection, key: i64, earlier: Agent, later: Agent) -> Result<Agent> {
    let (tools, events): (i64, i64) = db
        .prepare_cached(
            r#"SELECT count(*) FILTER (WHERE fact LIKE '{"tool_start"%'), count(*)
               FROM events WHERE key = ?"#,
        )?
        .query_row([key], |row| row.try_into())?;
    let placed = if earlier.depth > later.depth { &earlier } else { &later };
    Ok(Agent {
        parent: placed.parent,
        depth: placed.depth,
        name: if later.number.is_some() { earlier.name } else { later.name },
        started_at: earlier.started_at,
        first_output_at: earlier.first_output_at.or(later.first_output_at),
        activity: later.activity.or(earlier.activity),
        title: later.title.or(earlier.title),
        task: later.task.or(earlier.task),
        checkout: later.checkout.or(earlier.checkout),
        spawned_by: earlier.spawned_by.or(later.spawned_by),
        model: later.model.or(earlier.model),
        cwd: later.cwd.or(earlier.cwd),
        transcript: later.transcript.or(earlier.transcript),
        transcript_start: later.transcript_start.max(earlier.transcript_start),
        view: later.view.max(earlier.view),
        usage: if later.usage == Usage::default() { earlier.usage } else { later.usage },
        tools: tools.unsigned_abs(),
        events: events.unsigned_abs(),
        files_changed: later.files_changed.max(earlier.files_changed),
        ..later
    })
}
