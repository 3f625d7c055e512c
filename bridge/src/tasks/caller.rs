//! Who called this process: the nearest agent among its ancestors.

use std::env;

use subagents_core::event::Origin;
use subagents_core::id::AgentId;
use subagents_core::tree::Agent;

use crate::present::Present;
use crate::{origin, process};

/// Set by `run` for its command, so that a process that detaches itself still finds its parent.
pub const PARENT_VARIABLE: &str = "ZELLIJ_SUBAGENTS_PARENT";
/// A call to us shows as one of these in the caller's running tool.
const TRACES: [&str; 4] = ["zellij-subagents", "zellij_subagents", "update_task", "list_tasks"];

/// None if no agent did, or if the journal cannot be read.
pub fn find() -> Option<Agent> {
    let agents = Present::load().ok()?.registry.tree();
    let live = || {
        agents
            .iter()
            .filter(|agent| agent.is_live() && agent.origin.node.is_none() && !agent.stand_in)
    };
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
        let named: AgentId = env::var(PARENT_VARIABLE).ok()?.parse().ok()?;
        live().find(|agent| agent.id == named).map(|agent| vec![agent])
    };
    let by_pane = || {
        let here = origin::here();
        let is_here = |main: &&Agent| {
            here.pane.is_some()
                && (&main.origin.session, main.origin.pane) == (&here.session, here.pane)
        };
        Some(
            mains()
                .filter(is_here)
                .filter(|main| main.parent.is_none() && main.process.is_none())
                .collect(),
        )
    };
    let mains = by_ancestry().or_else(by_variable).or_else(by_pane)?;
    // A harness runs all its children in one process. The one with a call to us open is the caller.
    let is_calling = |agent: &&Agent| {
        let tool = agent
            .tool
            .as_ref()
            .map(|tool| format!("{} {}", tool.name, tool.summary))
            .unwrap_or_default();
        mains.iter().any(|main| main.origin == agent.origin)
            && TRACES.iter().any(|trace| tool.contains(trace))
    };
    match (&live().filter(is_calling).collect::<Vec<_>>()[..], &mains[..]) {
        ([only], _) | (_, [only]) => Some((*only).clone()),
        _ => None,
    }
}

/// An origin in the caller's pane. Some harnesses give their tools an environment without it.
pub fn origin_beside(caller: Option<&Agent>, harness: &str, root: &str, proxy: bool) -> Origin {
    let own = origin::from_env(harness, root, proxy);
    match caller {
        Some(caller) => {
            Origin { session: caller.origin.session.clone(), pane: caller.origin.pane, ..own }
        }
        None => own,
    }
}
