//! The rows of `watch`, and what has changed in them.

use std::collections::{BTreeMap, HashMap};

use subagents_core::wire::{Place, Row, Site, Update};
use subagents_core::{Agent, AgentId, text};
use subagents_history::Prices;

use crate::config::Config;
use crate::relay::outcomes::Outcomes;
use crate::relay::row_maker::{RowMaker, Screen};
use crate::system::tmux;

/// Where a main agent is listed.
pub struct Section {
    pub heading: String,
    /// Its tmux pane.
    pub pane: Option<u32>,
}

/// By main agent, its section and its rank in the list.
struct Places(HashMap<AgentId, (usize, Section)>);

#[derive(Default)]
pub struct SentRows(BTreeMap<AgentId, Row>);

impl Screen for Places {
    fn place(&self, main: &Agent) -> Place {
        let (site, pane) = match self.0.get(&main.id) {
            Some((rank, section)) => (Site::Section(*rank, section.heading.clone()), section.pane),
            None => (Site::Outside, None),
        };
        Place {
            site,
            pane,
            harness: text::label(&main.origin.harness),
            is_stand_in: main.is_stand_in,
        }
    }

    /// Only a sidebar learns of a visit to a pane, so only it marks what is unseen.
    fn is_looked_at(&self, _main: &Agent) -> bool {
        true
    }
}

/// Each main agent with its descendants.
pub fn families(agents: &[Agent]) -> impl Iterator<Item = &[Agent]> {
    agents.chunk_by(|_, next| next.depth > 0)
}

/// Each family's section, with the live families first.
pub fn live_sections<'a>(agents: &'a [Agent], panes: &[tmux::Pane]) -> Vec<(&'a [Agent], Section)> {
    let mut listed: Vec<_> =
        families(agents).map(|family| (family, section(family, panes))).collect();
    listed.sort_by_cached_key(|(family, section)| {
        let is_over = !family.iter().any(|agent| agent.is_live() && !agent.is_stand_in);
        let position = panes.iter().position(|pane| Some(pane.id) == section.pane);
        (is_over, position.is_none(), position, section.heading.clone(), family[0].started_at)
    });
    listed
}

fn section(family: &[Agent], panes: &[tmux::Pane]) -> Section {
    let main = &family[0];
    // A script's main agent has no process, but what it runs has.
    let process = family.iter().find_map(Agent::terminal).filter(|_pid| main.is_local());
    let pane = process.and_then(|pid| tmux::pane_of(panes, pid));
    let heading = match (&main.origin.node, &main.session, pane) {
        (Some(node), ..) => format!("Node {node}"),
        (None, Some(session), _) => format!("Session {session}"),
        (None, None, Some(pane)) => pane.name.clone(),
        (None, None, None) => "This machine".to_owned(),
    };
    Section { heading: text::label(&heading), pane: pane.map(|pane| pane.id) }
}

/// The families are listed in the order given.
pub fn rows(
    families: Vec<(&[Agent], Section)>,
    config: &Config,
    prices: Option<&Prices>,
    outcomes: &Outcomes,
) -> Vec<Row> {
    let (families, sections): (Vec<_>, Vec<_>) = families.into_iter().unzip();
    let ids = families.iter().map(|family| family[0].id);
    let places = Places(ids.zip(sections.into_iter().enumerate()).collect());
    let colliding = families.iter().copied().flatten().filter(|agent| !agent.collisions.is_empty());
    let collisions = colliding.map(|agent| (agent.id, agent.collisions.clone())).collect();
    let maker = RowMaker { config, prices, collisions: &collisions, outcomes, screen: &places };

    let mut rows = Vec::new();
    for family in families {
        for (index, agent) in family.iter().enumerate() {
            let parent = if index == 0 { None } else { agent.parent };
            rows.push(maker.row(&family[index..], parent, &family[0]));
        }
    }
    rows
}

impl SentRows {
    /// Takes all the rows, and gives those that differ.
    pub fn replace(&mut self, rows: Vec<Row>) -> Update {
        let mut old = std::mem::take(&mut self.0);
        let mut update = Update::default();
        for row in rows {
            if old.remove(&row.id).as_ref() != Some(&row) {
                update.rows.push(row.clone());
            }
            self.0.insert(row.id, row);
        }
        update.gone = old.into_keys().collect();
        update
    }
}
