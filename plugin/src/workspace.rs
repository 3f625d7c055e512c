//! This session's tabs and panes, as Zellij last described them.

use subagents_core::wire::Terminal;

use crate::host::{Identity, Pane, PaneId, Tab};

#[derive(Default)]
pub struct Workspace {
    pub tabs: Vec<Tab>,
    pub panes: Vec<Pane>,
    /// The terminal that this client last had in focus. For a viewer, the pane behind it.
    pub active: Option<u32>,
    /// The id of the tab that this sidebar is in.
    pub own_tab: Option<usize>,
}

impl Workspace {
    pub fn terminal(&self, id: u32) -> Option<&Pane> {
        self.panes.iter().find(|pane| pane.id == PaneId::Terminal(id))
    }

    pub fn own_pane(&self, me: Identity) -> Option<&Pane> {
        self.panes.iter().find(|pane| pane.id == PaneId::Plugin(me.plugin))
    }

    pub fn active_tab(&self) -> Option<&Tab> {
        self.tabs.iter().find(|tab| tab.active)
    }

    pub fn in_tab(&self, position: usize) -> impl Iterator<Item = &Pane> {
        self.panes.iter().filter(move |pane| pane.tab == position)
    }

    /// The terminals that a tab lists. A viewer stands in for its parent and is not listed.
    pub fn listed(&self, position: usize) -> impl Iterator<Item = u32> {
        self.in_tab(position).filter(|pane| pane.views.is_none()).filter_map(Pane::terminal)
    }

    pub fn tiled_count(&self, position: usize) -> usize {
        let tiled = self.in_tab(position).filter(|pane| !pane.floating && pane.views.is_none());
        tiled.filter_map(Pane::terminal).count()
    }

    /// Each tab's terminals from its top left, without their folders.
    pub fn terminals(&self) -> Vec<Terminal> {
        let mut listed: Vec<_> = self.panes.iter().filter(|pane| pane.views.is_none()).collect();
        listed
            .sort_unstable_by_key(|pane| (pane.tab, pane.floating, pane.top_left, pane.terminal()));

        let mut terminals = Vec::new();
        for panes in listed.chunk_by(|pane, next| pane.tab == next.tab) {
            let tab = panes[0].tab;
            for (rank, pane) in panes.iter().filter_map(|pane| pane.terminal()).enumerate() {
                terminals.push(Terminal { pane, position: (tab, rank), cwd: None });
            }
        }
        terminals
    }

    pub fn viewer_of(&self, parent: u32) -> Option<u32> {
        self.panes.iter().find(|pane| pane.views == Some(parent))?.terminal()
    }

    /// What is on the screen for a pane. Focusing a pane behind a viewer would tear it out.
    pub fn front(&self, pane: u32) -> PaneId {
        PaneId::Terminal(self.viewer_of(pane).unwrap_or(pane))
    }

    /// The terminal that a focused pane counts as: for a viewer, the pane behind it.
    pub fn behind(&self, focused: PaneId) -> Option<u32> {
        let id = focused.terminal()?;
        Some(self.terminal(id).and_then(|pane| pane.views).unwrap_or(id))
    }

    /// The focused pane, unless several clients make that ambiguous.
    pub fn sole_focus(&self) -> Option<PaneId> {
        let tab = self.active_tab()?;
        let mut focused = self
            .in_tab(tab.position)
            .filter(|pane| pane.focused && pane.floating == tab.floats_shown);
        let first = focused.next()?;
        if focused.next().is_some() { None } else { Some(first.id) }
    }
}
