//! Grok's hook says that a permission is asked for, but not by whom. Each session's event log does.

use std::path::Path;

use serde_json::json;
use subagents_core::Agent;
use subagents_core::event::Fact;

use super::sessions::EVENTS;
use crate::values::str_of;
use crate::{AgentFact, facts, transcripts};

const TAIL_BYTES: u64 = 64 << 10;
/// Begins the key of a request for permission.
const KEY: &str = "permission ";

pub fn questions(agents: Vec<Agent>) -> impl Iterator<Item = AgentFact> {
    agents.into_iter().filter_map(open_question)
}

fn open_question(agent: Agent) -> Option<AgentFact> {
    if !agent.is_live() || agent.question.is_some() {
        return None;
    }
    let call = agent.tool.as_ref()?;
    if is_resolved(&agent) {
        return None;
    }

    let subject =
        if call.summary.is_empty() { call.description.as_ref() } else { Some(&call.summary) };
    let key = format!("{KEY}{}", call.id);
    let mut question = facts::permission(&key, &call.name, &json!({"command": subject}));
    question.tool = Some((call.name.clone(), call.summary.clone()));
    Some((agent.source_id, Fact::Question(question)))
}

/// No hook fires when a person allows a call.
pub fn settled(agent: &Agent) -> Option<Fact> {
    let key = &agent.question.as_ref()?.key;
    if !key.starts_with(KEY) || !is_resolved(agent) {
        return None;
    }
    Some(Fact::Settled { key: key.clone() })
}

/// Every call has a request in the log, also one for which nobody is asked.
fn is_resolved(agent: &Agent) -> bool {
    let log = Path::new(agent.transcript.as_deref().unwrap_or_default()).with_file_name(EVENTS);
    let from = log.metadata().map_or(0, |file| file.len()).saturating_sub(TAIL_BYTES);
    let events = transcripts::lines(&log, from).map(|(_, event)| event);
    let latest = events.filter(|event| str_of(&event["type"]).starts_with("permission_")).last();
    latest.is_some_and(|event| event["type"] != "permission_requested")
}
