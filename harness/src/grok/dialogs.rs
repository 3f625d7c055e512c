//! Its hook says that a permission is asked for, and not whose. Each session's event log does.

use std::path::Path;

use serde_json::json;
use subagents_core::Agent;
use subagents_core::event::Fact;

use super::sessions::EVENTS;
use crate::{AgentFact, facts, transcripts};

const TAIL_BYTES: u64 = 64 << 10;
/// Begins the key of a request for permission.
const KEY: &str = "permission ";

pub fn questions(agents: Vec<Agent>) -> impl Iterator<Item = AgentFact> {
    let askers = agents.into_iter().filter(|it| it.is_live() && it.question.is_none());
    askers.filter_map(|agent| {
        let call = agent.tool.as_ref().filter(|_| !is_resolved(&agent))?;
        let subject = Some(&call.summary).filter(|it| !it.is_empty()).or(call.description.as_ref());
        let key = format!("{KEY}{}", call.id);
        let mut question = facts::permission(&key, &call.name, &json!({"command": subject}));
        question.tool = Some((call.name.clone(), call.summary.clone()));
        Some((agent.source_id, Fact::Question(question)))
    })
}

/// No hook fires when a person allows a call.
pub fn settled(agent: &Agent) -> Option<Fact> {
    let key = agent.question.as_ref().map(|it| &it.key).filter(|key| key.starts_with(KEY))?;
    is_resolved(agent).then(|| Fact::Settled { key: key.clone() })
}

/// Every call has a request in the log, also one for which nobody is asked.
fn is_resolved(agent: &Agent) -> bool {
    let log = Path::new(agent.transcript.as_deref().unwrap_or_default()).with_file_name(EVENTS);
    let from = log.metadata().map_or(0, |file| file.len()).saturating_sub(TAIL_BYTES);
    let outcomes = transcripts::lines(&log, from).filter_map(|(_, event)| {
        event["type"].as_str()?.strip_prefix("permission_").map(|step| step != "requested")
    });
    outcomes.last().unwrap_or(false)
}
