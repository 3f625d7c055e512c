//! Rows that any agent or script keeps up by itself, through `task`, `ask` or the MCP server.

pub mod ask;
pub mod caller;
pub mod mcp;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use subagents_core::event::{About, Ending, Fact, Origin, Parent, Process, Status};
use subagents_core::registry::GroupId;
use subagents_core::tree::{self, Agent};
use subagents_core::{AgentId, limits, text};
use subagents_harness::check_id;
use subagents_harness::facts::Life;

use crate::ingest::snapshot::Reporter;
use crate::monitor;
use crate::store::lookup;
use crate::system::System;

pub const STATUSES: [&str; 6] = ["running", "waiting", "idle", "done", "failed", "cancelled"];

#[derive(Default)]
pub struct Update {
    pub id: String,
    pub status: String,
    pub summary: Option<String>,
    pub name: Option<String>,
    pub parent: Option<String>,
}

/// The tasks of whoever called this process.
pub struct Tasks {
    system: System,
    pub caller: Option<Agent>,
    pub from: Origin,
    /// The process whose death is the end of a new task.
    pub process: Option<Process>,
}

impl Tasks {
    pub fn of_caller(system: System) -> Self {
        let caller = caller::find(system);
        // Two agents in one pane may both call a task `1`.
        let root =
            caller.as_ref().map_or("tasks".to_owned(), |caller| caller.origin.id(None).to_string());
        let from = caller::origin_beside(caller.as_ref(), "task", &root, true);
        Self { system, process: caller.as_ref().and_then(|caller| caller.process), caller, from }
    }

    pub fn update(&self, update: &Update) -> Result<AgentId> {
        check_id(&update.id)?;
        let status = status(&update.status)?;
        Reporter::of(self.system, self.from.clone())?.update(|_, pane| {
            let facts = self.changes(update, status, pane)?;
            Ok(facts.into_iter().map(|fact| (Some(update.id.clone()), fact)).collect())
        })?;
        Ok(self.from.id(Some(&update.id)))
    }

    /// Everything below the caller's main agent; without a caller, everything in this pane.
    pub fn list(&self) -> Result<Vec<Agent>> {
        let mut agents = monitor::agents(self.system)?;
        agents.retain(|agent| GroupId::of(&agent.origin) == GroupId::of(&self.from));
        let mut below =
            BTreeSet::from_iter(self.caller.iter().map(|caller| caller.origin.id(None)));
        agents.retain(|agent| {
            let is_below =
                agent.parent.is_some_and(|parent| self.caller.is_none() || below.contains(&parent));
            below.extend(is_below.then_some(agent.id));
            is_below
        });
        Ok(agents)
    }

    /// An agent in this pane. Our own task of that id comes before anybody else's.
    fn find<'a>(&self, pane: &'a [Agent], id: &str) -> Result<&'a Agent> {
        pane.iter()
            .find(|agent| agent.id == self.from.id(Some(id)))
            .map_or_else(|| lookup::find(pane, id), Ok)
    }

    fn changes(&self, update: &Update, status: Life, pane: &[Agent]) -> Result<Vec<Fact>> {
        let id = self.from.id(Some(&update.id));
        let known = pane.iter().find(|agent| agent.id == id);
        let named = update.parent.as_ref().map(|parent| self.find(pane, parent)).transpose();
        let named = named.context("the parent is not in this pane")?;
        let (name, summary) = (update.name.as_deref(), update.summary.as_deref());
        let is_new = known.is_none_or(|known| !known.is_live() && status.is_live());
        let parent = named.or(self.caller.as_ref().filter(|_| known.is_none()));
        check_room(id, parent, is_new && self.from.pane.is_some(), pane)?;
        let about = About {
            name: name.or(known.is_none().then_some(&update.id)).map(text::label),
            activity: summary.map(text::label),
            parent: parent.map(|parent| Parent::Agent(parent.id)),
            process: self.process.filter(|_| is_new),
            ..About::default()
        };
        let reason = |ending| summary.filter(|_| ending != Ending::Done).map(text::label);
        let state = match status {
            Life::Live(status) => Fact::Status(status),
            Life::Ended(status) => Fact::End { status, reason: reason(status) },
        };
        Ok(vec![if is_new { Fact::Start(about) } else { Fact::Describe(about) }, state])
    }
}

fn check_room(id: AgentId, parent: Option<&Agent>, is_new: bool, pane: &[Agent]) -> Result<()> {
    let active = pane.iter().filter(|agent| agent.is_live() && agent.parent.is_some()).count();
    let (most, depth) = (limits::CHILDREN_PER_PANE, limits::DEPTH);
    ensure!(
        !is_new || active < most,
        "this pane has {active} active children; the limit is {most}"
    );
    let Some(parent) = parent else { return Ok(()) };
    ensure!(parent.depth < depth, "the task would be nested past the depth limit of {depth}");
    let is_cycle = tree::with_ancestors(pane, |agent| agent.id == parent.id).contains(&id);
    ensure!(!is_cycle, "that parent is the task itself or below it, which would form a cycle");
    Ok(())
}

/// A live status or an ending, in our words or in those that models and scripts reach for.
fn status(word: &str) -> Result<Life> {
    let meanings = [
        ("running working started active in_progress", Life::Live(Status::Running)),
        ("waiting blocked", Life::Live(Status::Waiting)),
        ("idle pending queued", Life::Live(Status::Idle)),
        ("done completed complete finished success", Life::Ended(Ending::Done)),
        ("failed error", Life::Ended(Ending::Failed)),
        ("cancelled canceled", Life::Ended(Ending::Cancelled)),
    ];
    let wanted = word.trim().to_lowercase().replace([' ', '-'], "_");
    let found = meanings.into_iter().find(|(words, _)| words.split(' ').any(|word| word == wanted));
    found.map(|(_, meaning)| meaning).with_context(|| {
        format!("`{}` is not a status; use one of {}", text::label(word), STATUSES.join(", "))
    })
}
