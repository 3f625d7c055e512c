//! Rows that any agent or script keeps up by itself, through `task`, `ask` or the MCP server.

pub mod ask;
pub mod caller;
pub mod mcp;

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use subagents_core::event::{About, Ending, Fact, Origin, Parent, Process, Status};
use subagents_core::registry::GroupId;
use subagents_core::tree::{self, Agent};
use subagents_core::{AgentId, limits, text};
use subagents_harness::check_id;
use subagents_harness::facts::ReportedStatus::{self, Ended, Live};

use crate::ingest::locate;
use crate::ingest::snapshot::Reporter;
use crate::monitor;
use crate::store::lookup;
use crate::system::System;
use crate::zellij::pane;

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
        let from = caller::move_beside(caller.as_ref(), pane::children_only_origin("task", &root));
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
            if is_below {
                below.insert(agent.id);
            }
            is_below
        });
        Ok(agents)
    }

    /// An agent in this pane. Our own task of that id comes before anybody else's.
    fn find<'a>(&self, pane: &'a [Agent], id: &str) -> Result<&'a Agent> {
        let own_id = self.from.id(Some(id));
        match pane.iter().find(|agent| agent.id == own_id) {
            Some(task) => Ok(task),
            None => lookup::find(pane, id),
        }
    }

    fn changes(
        &self,
        update: &Update,
        status: ReportedStatus,
        pane: &[Agent],
    ) -> Result<Vec<Fact>> {
        let id = self.from.id(Some(&update.id));
        let known = pane.iter().find(|agent| agent.id == id);
        let is_new = known.is_none_or(|known| !known.is_live() && status.is_live());
        let parent = match &update.parent {
            Some(named) => Some(self.find(pane, named).context("the parent is not in this pane")?),
            None if known.is_none() => self.caller.as_ref(),
            None => None,
        };
        if is_new && self.from.pane.is_some() {
            check_room(pane)?;
        }
        if let Some(parent) = parent {
            check_parent(id, parent, pane)?;
        }

        let name = match &update.name {
            None if known.is_none() => Some(update.id.as_str()),
            name => name.as_deref(),
        };
        let summary = update.summary.as_deref().map(text::label);
        let state = match status {
            Live(status) => Fact::Status(status),
            Ended(Ending::Done) => Fact::End { status: Ending::Done, reason: None },
            Ended(status) => Fact::End { status, reason: summary.clone() },
        };
        let about = About {
            name: name.map(text::label),
            activity: summary,
            parent: parent.map(|parent| Parent::Agent(parent.id)),
            ..About::default()
        };
        if is_new {
            Ok(vec![
                Fact::Start(About { process: self.process, cwd: locate::cwd(), ..about }),
                state,
            ])
        } else {
            Ok(vec![Fact::Describe(about), state])
        }
    }
}

fn check_room(pane: &[Agent]) -> Result<()> {
    let active = pane.iter().filter(|agent| agent.is_live() && !agent.is_top_level()).count();
    let most = limits::CHILDREN_PER_PANE;
    ensure!(active < most, "this pane has {active} active children; the limit is {most}");
    Ok(())
}

fn check_parent(id: AgentId, parent: &Agent, pane: &[Agent]) -> Result<()> {
    let depth = limits::DEPTH;
    ensure!(parent.depth < depth, "the task would be nested past the depth limit of {depth}");
    let is_cycle = tree::with_ancestors(pane, |agent| agent.id == parent.id).contains(&id);
    ensure!(!is_cycle, "that parent is the task itself or below it, which would form a cycle");
    Ok(())
}

/// A live status or an ending, in our words or in those that models and scripts reach for.
fn status(word: &str) -> Result<ReportedStatus> {
    Ok(match word.trim().to_lowercase().replace([' ', '-'], "_").as_str() {
        "running" | "working" | "started" | "active" | "in_progress" => Live(Status::Running),
        "waiting" | "blocked" => Live(Status::Waiting),
        "idle" | "pending" | "queued" => Live(Status::Idle),
        "done" | "completed" | "complete" | "finished" | "success" => Ended(Ending::Done),
        "failed" | "error" => Ended(Ending::Failed),
        "cancelled" | "canceled" => Ended(Ending::Cancelled),
        _ => bail!("`{}` is not a status; use one of {}", text::label(word), STATUSES.join(", ")),
    })
}
