//! Finds the agent that a person means by an ID.

use anyhow::{Context, Result, bail};
use subagents_core::Agent;

/// `wanted` is our id, the harness's own id, or a prefix of ours, in that order of preference.
pub fn find<'a>(agents: &'a [Agent], wanted: &str) -> Result<&'a Agent> {
    find_any(agents, wanted)?.with_context(|| {
        format!("no agent has the id `{wanted}`; `zellij-subagents ps` lists them")
    })
}

/// Fails only if several agents fit.
pub fn find_any<'a>(agents: &'a [Agent], wanted: &str) -> Result<Option<&'a Agent>> {
    let prefix = wanted.to_ascii_lowercase();
    let has_source_id = |agent: &Agent| source_id(agent) == Some(wanted);
    let rules: [&dyn Fn(&Agent) -> bool; 4] = [
        &|agent| agent.id.to_string() == prefix,
        &|agent| agent.is_live() && has_source_id(agent),
        &has_source_id,
        &|agent| !prefix.is_empty() && agent.id.to_string().starts_with(&prefix),
    ];
    for rule in rules {
        let matches: Vec<_> = agents.iter().filter(|agent| rule(agent)).collect();
        match matches[..] {
            [] => {}
            [agent] => return Ok(Some(agent)),
            _ => bail!("`{wanted}` could be any of: {}", name_some(&matches)),
        }
    }
    Ok(None)
}

fn name_some(agents: &[&Agent]) -> String {
    let names: Vec<_> =
        agents.iter().take(5).map(|agent| format!("{} ({})", agent.id, agent.name)).collect();
    names.join(", ")
}

/// The harness's own id for an agent: a child's id, or a main agent's conversation.
pub fn source_id(agent: &Agent) -> Option<&str> {
    match &agent.source_id {
        Some(id) => Some(id),
        None if agent.origin.reports_children_only => None,
        None => Some(&agent.origin.root),
    }
}
