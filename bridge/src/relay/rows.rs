//! Agents as the sidebar's rows.

use std::collections::{BTreeMap, BTreeSet};

use subagents_core::registry::GroupId;
use subagents_core::tree::{Agent, Collision, Steering, Tool};
use subagents_core::wire::{Note, Place, Row, Site, Turn};
use subagents_core::{AgentId, text};
use subagents_history::Prices;

use super::outbox::Outbox;
use crate::config::Config;
use crate::control::connection;
use crate::monitor::warnings;
use crate::monitor::{Before, Change, Monitor};
use crate::zellij::Server;

/// How many of a pane's ended children can be reopened from the sidebar.
const ENDED_KEPT: usize = 8;

pub struct Rows {
    pub server: Server,
    pub config: Config,
    pub prices: Option<Prices>,
    pub outbox: Outbox,
    /// The groups in which a harness shows a child on its own screen.
    pub navigating: BTreeSet<GroupId>,
    pub collisions: BTreeMap<AgentId, Vec<Collision>>,
    /// The panes that people are looking at, where nothing is unseen.
    pub looked_at: BTreeSet<u32>,
}

impl Rows {
    pub fn update(&mut self, &Change { group, agents, ref before, .. }: &Change) {
        if let Before::Progress(at) = *before
            && let Some(parent) = self.outbox.parent_of(agents[at].id)
            && let Some(main) = agents[..at].iter().rfind(|agent| agent.parent.is_none())
        {
            return self.outbox.offer(main.id, self.row(&agents[at..], Some(parent), main));
        }
        self.outbox.set(group, self.rows(agents));
        self.navigating.remove(&group);
        self.navigating.extend(agents.iter().any(|agent| agent.showing.is_some()).then_some(group));
    }

    /// A collision changes the rows of other panes too.
    pub fn update_collisions(&mut self, monitor: &Monitor) {
        let old = std::mem::replace(&mut self.collisions, monitor.collisions());
        if old == self.collisions {
            return;
        }
        for (group, agents) in &monitor.groups {
            if agents.iter().any(|agent| old.get(&agent.id) != self.collisions.get(&agent.id)) {
                self.outbox.set(*group, self.rows(agents));
            }
        }
    }

    /// Short, since a row has some twenty columns for it.
    fn collision(&self, id: AgentId) -> Option<String> {
        let Collision { path, with } = self.collisions.get(&id)?.first()?;
        Some(format!("also in {}: {with}", path.rsplit('/').next()?))
    }

    fn rows(&self, agents: &[Agent]) -> Vec<Row> {
        let ended = agents.iter().filter(|agent| agent.parent.is_some() && !agent.is_live());
        let mut ended: Vec<_> = ended.map(|agent| (agent.ended_at, agent.id)).collect();
        ended.sort_unstable();
        let reopenable: BTreeSet<_> =
            ended.iter().rev().take(ENDED_KEPT).map(|(_, id)| *id).collect();

        // A child that outlives its parent moves up to the nearest row that stays.
        let mut stands_under: BTreeMap<AgentId, AgentId> = BTreeMap::new();
        let (mut rows, mut main) = (Vec::new(), 0);
        for (at, agent) in agents.iter().enumerate() {
            main = if agent.parent.is_none() { at } else { main };
            let parent = agent.parent.and_then(|parent| stands_under.get(&parent).copied());
            stands_under.insert(agent.id, parent.filter(|_| !agent.is_live()).unwrap_or(agent.id));
            if parent.is_none() || agent.is_live() || reopenable.contains(&agent.id) {
                rows.push(self.row(&agents[at..], parent, &agents[main]));
            }
        }
        rows
    }

    pub fn is_looked_at(&self, main: &Agent) -> bool {
        pane_here(main, &self.server).is_some_and(|pane| self.looked_at.contains(&pane))
    }

