//! The present tree, joined with every earlier ending of its sessions.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use subagents_core::Agent;
use subagents_history::in_tree_order;

use crate::monitor;
use crate::store::Present;
use crate::system::System;
use crate::zellij::pane;

/// The agents of `ps --all`, in display order.
pub fn with_every_ending(system: System) -> Result<Vec<Agent>> {
    let stored = monitor::update_history(system)?;
    let shown = monitor::agents(system)?;
    let registry = Present::load(system)?.registry;

    let live = registry.sessions().filter(|session| session.ended_at.is_none());
    let mut sessions: BTreeSet<_> =
        live.map(|session| (Some(session.server), session.name().map(str::to_owned))).collect();
    // Reports can name a session whose server we never see. It counts while it is in use.
    let in_use = shown.iter().filter(|agent| agent.server.is_none()).map(|a| a.session.clone());
    sessions.extend(in_use.chain([pane::here().session]).map(|name| (None, name)));

    let mut agents = Vec::new();
    for (server, name) in sessions {
        let found = stored.history.in_session(server, name.as_deref())?;
        let renamed = |agent: Agent| Agent { session: name.clone().or(agent.session), ..agent };
        agents.extend(found.into_iter().map(renamed));
    }
    for main in shown.iter().filter(|agent| agent.parent.is_none()) {
        agents.extend(stored.history.subtree(main.id)?);
    }
    let by_id: BTreeMap<_, _> =
        agents.into_iter().chain(shown).map(|agent| (agent.id, agent)).collect();
    Ok(in_tree_order(by_id.into_values().collect(), None))
}
