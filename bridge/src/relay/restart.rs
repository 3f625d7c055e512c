//! After a restart, offers each pane the agent that it had. A resurrected pane has a new id, so
//! it is known by its position and its folder.

use std::collections::BTreeMap;
use std::path::Path;

use subagents_core::Agent;
use subagents_core::wire::{Resumable, Terminal};

use super::{Relay, rows};
use crate::control::resume::Resume;
use crate::store::HistoryStore;
use crate::store::panes::{self, Pane, Session};

#[derive(Default)]
pub struct Restart {
    /// The earlier run's agents whose panes have not turned up, by position.
    unplaced: BTreeMap<(usize, usize), Agent>,
    saved: Vec<Pane>,
}

impl Relay {
    pub(super) fn recall_earlier_run(&mut self) {
        let mut named =
            panes::sessions(self.system).into_iter().filter(|it| it.name == self.pipe.session);
        let Some(earlier) = named.next() else { return };
        if earlier.server == self.rows.server.process {
            self.restart.saved = earlier.panes;
            return;
        }
        let stored = HistoryStore::existing(self.system);
        for Pane { position, agent: id, .. } in earlier.panes {
            let present = self.monitor.groups.values().flatten().find(|agent| agent.id == id);
            let agent = present.cloned().or_else(|| stored.as_ref()?.history.agent(id).ok()?);
            self.restart.unplaced.extend(agent.map(|agent| (position, agent)));
        }
    }

    pub(super) fn follow_panes(&mut self) {
        let terminals = &self.terminals.all;
        let offers = &mut self.shared.resumable;
        for terminal in terminals.values() {
            let earlier = self.restart.unplaced.get(&terminal.position);
            if earlier.is_some_and(|agent| could_have_run(terminal, agent)) {
                let earlier = self.restart.unplaced.remove(&terminal.position);
                offers.extend(earlier.as_ref().and_then(offer).map(|it| (terminal.pane, it)));
            }
        }
        if terminals.is_empty() {
            return;
        }
        let mut agents: BTreeMap<_, _> =
            self.restart.saved.iter().map(|it| (it.id, it.agent)).collect();
        agents.extend(offers.iter().map(|(pane, offer)| (*pane, offer.id)));
        let mains = self.monitor.groups.values().flatten().filter(|it| it.parent.is_none());
        for main in mains.filter(|main| main.is_live() && !main.stand_in) {
            let pane = rows::pane_here(main, &self.rows.server);
            offers.retain(|offered, offer| Some(*offered) != pane && offer.id != main.id);
            agents.extend(
                pane.filter(|_| main.is_local() && Resume::of(main).is_ok())
                    .map(|pane| (pane, main.id)),
            );
        }
        offers.retain(|pane, _| terminals.contains_key(pane));
        let placed = |(id, agent)| Some(Pane { id, position: terminals.get(&id)?.position, agent });
        let panes: Vec<_> = agents.into_iter().filter_map(placed).collect();
        if panes != self.restart.saved {
            self.restart.saved.clone_from(&panes);
            let (name, server) = (self.pipe.session.clone(), self.rows.server.process);
            let _ = panes::save(self.system, Session { name, server, panes });
        }
    }
}

/// A pane whose command has yet to be started has no folder.
fn could_have_run(terminal: &Terminal, agent: &Agent) -> bool {
    let folders = terminal.cwd.as_ref().zip(agent.cwd.as_ref());
    folders.is_none_or(|(pane, agent)| Path::new(agent).starts_with(pane))
}

fn offer(main: &Agent) -> Option<Resumable> {
    let command = Resume::of(main).ok()?.line();
    let repo = main.checkout.as_ref().map(|checkout| format!(" in {}", checkout.repo()));
    Some(Resumable {
        id: main.id,
        name: main.label().to_owned() + &repo.unwrap_or_default(),
        command,
    })
}
