//! Reading agents, their families and their events out of the history.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, Params};
use subagents_core::event::{Event, Origin, Process, Usage};
use subagents_core::id::AgentId;
use subagents_core::time::Time;
use subagents_core::transcript::Entry;
use subagents_core::tree::Agent;

use crate::error::{Error, Result};
use crate::store::History;
use crate::transcript;

const AGENTS: &str = "SELECT agent, settled FROM agents JOIN details USING (key)
     WHERE agent NOT NULL AND NOT pruned";

/// All that is kept of one agent.
pub struct Recorded {
    pub events: Vec<Event>,
    /// The copy of the agent's transcript, or else what its events tell.
    pub entries: Vec<Entry>,
}

impl History {
    pub fn agent(&self, id: AgentId) -> Result<Option<Agent>> {
        Ok(self.agents(&format!("{AGENTS} AND id = ?"), [id.to_string()])?.pop())
    }

    /// The likeliest of the agents that `name` could mean: by the harness's id, live agents
    /// first, and then by a prefix of our id in any letter case.
    pub fn candidates(&self, name: &str) -> Result<Vec<Agent>> {
        let query = format!(
            "{AGENTS} AND (id BETWEEN lower(?1) AND lower(?1) || '~' OR source_id = ?1)
             ORDER BY source_id IS NOT ?1, ended_at NOT NULL LIMIT 10"
        );
        self.agents(&query, [name])
    }

    /// The pruned agents that have this id of the harness's, as far as they are kept.
    pub fn pruned_agents(&self, source_id: &str) -> Result<Vec<Agent>> {
        let query = "SELECT agent, NULL FROM agents JOIN details USING (key)
             WHERE agent NOT NULL AND pruned AND source_id = ?";
        self.agents(query, [source_id])
    }

    /// When a harness on this machine last reported by itself, and not through a stand-in or a
    /// conversation whose id begins with `except`.
    pub fn last_report(&self, harness: &str, except: &str) -> Result<Option<Time>> {
        let query = "SELECT max(last_at) FROM agents JOIN details USING (key)
             WHERE harness = ?1 AND origin ->> 'node' IS NULL AND origin ->> 'proxy' IS NULL
                 AND instr(origin ->> 'root', ?2) != 1";
        let at: Option<i64> = self.db.query_row(query, [harness, except], |row| row.get(0))?;
        Ok(at.map(Time))
    }

    /// An agent followed by its descendants, siblings in start order.
    pub fn subtree(&self, id: AgentId) -> Result<Vec<Agent>> {
        let query = format!(
            "WITH RECURSIVE below (id) AS (
                 VALUES (?) UNION SELECT agents.id FROM agents JOIN below ON parent = below.id
             ) {AGENTS} AND id IN below"
        );
        Ok(in_tree_order(self.agents(&query, [id.to_string()])?, Some(id)))
    }

    /// The agents above an agent, from its main agent down.
    pub fn ancestors(&self, agent: &Agent) -> Result<Vec<Agent>> {
        let mut line: Vec<Agent> = Vec::new();
        while let Some(id) = line.last().unwrap_or(agent).parent
            && line.len() <= subagents_core::limits::DEPTH
            && let Some(parent) = self.agent(id)?
        {
            line.push(parent);
        }
        line.reverse();
        Ok(line)
    }

    /// The main agent above this agent, or the agent itself if it has no parent in the history.
    pub fn main_of(&self, agent: &Agent) -> Result<Agent> {
        let main = self.ancestors(agent)?.into_iter().next();
        Ok(main.unwrap_or_else(|| agent.clone()))
    }

    /// Every agent of a session, which is known by its server if that was ever seen.
    pub fn in_session(&self, server: Option<Process>, name: Option<&str>) -> Result<Vec<Agent>> {
        self.agents(&format!("{AGENTS} AND session = ?"), [session_key(server, name)])
    }

    /// An agent's events in time order.
    pub fn events(&self, id: AgentId) -> Result<Vec<Event>> {
        events(&self.db, id)
    }

    pub fn recorded(&self, id: AgentId) -> Result<Recorded> {
        let events = self.events(id)?;
        let entries = self.archived(id)?.unwrap_or_else(|| transcript::entries(&events));
        Ok(Recorded { events, entries })
    }

    fn agents(&self, query: &str, values: impl Params) -> Result<Vec<Agent>> {
        let mut statement = self.db.prepare_cached(query)?;
        let mut rows = statement.query(values)?;
        let mut agents = Vec::new();
        while let Some(row) = rows.next()? {
            let (agent, settled): (String, Option<String>) = row.try_into()?;
            let mut agent: Agent = serde_json::from_str(&agent)?;
            // Copied requests, or a cost total, can make its charges differ from what it reported.
            if let Some(charges) = settled {
                let Usage { context, context_limit, .. } = agent.usage;
                let totals = Usage::of(serde_json::from_str(&charges)?);
                agent.usage = Usage { context, context_limit, ..totals };
            }
            agents.push(agent);
        }
        Ok(agents)
    }
}

