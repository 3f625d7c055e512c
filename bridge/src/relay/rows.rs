//! Keeps the rows of this session's sidebars up to date.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use subagents_core::registry::GroupId;
use subagents_core::tree::{Agent, Collision};
use subagents_core::wire::{Place, Site, Update};
use subagents_core::{AgentId, text};
use subagents_history::Prices;

use super::outbox::Outbox;
use super::outcomes::{Outcomes, TurnId};
use super::row_maker::{self, RowMaker, Screen};
use crate::config::Config;
use crate::monitor::{Before, Change, Monitor};
use crate::zellij::Server;

pub struct Rows {
    pub server: Server,
    pub config: Config,
    pub prices: Option<Prices>,
    pub outbox: Outbox,
    /// The groups in which a harness shows a child on its own screen.
    pub navigating: HashSet<GroupId>,
    pub collisions: BTreeMap<AgentId, Vec<Collision>>,
    pub outcomes: Outcomes,
    /// The panes that people are looking at, where nothing is unseen.
    pub looked_at: BTreeSet<u32>,
}

impl Rows {
    pub fn update(&mut self, change: &Change) {
        let Change { group, agents, .. } = *change;
        if let Before::Progress(index) = change.before
            && let Some(parent) = self.outbox.parent_of(agents[index].id)
            && let Some(main) = agents[..index].iter().rfind(|agent| agent.is_top_level())
        {
            self.outbox.offer(main.id, self.maker().row(&agents[index..], Some(parent), main));
            return;
        }

        match change.only {
            Some(only) => self.update_some(group, agents, only),
            None => self.outbox.set(group, self.maker().rows(agents)),
        }
        if agents.iter().any(|agent| agent.showing.is_some()) {
            self.navigating.insert(group);
        } else {
            self.navigating.remove(&group);
        }
    }

    /// Makes the rows of the agents at these indices, and of any that had none.
    fn update_some(&mut self, group: GroupId, agents: &[Agent], only: &[usize]) {
        let slots = row_maker::slots(agents);
        let ids = slots.iter().map(|slot| agents[slot.index].id).collect();
        let had_rows = self.outbox.set_members(group, ids);
        for slot in slots {
            if only.contains(&slot.index) || had_rows.binary_search(&agents[slot.index].id).is_err()
            {
                self.outbox.offer(agents[slot.main_index].id, self.maker().row_in(&slot, agents));
            }
        }
    }

    pub fn update_groups(&mut self, groups: BTreeSet<GroupId>, monitor: &Monitor) {
        for group in groups {
            if let Some(agents) = monitor.groups.get(&group) {
                self.outbox.set(group, self.maker().rows(agents));
            }
        }
    }

    /// Every row, for a sidebar that knows nothing.
    pub fn whole(&mut self, monitor: &Monitor) -> Update {
        let mut all = Vec::new();
        for (group, agents) in &monitor.groups {
            let rows = self.maker().rows(agents);
            self.outbox.set(*group, rows.clone());
            all.extend(rows);
        }
        self.outbox.whole(all)
    }

    /// A collision changes the rows of other panes too.
    pub fn update_collisions(&mut self, monitor: &Monitor) {
        let old = std::mem::replace(&mut self.collisions, monitor.collisions());
        if old == self.collisions {
            return;
        }
        for (group, agents) in &monitor.groups {
            if agents.iter().any(|agent| old.get(&agent.id) != self.collisions.get(&agent.id)) {
                self.outbox.set(*group, self.maker().rows(agents));
            }
        }
    }

    pub fn update_outcomes(&mut self, outcomes: Outcomes, monitor: &Monitor) {
        let old = std::mem::replace(&mut self.outcomes, outcomes);
        for (group, agents) in &monitor.groups {
            let mut turns = agents.iter().filter_map(TurnId::finished_by);
            if turns.any(|turn| old.get(&turn) != self.outcomes.get(&turn)) {
                self.outbox.set(*group, self.maker().rows(agents));
            }
        }
    }

    fn maker(&self) -> RowMaker<'_> {
        RowMaker {
            config: &self.config,
            prices: self.prices.as_ref(),
            collisions: &self.collisions,
            outcomes: &self.outcomes,
            screen: self,
        }
    }
}

impl Screen for Rows {
    fn place(&self, main: &Agent) -> Place {
        place(main, &self.server)
    }

    fn is_looked_at(&self, main: &Agent) -> bool {
        pane_here(main, &self.server).is_some_and(|pane| self.looked_at.contains(&pane))
    }
}

/// The pane of this session that an agent stands under.
pub fn pane_here(agent: &Agent, here: &Server) -> Option<u32> {
    if agent.server == Some(here.process) { agent.pane } else { None }
}

fn place(main: &Agent, here: &Server) -> Place {
    let (site, pane) = match (&main.origin.node, &main.session, main.pane) {
        _ if pane_here(main, here).is_some() => (Site::Here, main.pane),
        (Some(node), ..) if main.server.is_none() => (Site::Node(text::label(node)), None),
        (_, None, _) => (Site::Outside, None),
        (_, Some(_), None) => (Site::Unplaced, None),
        (_, Some(name), Some(pane)) => {
            // Switching to a session that does not run would create it.
            let is_running = here.has_sibling(name);
            (Site::Session(name.clone()), is_running.then_some(pane))
        }
    };
    Place { site, pane, harness: text::label(&main.origin.harness), is_stand_in: main.is_stand_in }
}
