//! Agents as the rows of a sidebar, in Zellij or in `watch`.

use std::collections::BTreeMap;

use subagents_core::AgentId;
use subagents_core::tree::{Agent, Collision, State, Steering};
use subagents_core::wire::{Note, Place, Row, Turn};
use subagents_history::Prices;

use super::outcomes::{Outcomes, TurnId};
use crate::config::Config;
use crate::control::connection;
use crate::monitor::warnings;

/// How many of a pane's ended children can be reopened from the sidebar.
const ENDED_KEPT: usize = 8;

/// An agent that has a row. The indices are into its group's agents.
pub struct Slot {
    pub index: usize,
    /// The row under which it stands.
    pub parent: Option<AgentId>,
    pub main_index: usize,
}

/// What depends on where the rows are shown.
pub trait Screen {
    fn place(&self, main: &Agent) -> Place;
    /// Nothing is unseen in a pane that somebody looks at.
    fn is_looked_at(&self, main: &Agent) -> bool;
}

pub struct RowMaker<'a> {
    pub config: &'a Config,
    pub prices: Option<&'a Prices>,
    pub collisions: &'a BTreeMap<AgentId, Vec<Collision>>,
    pub outcomes: &'a Outcomes,
    pub screen: &'a dyn Screen,
}

impl RowMaker<'_> {
    /// The one warning that a row has room for, and a brief form of it if it has one.
    fn warning(&self, agent: &Agent, main: &Agent) -> (Option<String>, Option<String>) {
        let first = |warnings: Vec<warnings::Warning>| {
            warnings.into_iter().next().map(|warning| warning.text)
        };
        let urgent = first(warnings::of_discards(agent)).or_else(|| connection::warning(agent));
        let collision = self.collisions.get(&agent.id).and_then(|collisions| collisions.first());
        if let (None, Some(Collision { path, with })) = (&urgent, collision) {
            let file = path.rsplit('/').next().unwrap_or(path);
            let collision = Collision { path: file.to_owned(), with: with.clone() };
            return (Some(collision.to_string()), Some(format!("Collision in {file}")));
        }
        let warning = urgent
            .or_else(|| missed_steer(agent, main))
            .or_else(|| first(warnings::of(agent, self.config, self.prices)));
        (warning, None)
    }

    /// `agents` are in display order.
    pub fn rows(&self, agents: &[Agent]) -> Vec<Row> {
        slots(agents).iter().map(|slot| self.row_in(slot, agents)).collect()
    }

    pub fn row_in(&self, slot: &Slot, agents: &[Agent]) -> Row {
        self.row(&agents[slot.index..], slot.parent, &agents[slot.main_index])
    }

    fn turn(&self, main: &Agent) -> Turn {
        let turn = Turn {
            started_at: main.prompted_at.or(main.turn_started_at),
            ended_at: main.rested_at,
            outcome: TurnId::finished_by(main).and_then(|id| self.outcomes.get(&id).copied()),
            ..Turn::default()
        };
        // With no sidebar in the agent's session, nothing would ever take the unseen mark away.
        if self.screen.is_looked_at(main) || main.server.is_none() {
            return turn;
        }
        Turn { unseen: main.unseen, missed: main.missed.clone(), ..turn }
    }

    /// The row of the first of these agents. Its descendants follow it.
    pub fn row(&self, agents: &[Agent], parent: Option<AgentId>, main: &Agent) -> Row {
        let mut agent = agents[0].clone();
        self.config.hide_descriptions(&mut agent);
        let is_main = parent.is_none();

        // A main agent is never shown as silent, so its row need not change with each event.
        let heard_at = if is_main { agent.started_at } else { agent.updated_at };
        let cost = self.prices.map(|prices| prices.cost(&agent));
        let checkout = match &agent.checkout {
            Some(checkout) if is_main || agent.checkout != main.checkout => {
                Some(checkout.line(self.config.separator()))
            }
            // It must not seem to work in the checkout of its pane, or of the agent that ran it.
            None if agent.is_harness_main() && agent.cwd.is_some() && is_main => {
                Some(String::new())
            }
            None if agent.is_harness_main() && agent.cwd.is_some() && main.checkout.is_some() => {
                Some("no repository".to_owned())
            }
            _ => None,
        };
        let (warning, brief_warning) = self.warning(&agent, main);
        Row {
            task: if is_main { None } else { distinct_task(&agent) },
            model: agent.model.clone(),
            cost: cost.filter(|cost| cost.usd.is_some()).map(|cost| cost.to_string()),
            plan: agent.plan,
            checkout,
            turn: is_main.then(|| Box::new(self.turn(&agent))),
            id: agent.id,
            parent,
            place: is_main.then(|| Box::new(self.screen.place(&agent))),
            warning,
            brief_warning,
            state: agent.state,
            is_group: agent.is_group,
            turn_failed: agent.turn_failed,
            started_at: agent.started_at,
            updated_at: agent.ended_at.or(agent.waiting_since).unwrap_or(heard_at),
            tool: agent.tool.as_ref().map(|tool| (tool.line(), tool.started_at)),
            tools: agent.tools,
            lines: agent.lines,
            tokens: agent.usage.tokens.map(|tokens| tokens.total()),
            context: agent.usage.context.map(|used| (used, agent.usage.context_limit)),
            view: agent.view,
            note: note(&agent),
            steerable: connection::can_steer(&agent).is_ok(),
            cancellable: connection::can_cancel(agents).is_ok(),
            name: agent.title.unwrap_or(agent.name),
            activity: agent.reason.or(agent.activity),
            question: agent.question,
        }
    }
}

