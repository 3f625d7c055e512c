//! Agents as the sidebar's rows.

use std::collections::{BTreeMap, BTreeSet};

use subagents_core::registry::GroupId;
use subagents_core::tree::{Agent, Steering, Tool};
use subagents_core::wire::{Note, Place, Row, Site};
use subagents_core::{AgentId, text};
use subagents_history::Prices;

use super::outbox::Outbox;
use crate::config::Config;
use crate::control::connection;
use crate::monitor::warnings;
use crate::monitor::{Before, Change};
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
}

impl Rows {
    pub fn update(&mut self, &Change { group, agents, ref before }: &Change) {
        if let Before::Progress(at) = *before
            && let Some(parent) = self.outbox.parent_of(agents[at].id)
            && let Some(main) = agents[..at].iter().rfind(|agent| agent.parent.is_none())
        {
            return self.outbox.offer(main.id, self.row(&agents[at], Some(parent)));
        }
        self.outbox.set(group, self.rows(agents));
        self.navigating.remove(&group);
        self.navigating.extend(agents.iter().any(|agent| agent.showing.is_some()).then_some(group));
    }

    fn rows(&self, agents: &[Agent]) -> Vec<Row> {
        let ended = agents.iter().filter(|agent| agent.parent.is_some() && !agent.is_live());
        let mut ended: Vec<_> = ended.map(|agent| (agent.ended_at, agent.id)).collect();
        ended.sort_unstable();
        let reopenable: BTreeSet<_> =
            ended.iter().rev().take(ENDED_KEPT).map(|(_, id)| *id).collect();

        // A child that outlives its parent moves up to the nearest row that stays.
        let mut stands_under: BTreeMap<AgentId, AgentId> = BTreeMap::new();
        let mut rows = Vec::new();
        for agent in agents {
            let parent = agent.parent.and_then(|parent| stands_under.get(&parent).copied());
            stands_under.insert(agent.id, parent.filter(|_| !agent.is_live()).unwrap_or(agent.id));
            if parent.is_none() || agent.is_live() || reopenable.contains(&agent.id) {
                rows.push(self.row(agent, parent));
            }
        }
        rows
    }

    fn row(&self, agent: &Agent, parent: Option<AgentId>) -> Row {
        let mut agent = agent.clone();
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
        Row {
            id: agent.id,
            parent,
            place: parent.is_none().then(|| Box::new(place(&agent, &self.server))),
            warning: warnings::of(&agent, &self.config, self.prices.as_ref()).into_iter().next(),
            state: agent.state,
            group: agent.group,
            turn_failed: agent.turn_failed,
            started_at: agent.started_at,
            updated_at: agent.ended_at.or(agent.waiting_since).unwrap_or(heard),
            tool: agent.tool.as_ref().map(|tool| (Tool::line(tool), tool.started_at)),
            tools: agent.tools,
            tokens: agent.usage.tokens.map(|tokens| tokens.total()),
            context: agent.usage.context.map(|used| (used, agent.usage.context_limit)),
            view: agent.view,
            note,
            steerable: connection::can_steer(&agent).is_ok(),
            cancellable: connection::can_cancel(&agent).is_ok(),
            name: agent.name,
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
