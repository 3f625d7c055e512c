//! The present tree, joined with every earlier ending of its sessions.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use subagents_core::Agent;
use subagents_history::in_tree_order;

use crate::monitor;
use crate::store::LiveRegistry;
use crate::system::System;
use crate::zellij::pane;

/// The agents of `ps --all`, in display order.
pub fn with_every_ending(system: System) -> Result<Vec<Agent>> {
    let stored = monitor::update_history(system)?;
    let shown = monitor::agents(system)?;
    let registry = LiveRegistry::load(system)?.registry;

    // Each session by its server and its name, as far as they are known.
    let mut sessions = BTreeSet::new();
    for session in registry.sessions().filter(|session| session.ended_at.is_none()) {
        sessions.insert((Some(session.server), session.name().map(str::to_owned)));
    }
    // Reports can name a session whose server we never see. Such a session counts while in use.
    for agent in shown.iter().filter(|agent| agent.server.is_none()) {
        sessions.insert((None, agent.session.clone()));
    }
    sessions.insert((None, pane::here().session));

    let mut agents = Vec::new();
    for (server, name) in sessions {
        for agent in stored.history.in_session(server, name.as_deref())? {
            // The session may have been renamed since the agent ended.
            agents.push(Agent { session: name.clone().or(agent.session), ..agent });
        }
    }
    for main in shown.iter().filter(|agent| agent.is_top_level()) {
        agents.extend(stored.history.subtree(main.id)?);
    }

    // The present state of an agent comes last, so it replaces the history's.
    let by_id: BTreeMap<_, _> =
        agents.into_iter().chain(shown).map(|agent| (agent.id, agent)).collect();
    Ok(in_tree_order(by_id.into_values().collect(), None))
}
