//! Who called this process: the nearest agent among its ancestors.

use std::env;

use subagents_core::event::Origin;
use subagents_core::{Agent, AgentId};

use crate::control::access;
use crate::store::LiveRegistry;
use crate::system::{System, process};
use crate::zellij::pane;

/// A call to us shows as one of these in the caller's running tool.
const TRACES: [&str; 4] = ["zellij-subagents", "zellij_subagents", "update_task", "list_tasks"];

/// None if no agent called this process, or if the journal cannot be read.
pub fn find(system: System) -> Option<Agent> {
    let mut live = LiveRegistry::load(system).ok()?.registry.tree();
    live.retain(|agent| agent.is_live() && agent.is_local() && !agent.is_stand_in);
    let candidates =
        by_ancestry(&live).or_else(|| by_variable(&live)).unwrap_or_else(|| by_pane(&live));

    // A harness runs all its children in one process. The one with a call to us open is the caller.
    let calling: Vec<_> = live
        .iter()
        .filter(|agent| candidates.iter().any(|main| main.origin == agent.origin))
        .filter(|agent| is_calling_us(agent))
        .collect();
    match (&calling[..], &candidates[..]) {
        ([only], _) | (_, [only]) => Some((*only).clone()),
        _ => None,
    }
}

fn mains(agents: &[Agent]) -> impl Iterator<Item = &Agent> {
    agents.iter().filter(|agent| agent.is_harness_main())
}

/// The main agents of the nearest ancestor that has any. A daemon is the process of many, and
/// cannot tell us which of them called.
fn by_ancestry(live: &[Agent]) -> Option<Vec<&Agent>> {
    for above in process::ancestors() {
        let running: Vec<_> =
            mains(live).filter(|main| main.process == Some(above.identity())).collect();
        if !running.is_empty() {
            return Some(running);
        }
    }
    None
}

fn by_variable(live: &[Agent]) -> Option<Vec<&Agent>> {
    let named: AgentId = env::var(access::PARENT_VARIABLE).ok()?.parse().ok()?;
    live.iter().find(|agent| agent.id == named).map(|agent| vec![agent])
}

/// The main agents in this pane whose process is not known.
fn by_pane(live: &[Agent]) -> Vec<&Agent> {
    let here = pane::here();
    if here.pane.is_none() {
        return Vec::new();
    }
    mains(live)
        .filter(|main| main.origin.session == here.session && main.origin.pane == here.pane)
        .filter(|main| main.is_top_level() && main.process.is_none())
        .collect()
}

fn is_calling_us(agent: &Agent) -> bool {
    let Some(tool) = &agent.tool else { return false };
    TRACES.iter().any(|trace| tool.name.contains(trace) || tool.summary.contains(trace))
}

/// Moves an origin to the caller's pane. Some harnesses give their tools an environment that does
/// not name the pane.
pub fn move_beside(caller: Option<&Agent>, own: Origin) -> Origin {
    let Some(Agent { origin, .. }) = caller else { return own };
    Origin { session: origin.session.clone(), pane: origin.pane, ..own }
}