/// The agents that have rows, given a group's agents in display order.
pub fn slots(agents: &[Agent]) -> Vec<Slot> {
    let reopenable = latest_ended_children(agents);
    // For each agent above the present one, the row under which its children stand. A child that
    // outlives its parent moves up to the nearest row that stays.
    let mut above: Vec<AgentId> = Vec::new();
    let mut slots = Vec::new();
    let mut main_index = 0;
    for (index, agent) in agents.iter().enumerate() {
        if agent.is_top_level() {
            main_index = index;
        }
        above.truncate(agent.depth);
        let parent = above.last().copied();
        above.push(if agent.is_live() { agent.id } else { parent.unwrap_or(agent.id) });
        if parent.is_none() || agent.is_live() || reopenable.contains(&agent.id) {
            slots.push(Slot { index, parent, main_index });
        }
    }
    slots
}

fn latest_ended_children(agents: &[Agent]) -> Vec<AgentId> {
    let mut ended: Vec<_> = agents
        .iter()
        .filter(|agent| !agent.is_top_level() && !agent.is_live() && !agent.origin.is_test())
        .map(|agent| (agent.ended_at, agent.id))
        .collect();
    ended.sort_unstable();
    ended.iter().rev().take(ENDED_KEPT).map(|(_, id)| *id).collect()
}

/// The agent's task, unless its name or its activity already says the same.
fn distinct_task(agent: &Agent) -> Option<String> {
    let task = agent.task.as_ref()?;
    let is_repeat = *task == agent.name || agent.activity.as_ref() == Some(task);
    if is_repeat { None } else { Some(task.clone()) }
}

fn note(agent: &Agent) -> Option<Note> {
    if agent.offline {
        return Some(Note::Offline);
    }
    if agent.cancelling {
        return Some(Note::Cancelling);
    }
    match agent.steering? {
        Steering::Pending => Some(Note::SteerPending),
        Steering::Delivered(at) => Some(Note::SteerDelivered(at)),
        Steering::Undelivered => None,
    }
}

/// A warning keeps an ended child's row, so this lasts only until the person's next prompt.
fn missed_steer(agent: &Agent, main: &Agent) -> Option<String> {
    let is_missed = agent.steering == Some(Steering::Undelivered)
        && agent.state != State::Cancelled
        && agent.ended_at >= main.prompted_at;
    is_missed.then(|| "Never got your message".to_owned())
}
