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

/// None if no agent did, or if the journal cannot be read.
pub fn find(system: System) -> Option<Agent> {
    let agents = LiveRegistry::load(system).ok()?.registry.tree();
    let live = || agents.iter().filter(|it| it.is_live() && it.is_local() && !it.stand_in);
    let mains = || live().filter(|agent| agent.source_id.is_none());
    let by_ancestry = || {
        process::ancestors().find_map(|above| {
            // A daemon is the process of many agents, and cannot tell us which.
            let running: Vec<_> =
                mains().filter(|main| main.process == Some(above.identity())).collect();
            (!running.is_empty()).then_some(running)
        })
    };
    let by_variable = || {
        let named: AgentId = env::var(access::PARENT_VARIABLE).ok()?.parse().ok()?;
        live().find(|agent| agent.id == named).map(|agent| vec![agent])
    };
    let by_pane = || {
        let here = pane::here();
        let is_here = |main: &&Agent| {
            here.pane.is_some()
                && (&main.origin.session, main.origin.pane) == (&here.session, here.pane)
        };
        let is_unlocated = |main: &&Agent| main.parent.is_none() && main.process.is_none();
        Some(mains().filter(is_here).filter(is_unlocated).collect())
    };
    let mains = by_ancestry().or_else(by_variable).or_else(by_pane)?;
    // A harness runs all its children in one process. The one with a call to us open is the caller.
    let is_calling = |agent: &&Agent| {
        let tool = agent.tool.as_ref().map(|tool| format!("{} {}", tool.name, tool.summary));
        mains.iter().any(|main| main.origin == agent.origin)
            && TRACES.iter().any(|trace| tool.as_ref().is_some_and(|it| it.contains(trace)))
    };
    match (&live().filter(is_calling).collect::<Vec<_>>()[..], &mains[..]) {
        ([only], _) | (_, [only]) => Some((*only).clone()),
        _ => None,
    }
}

/// An origin in the caller's pane. Some harnesses give their tools an environment without it.
pub fn origin_beside(caller: Option<&Agent>, harness: &str, root: &str, proxy: bool) -> Origin {
    let own = pane::origin(harness, root, proxy);
    let Origin { session, pane, .. } = caller.map_or(&own, |caller| &caller.origin).clone();
    Origin { session, pane, ..own }
}
