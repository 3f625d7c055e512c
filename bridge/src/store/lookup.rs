//! Finds the agent that a person means by an ID.

use anyhow::{Result, bail};
use subagents_core::Agent;

/// `wanted` is our id, the harness's own id, or a prefix of ours, in that order of preference.
pub fn find<'a>(agents: &'a [Agent], wanted: &str) -> Result<&'a Agent> {
    let prefix = wanted.to_ascii_lowercase();
    let is_called = |agent: &Agent| source_id(agent) == Some(wanted);
    let tests: [&dyn Fn(&Agent) -> bool; 4] = [
        &|agent| agent.id.to_string() == prefix,
        &|agent| agent.is_live() && is_called(agent),
        &is_called,
        &|agent| !prefix.is_empty() && agent.id.to_string().starts_with(&prefix),
    ];
    for test in tests {
        match agents.iter().filter(|agent| test(agent)).collect::<Vec<_>>()[..] {
            [] => {}
            [agent] => return Ok(agent),
            ref several => {
                let named = several.iter().take(5).map(|a| format!("{} ({})", a.id, a.name));
                bail!("`{wanted}` could be any of: {}", named.collect::<Vec<_>>().join(", "));
            }
        }
    }
    bail!("no agent has the id `{wanted}`; `zellij-subagents ps` lists them")
}

/// The harness's own id for an agent: a child's id, or a main agent's conversation.
pub fn source_id(agent: &Agent) -> Option<&str> {
    let conversation = Some(agent.origin.root.as_str()).filter(|_| !agent.origin.proxy);
    agent.source_id.as_deref().or(conversation)
}
