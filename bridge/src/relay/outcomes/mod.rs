//! What each finished turn has left to review. A thread of its own works that out, since it must
//! wait for the history and for git.

mod turn;
mod worker;

use std::collections::BTreeMap;
use std::sync::mpsc::Sender;

use subagents_core::tree::State;
use subagents_core::wire::Outcome;
use subagents_core::{Agent, AgentId, Time};

use self::worker::Job;
use super::{Relay, rows};
use crate::monitor::{Before, Change};
use crate::system::System;

/// A main agent's turn that is over.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TurnId {
    main: AgentId,
    started_at: Time,
}

/// A turn that has left nothing to say is not among them.
pub type Outcomes = BTreeMap<TurnId, Outcome>;

impl TurnId {
    /// None while the main agent or any of its children is at work.
    pub fn finished_by(main: &Agent) -> Option<Self> {
        if matches!(main.state, State::Running | State::Waiting) || main.has_live_children {
            return None;
        }
        Some(Self { main: main.id, started_at: main.turn_started_at? })
    }

    /// Whether the change may have finished a turn, begun one, or moved one to another pane.
    pub fn may_differ_after(change: &Change) -> bool {
        let Before::Agents(before) = &change.before else { return false };
        let mut mains = change.changed_agents().filter(|agent| agent.is_top_level());
        change.only.is_none()
            || mains.any(|main| {
                before.get(&main.id).and_then(|old| Self::finished_by(old))
                    != Self::finished_by(main)
            })
    }
}

pub struct FinishedTurns {
    /// As the worker was last told.
    turns: Vec<TurnId>,
    jobs: Sender<Job>,
}

impl FinishedTurns {
    /// `on_count` is called on another thread.
    pub fn new(system: System, on_count: impl Fn(Outcomes) + Send + 'static) -> Self {
        Self { turns: Vec::new(), jobs: worker::start(system, on_count) }
    }

    /// These turns are over, and no others.
    pub fn follow(&mut self, turns: Vec<TurnId>) {
        if turns != self.turns {
            self.turns.clone_from(&turns);
            let _ = self.jobs.send(Job::Follow(turns));
        }
    }
}

impl Relay {
    /// Tells the worker which turns of this session are over, if that has changed.
    pub(super) fn follow_turns(&mut self) {
        let mains = self.monitor.groups.values().flatten().filter(|agent| agent.is_top_level());
        let ours = mains
            .filter(|main| main.is_local() && rows::pane_here(main, &self.rows.server).is_some());
        self.finished.follow(ours.filter_map(TurnId::finished_by).collect());
    }
}
