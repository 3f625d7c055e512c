//! After a restart, offers each pane the agent that it had. A resurrected pane has a new id, so
//! it is recognised by its position and its folder.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use subagents_core::wire::{Resumable, Terminal};
use subagents_core::{Agent, AgentId};

use super::{Relay, rows};
use crate::control::resume::Resume;
use crate::store::HistoryStore;
use crate::store::panes::{self, Pane, Session};

#[derive(Default)]
pub struct Restart {
    /// The earlier run's agents whose panes have not turned up, by `Terminal::position`.
    unplaced: HashMap<(usize, usize), Agent>,
    /// What `panes.json` has for this session.
    saved: Vec<Pane>,
}

impl Relay {
    pub(super) fn recall_earlier_run(&mut self) {
        let sessions = panes::sessions(self.system);
        let earlier = sessions.into_iter().find(|session| session.name == self.pipe.session);
        let Some(earlier) = earlier else { return };
        // With the same server, only the relay was restarted.
        if earlier.server == self.rows.server.process {
            self.restart.saved = earlier.panes;
            return;
        }

        let stored = HistoryStore::existing(self.system);
        for Pane { position, agent: id, .. } in earlier.panes {
            let listed = self.monitor.groups.values().flatten().find(|agent| agent.id == id);
            let agent = listed.cloned().or_else(|| stored.as_ref()?.history.agent(id).ok()?);
            if let Some(agent) = agent {
                self.restart.unplaced.insert(position, agent);
            }
        }
    }

    /// Updates the offers to resume, and saves which agent each pane has for the next restart.
    pub(super) fn follow_panes(&mut self) {
        if self.terminals.all.is_empty() {
            return;
        }
        self.offer_earlier_agents();

        let offers = &mut self.shared.resumable;
        let mut agent_by_pane: BTreeMap<_, _> =
            self.restart.saved.iter().map(|pane| (pane.id, pane.agent)).collect();
        agent_by_pane.extend(offers.iter().map(|(pane, offer)| (*pane, offer.id)));

        let mains = self.monitor.groups.values().flatten().filter(|agent| agent.is_top_level());
        for main in mains.filter(|main| main.is_live() && !main.is_stand_in) {
            let pane = rows::pane_here(main, &self.rows.server);
            // An offer lapses once its pane has a live agent, or its agent runs anywhere.
            offers.retain(|offered_in, offer| Some(*offered_in) != pane && offer.id != main.id);
            if let Some(pane) = pane
                && main.is_local()
                && Resume::of(main).is_ok()
            {
                agent_by_pane.insert(pane, main.id);
            }
        }
        offers.retain(|pane, _| self.terminals.all.contains_key(pane));

        self.save_panes(agent_by_pane);
    }

    fn offer_earlier_agents(&mut self) {
        for terminal in self.terminals.all.values() {
            let Some(earlier) = self.restart.unplaced.get(&terminal.position) else { continue };
            if !could_have_run(terminal, earlier) {
                continue;
            }
            if let Some(offer) = offer(earlier) {
                self.shared.resumable.insert(terminal.pane, offer);
            }
            self.restart.unplaced.remove(&terminal.position);
        }
    }

    fn save_panes(&mut self, agent_by_pane: BTreeMap<u32, AgentId>) {
        let mut panes = Vec::new();
        for (id, agent) in agent_by_pane {
            if let Some(terminal) = self.terminals.all.get(&id) {
                panes.push(Pane { id, position: terminal.position, agent });
            }
        }
        if panes != self.restart.saved {
            self.restart.saved.clone_from(&panes);
            let session = Session {
                name: self.pipe.session.clone(),
                server: self.rows.server.process,
                panes,
            };
            let _ = panes::save(self.system, session);
        }
    }
}

/// A pane whose command has yet to be started has no folder, so any agent fits it.
fn could_have_run(terminal: &Terminal, agent: &Agent) -> bool {
    match (&terminal.cwd, &agent.cwd) {
        (Some(pane_folder), Some(agent_folder)) => Path::new(agent_folder).starts_with(pane_folder),
        _ => true,
    }
}

fn offer(main: &Agent) -> Option<Resumable> {
    let command = Resume::of(main).ok()?.line();
    let name = match &main.checkout {
        Some(checkout) => format!("{} in {}", main.label(), checkout.repo()),
        None => main.label().to_owned(),
    };
    Some(Resumable { id: main.id, name, command })
}
