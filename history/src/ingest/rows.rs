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

/// Text to index: an agent's key, a passage number, and the text.
type Passage = (i64, i64, String);

/// What is written once, at a transaction's end.
#[derive(Default)]
pub(crate) struct Pending {
    pub passages: Vec<Passage>,
    /// The agents whose sums of edits took in what `shell_diffs` has since corrected.
    pub miscounted: BTreeSet<i64>,
    spending: spending::Changes,
}

/// The events are all one agent's.
pub fn add_events(db: &Connection, events: &mut [Event], pending: &mut Pending) -> Result<()> {
    let Some(first) = events.first() else { return Ok(()) };
    let key = key_of(db, first.id(), first.agent.as_deref(), &first.from, first.at)?;
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?)")?;
    let (mut text, mut bytes, mut last_at) = (String::new(), 0, first.at);
    for event in events {
        if pending.spending.take(db, key, event)? {
            bytes += 2 * ROW_BYTES;
            continue;
        }
        let mut fact = serde_json::to_string(&event.fact)?;
        let digest = (fingerprint(&[fact.as_bytes()]) >> 32) as i32;
        if shell_diffs::correct(db, key, event.at, &mut event.fact)? {
            fact = serde_json::to_string(&event.fact)?;
            pending.miscounted.insert(key);
        }
        if insert.execute(params![key, event.at.0, digest, fact])? > 0 {
            (bytes, last_at) = (bytes + fact.len() + ROW_BYTES, last_at.max(event.at));
            edits::index(db, key, event.at, &event.fact)?;
            if let Fact::ToolStart(tool) = &event.fact {
                text.extend([&tool.name, "\n"]);
            }
            text.extend(event.fact.content().iter().flat_map(|content| [content.as_str(), "\n"]));
        }
    }
    db.prepare_cached(
        "UPDATE agents SET bytes = bytes + ?, last_at = max(last_at, ?),
             next_passage = next_passage + 1
         WHERE key = ?",
    )?
    .execute([integer(bytes), last_at.0, key])?;
    if !text.trim().is_empty() {
        let mut taken = db.prepare_cached("SELECT next_passage - 1 FROM agents WHERE key = ?")?;
        pending.passages.push((key, taken.query_row([key], |row| row.get(0))?, text));
    }
    Ok(())
}

pub fn save_agent(db: &Connection, mut agent: Agent, pending: &mut Pending) -> Result<()> {
    let key = key_of(db, agent.id, agent.source_id.as_deref(), &agent.origin, agent.updated_at)?;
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
    db.prepare_cached("UPDATE details SET agent = ? WHERE key = ?")?
        .execute(params![serde_json::to_string(&agent)?, key])?;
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
        agent.state.word(),
        agent.started_at.0,
        agent.ended_at.map(|at| at.0),
        agent.ended_at.unwrap_or(agent.updated_at).0,
        agent.model,
        tokens.input.map(integer),
        tokens.output.map(integer),
        tokens.cache_read.map(integer),
        tokens.cache_write.map(integer),
        agent.usage.cost_usd,
        agent.stand_in,
        // A node's path means nothing on this machine.
        !agent.is_live() && agent.record.is_some() && agent.origin.node.is_none(),
        agent.checkout.as_ref().map(|checkout| &checkout.folder),
        agent.checkout.as_ref().and_then(|checkout| checkout.branch.as_ref()),
        agent.conversation,
        agent.name_without_content(),
        key
    ])?;
    if stored.as_ref().map(label_text) != Some(label_text(&agent)) {
        pending.passages.push((key, search::LABELS, label_text(&agent)));
    }
    let spent = |agent: &Agent| (agent.usage.tokens, agent.usage.cost_usd, agent.model.clone());
    if stored.as_ref().map(spent).unwrap_or_default() != spent(&agent) {
        pending.spending.agents.insert(key);
    }
    Ok(())
}

/// Has an agent listed and searched again, if it was pruned.
pub fn bring_back(db: &Connection, key: i64, agent: &Agent, pending: &mut Pending) -> Result<()> {
    let mut unmark = db.prepare_cached(
        "UPDATE agents SET pruned = 0, bytes = bytes + ? WHERE key = ? AND pruned",
    )?;
    if unmark.execute([integer(AGENT_BYTES), key])? > 0 {
        pending.passages.push((key, search::LABELS, label_text(agent)));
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

pub fn finish(db: &Connection, Pending { mut passages, spending, .. }: Pending) -> Result<()> {
    spending.sum_up(db)?;
    // In rowid order, which the index takes without writing a segment for each.
    passages.sort_by_key(|(key, passage, _)| (*key, *passage));
    passages.iter().try_for_each(|(key, passage, text)| search::file(db, *key, *passage, text))
}

pub fn label_text(agent: &Agent) -> String {
    let checkout = agent.checkout.as_ref().map(|checkout| checkout.line(" "));
    let known = [&agent.title, &agent.activity, &agent.reason, &agent.model, &checkout];
    let known = known.into_iter().flatten();
    [&agent.name].into_iter().chain(known).map(String::as_str).collect::<Vec<_>>().join("\n")
}

pub fn key_of(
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
fn resumed(db: &Connection, key: i64, earlier: Agent, now: Agent) -> Result<Agent> {
    let (tools, events): (i64, i64) = db
        .prepare_cached(
            r#"SELECT count(*) FILTER (WHERE fact LIKE '{"tool_start"%'), count(*)
               FROM events WHERE key = ?"#,
        )?
        .query_row([key], |row| row.try_into())?;
    let placed = if earlier.depth > now.depth { &earlier } else { &now };
    Ok(Agent {
        parent: placed.parent,
        depth: placed.depth,
        name: if now.number.is_some() { earlier.name } else { now.name },
        started_at: earlier.started_at,
        first_output_at: earlier.first_output_at.or(now.first_output_at),
        activity: now.activity.or(earlier.activity),
        title: now.title.or(earlier.title),
        task: now.task.or(earlier.task),
        checkout: now.checkout.or(earlier.checkout),
        spawned_by: earlier.spawned_by.or(now.spawned_by),
        model: now.model.or(earlier.model),
        cwd: now.cwd.or(earlier.cwd),
        record: now.record.or(earlier.record),
        record_start: now.record_start.max(earlier.record_start),
        view: now.view.max(earlier.view),
        usage: if now.usage == Usage::default() { earlier.usage } else { now.usage },
        tools: tools.unsigned_abs(),
        events: events.unsigned_abs(),
        files_changed: now.files_changed.max(earlier.files_changed),
        ..now
    })
}
