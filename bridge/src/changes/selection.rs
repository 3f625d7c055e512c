//! Which steps a command is about.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use subagents_core::event::Fact;
use subagents_core::{Agent, AgentId, Time};
use subagents_history::{Filter, History, Order, Prices};

use super::chain::{Chain, Step};
use super::paths::to_text;

/// The latest turn in a checkout is looked for among so many of its newest agents.
const AGENTS_SEARCHED: usize = 1000;

/// What a person asked for, besides the agents.
#[derive(Clone, Default)]
pub struct Scope {
    /// If there are any, only the files at or below them.
    pub paths: Vec<PathBuf>,
    /// Also what only changed while the agents' calls ran.
    pub takes_maybe: bool,
    /// Only the main agent's latest turn.
    pub is_turn: bool,
    /// If it is set, an undo takes out only these parts. By each file's latest absolute path.
    pub only: Option<BTreeMap<String, BTreeSet<Part>>>,
}

/// A step, or one of its hunks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    /// The step's id.
    pub step: String,
    /// Counted from 0 within the step. None is the whole step, with what it did to the file's path
    /// and mode.
    pub hunk: Option<usize>,
}

pub struct Selection<'a> {
    agents: BTreeSet<AgentId>,
    scope: &'a Scope,
    pub since: Time,
}

impl<'a> Selection<'a> {
    pub fn new(history: &History, agents: &[Agent], scope: &'a Scope) -> Result<Self> {
        let mut since = Time(0);
        if scope.is_turn {
            since = turn_start(history, &history.main_of(&agents[0])?)?;
        }
        Ok(Self { agents: agents.iter().map(|agent| agent.id).collect(), scope, since })
    }

    pub fn has_agent(&self, id: AgentId) -> bool {
        self.agents.contains(&id)
    }

    pub fn is_own(&self, step: &Step) -> bool {
        step.at >= self.since && step.by.agent().is_some_and(|id| self.has_agent(id))
    }

    pub fn is_maybe(&self, step: &Step) -> bool {
        step.at >= self.since && step.by.calls().iter().any(|call| self.has_agent(call.agent))
    }

    pub fn takes(&self, step: &Step) -> bool {
        self.is_own(step) || self.scope.takes_maybe && self.is_maybe(step)
    }

    /// The hunks of a step that an undo takes out. None stands for the whole step.
    pub fn hunks_taken(&self, chain: &Chain, step: &Step) -> Vec<Option<usize>> {
        match &self.scope.only {
            _ if !self.takes(step) => Vec::new(),
            None => vec![None],
            Some(only) => {
                let parts = only.get(chain.path()).into_iter().flatten();
                parts.filter(|part| part.step == step.id).map(|part| part.hunk).collect()
            }
        }
    }

    /// Whether the agents changed this file, or may have.
    pub fn covers(&self, chain: &Chain) -> bool {
        let paths = &self.scope.paths;
        chain.steps.iter().any(|step| self.is_own(step) || self.is_maybe(step))
            && (paths.is_empty() || paths.iter().any(|path| chain.is_under(path)))
    }
}

/// When the latest turn in a checkout began. None if no agent has worked there.
pub fn turn_start_in(history: &History, root: &Path) -> Result<Option<Time>> {
    let filter = Filter { projects: vec![to_text(root)], ..Filter::default() };
    let mut mains = BTreeMap::new();
    for id in history.list(&filter, Order::Start, AGENTS_SEARCHED, &Prices::new("")?)? {
        if let Some(agent) = history.agent(id)?.filter(Agent::is_local) {
            let main = history.main_of(&agent)?;
            mains.insert(main.id, main);
        }
    }
    let mut mains = Vec::from_iter(mains.into_values());
    mains.sort_by_key(|main| Reverse(main.updated_at));

    let mut latest = None;
    for main in mains {
        if Some(main.updated_at) > latest {
            latest = latest.max(Some(turn_start(history, &main)?));
        }
    }
    Ok(latest)
}

/// When a person last gave a main agent a prompt. A harness may begin turns of its own after that, as
/// when a child reports back.
pub fn turn_start(history: &History, main: &Agent) -> Result<Time> {
    let events = history.events(main.id)?;
    let prompt = events.iter().rfind(|event| matches!(event.fact, Fact::Prompt { .. }));
    Ok(prompt.map(|event| event.at).or(main.turn_started_at).unwrap_or(main.started_at))
}
