//! The last agent of each pane, by session, for when Zellij resurrects that session.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use subagents_core::AgentId;
use subagents_core::event::Process;

use super::Versioned;
use crate::system::System;

const FILE: Versioned = Versioned { name: "panes.json", version: 1 };
const SESSIONS_KEPT: usize = 64;

/// The latest first.
#[derive(Default, Serialize, Deserialize)]
struct Sessions {
    sessions: Vec<Session>,
}

#[derive(Serialize, Deserialize)]
pub struct Session {
    pub name: String,
    pub server: Process,
    pub panes: Vec<Pane>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pane {
    pub id: u32,
    pub position: (usize, usize),
    pub agent: AgentId,
}

pub fn sessions(system: System) -> Vec<Session> {
    FILE.read::<Sessions>(system).unwrap_or_default().sessions
}

pub fn save(system: System, session: Session) -> Result<()> {
    FILE.change(system, |Sessions { sessions }| {
        sessions.retain(|other| other.server != session.server);
        sessions.insert(0, session);
        sessions.truncate(SESSIONS_KEPT);
        Ok(())
    })
}