    fn turn(&self, main: &Agent) -> Turn {
        let turn = Turn {
            started_at: main.turn_started_at,
            ended_at: main.turn_ended_at,
            ..Turn::default()
        };
        // With no sidebar in its session, nothing would ever take the mark away.
        match self.is_looked_at(main) || main.server.is_none() {
            true => turn,
            false => Turn { unseen: main.unseen, missed: main.missed.clone(), ..turn },
        }
    }

    /// The row of the first of these agents.
    fn row(&self, agents: &[Agent], parent: Option<AgentId>, main: &Agent) -> Row {
        let mut agent = agents[0].clone();
        self.config.hide_descriptions(&mut agent);
        let note = match agent.steering {
            _ if agent.offline => Some(Note::Offline),
            _ if agent.cancelling => Some(Note::Cancelling),
            Some(Steering::Pending) => Some(Note::SteerPending),
            Some(Steering::Delivered(at)) => Some(Note::SteerDelivered(at)),
            None => None,
        };
        // A main agent is never shown as silent, so its row need not change with each event.
        let heard = if parent.is_some() { agent.updated_at } else { agent.started_at };
        let is_apart = parent.is_none() || agent.checkout != main.checkout;
        let cost = self.prices.as_ref().map(|prices| prices.cost(&agent));
        let is_new = |task: &String| *task != agent.name && Some(task) != agent.activity.as_ref();
        Row {
            task: agent.task.clone().filter(|task| parent.is_some() && is_new(task)),
            model: agent.model.clone(),
            cost: cost.filter(|cost| cost.usd.is_some()).map(|cost| cost.to_string()),
            plan: agent.plan,
            checkout: (agent.checkout.as_ref().filter(|_| is_apart))
                .map(|it| it.line(self.config.separator())),
            turn: parent.is_none().then(|| Box::new(self.turn(&agent))),
            id: agent.id,
            parent,
            place: parent.is_none().then(|| Box::new(place(&agent, &self.server))),
            warning: connection::warning(&agent).or_else(|| self.collision(agent.id)).or_else(
                || {
                    Some(
                        warnings::of(&agent, &self.config, self.prices.as_ref())
                            .into_iter()
                            .next()?
                            .text,
                    )
                },
            ),
            state: agent.state,
            group: agent.group,
            turn_failed: agent.turn_failed,
            started_at: agent.started_at,
            updated_at: agent.ended_at.or(agent.waiting_since).unwrap_or(heard),
            tool: agent.tool.as_ref().map(|tool| (Tool::line(tool), tool.started_at)),
            tools: agent.tools,
            lines: agent.lines,
            tokens: agent.usage.tokens.map(|tokens| tokens.total()),
            context: agent.usage.context.map(|used| (used, agent.usage.context_limit)),
            view: agent.view,
            note,
            steerable: connection::can_steer(&agent).is_ok(),
            cancellable: connection::can_cancel(agents).is_ok(),
            name: agent.title.unwrap_or(agent.name),
            activity: agent.reason.or(agent.activity),
            question: agent.question.map(Box::new),
        }
    }
}

/// The pane of this session that an agent stands under.
pub fn pane_here(agent: &Agent, here: &Server) -> Option<u32> {
    agent.pane.filter(|_| agent.server == Some(here.process))
}

fn place(main: &Agent, here: &Server) -> Place {
    let (site, pane) = match (&main.origin.node, &main.session, main.pane) {
        _ if pane_here(main, here).is_some() => (Site::Here, main.pane),
        (Some(node), ..) if main.server.is_none() => (Site::Node(text::label(node)), None),
        (_, None, _) => (Site::Outside, None),
        (_, Some(_), None) => (Site::Unplaced, None),
        // Switching to a session that does not run would create it.
        (_, Some(name), pane) => {
            (Site::Session(name.clone()), pane.filter(|_| here.has_sibling(name)))
        }
    };
    Place { site, pane, harness: text::label(&main.origin.harness), stand_in: main.stand_in }
}