pub(crate) fn events(db: &Connection, id: AgentId) -> Result<Vec<Event>> {
    let mut statement = db.prepare_cached(
        "SELECT origin, source_id, at, fact
             FROM agents JOIN details USING (key) JOIN events USING (key)
             WHERE id = ? ORDER BY at, events.rowid",
    )?;
    let mut rows = statement.query([id.to_string()])?;
    let mut events: Vec<Event> = Vec::new();
    while let Some(row) = rows.next()? {
        let at = Time(row.get(2)?);
        let fact = serde_json::from_str(&row.get::<_, String>(3)?)?;
        // Every row has the same origin, so only the first row's is parsed.
        let event = if let Some(first) = events.first() {
            Event::new(at, first.from.clone(), first.agent.clone(), fact)
        } else {
            let from: Origin = serde_json::from_str(&row.get::<_, String>(0)?)?;
            let is_main = from.id(None) == id;
            let source_id = if is_main { None } else { row.get(1)? };
            Event::new(at, from, source_id, fact)
        };
        events.push(event);
    }
    Ok(events)
}

pub(crate) fn parse_id(stored: &str) -> Result<AgentId> {
    stored.parse().map_err(|_| Error::Damaged("an agent's id cannot be read".into()))
}

pub(crate) fn session_key(server: Option<Process>, name: Option<&str>) -> Option<String> {
    server.and_then(|server| serde_json::to_string(&server).ok()).or(name.map(str::to_owned))
}

/// Each agent followed by its descendants. `top` leads, as does an agent without its parent.
pub fn in_tree_order(mut agents: Vec<Agent>, top: Option<AgentId>) -> Vec<Agent> {
    let present: HashSet<AgentId> = agents.iter().map(|agent| agent.id).collect();
    // The order is reversed, because the agents are taken from the end of a stack below.
    agents.sort_by_cached_key(|agent| {
        let Agent { origin, session, started_at, id, .. } = agent;
        let place = (origin.node.clone(), session.is_none(), session.clone(), origin.pane);
        std::cmp::Reverse((agent.is_top_level().then_some(place), *started_at, *id))
    });

    let mut by_parent: HashMap<Option<AgentId>, Vec<Agent>> = HashMap::new();
    for agent in agents {
        let parent =
            agent.parent.filter(|parent| present.contains(parent) && Some(agent.id) != top);
        by_parent.entry(parent).or_default().push(agent);
    }

    let mut ordered = Vec::new();
    let mut pending = by_parent.remove(&None).unwrap_or_default();
    while let Some(agent) = pending.pop() {
        let children = by_parent.remove(&Some(agent.id)).unwrap_or_default();
        pending.extend(children.into_iter().map(|child| Agent { depth: agent.depth + 1, ..child }));
        ordered.push(agent);
    }
    ordered
}
