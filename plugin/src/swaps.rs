//! Swaps a viewer into a pane's place and the pane back, without ever losing it.
//!
//! Zellij keeps the pane linked behind its viewer and restores it when the viewer closes. But
//! it drops the pane if floating panes are then shown over a tiled viewer, or hidden with a
//! floating one. So we go back by replacing, never by closing, and `guard` covers the rest.

use std::collections::BTreeMap;

use subagents_core::wire::{Request, Swap};

use crate::host::{Host, Identity, Job, Pane, PaneId, Tab};
use crate::workspace::Workspace;

#[derive(Default)]
pub struct Swaps {
    /// Viewers whose parent is parked apart from them: that parent, and whether it floats.
    apart: BTreeMap<u32, (u32, bool)>,
}

impl Swaps {
    pub fn perform(&mut self, swap: Swap, workspace: &Workspace, host: &mut impl Host) {
        match swap {
            Swap::Open { pane, cwd } => {
                if open(pane, cwd.as_deref(), workspace, host).is_none() {
                    host.run(Job::Tell(Request::Finished(pane)));
                }
            }
            Swap::Restore { pane, viewer } => {
                self.restore(pane, viewer, host);
                host.run(Job::Tell(Request::Finished(pane)));
            }
        }
    }

    fn restore(&mut self, parent: u32, viewer: u32, host: &mut impl Host) {
        let floating = self.apart.remove(&viewer).is_some_and(|(_, floating)| floating);
        match host.pane(viewer) {
            Some(_) if !is_hidden(parent, host) => host.close(viewer),
            Some(front) => {
                // Replacing a pane that is not on the screen would drop its replacement.
                if front.hidden {
                    host.reveal(viewer, false);
                }
                host.replace(viewer, parent, false);
            }
            None if host.pane(parent).is_some_and(|pane| pane.hidden) => {
                host.reveal(parent, floating);
            }
            None => {}
        }
        // Zellij does not close a pane whose shell ends while it is hidden.
        if host.has_ended(parent) && host.pane(parent).is_some_and(|pane| !pane.exited) {
            host.close(parent);
        }
    }

    /// Unlinks a parent from its viewer while closing that viewer would drop it, and links it
    /// again after. Returns whether the sidebar must keep the tab open for a parked parent.
    pub fn guard(&mut self, me: Identity, workspace: &Workspace, host: &mut impl Host) -> bool {
        let Some(tab) = workspace.active_tab() else { return false };
        let gone = self.apart.iter().filter(|(viewer, _)| workspace.terminal(**viewer).is_none());
        for (viewer, parent) in
            gone.map(|(viewer, (parent, _))| (*viewer, *parent)).collect::<Vec<_>>()
        {
            self.restore(parent, viewer, host);
        }
        let in_charge = tab.other_clients.iter().all(|client| *client > me.client);
        let is_stacked = |pane: &Pane| {
            pane.hidden && pane.terminal().is_some_and(|id| workspace.viewer_of(id).is_none())
        };
        let has_stack = workspace.in_tab(tab.position).any(is_stacked);
        for front in workspace.in_tab(tab.position).filter(|pane| in_charge && !pane.hidden) {
            let Some((viewer, parent)) = front.terminal().zip(front.views) else { continue };
            let at_risk = front.floating != tab.floats_shown;
            let is_apart = self.apart.contains_key(&viewer);
            // The update may be old, and these swaps are safe only on panes as they are now.
            let mut in_place = || is_hidden(parent, host) && !is_hidden(viewer, host);
            // A stack's members cannot be parked, so there the view ends instead.
            let in_stack = has_stack && !front.floating;
            if (front.exited || at_risk && in_stack && !is_apart) && in_place() {
                self.restore(parent, viewer, host);
            } else if at_risk && !is_apart && in_place() {
                host.replace(viewer, parent, true);
                host.replace(parent, viewer, true);
                self.apart.insert(viewer, (parent, front.floating));
            } else if !at_risk && is_apart && in_place() && has_focus(viewer, host) {
                host.replace(viewer, parent, true);
                host.cover_focused(viewer);
                self.apart.remove(&viewer);
            }
        }
        let tiled = workspace.in_tab(tab.position).filter(|pane| !pane.floating && !pane.hidden);
        // An update from the middle of a swap has the parent in the viewer's place.
        let is_paired =
            |id| self.apart.iter().any(|(viewer, (parent, _))| [*viewer, *parent].contains(&id));
        let lone = tiled.filter_map(Pane::terminal).all(is_paired);
        lone && !self.apart.is_empty()
    }
}

fn open(pane: u32, cwd: Option<&str>, workspace: &Workspace, host: &mut impl Host) -> Option<()> {
    let parent = host.pane(pane)?;
    if parent.hidden {
        host.reveal(pane, false);
    }
    // A tab with a default name goes by its only pane's title, if that has one. A viewer
    // always has one, so it takes whichever the tab shows now.
    let tab = workspace
        .terminal(pane)
        .and_then(|pane| workspace.tabs.iter().find(|tab| tab.position == pane.tab));
    let alone = |tab: &&Tab| {
        workspace.in_tab(tab.position).filter(|p| p.terminal().is_some() && !p.floating).count()
            == 1
    };
    let tab_name =
        tab.filter(alone).filter(|_| !parent.titled && !parent.floating).map(|tab| &tab.name);
    // A busy Zellij may not confirm this in time and open it all the same, so the relay waits on.
    host.open_viewer(pane, tab_name.unwrap_or(&parent.title), cwd);
    Some(())
}

fn is_hidden(pane: u32, host: &mut impl Host) -> bool {
    host.pane(pane).is_none_or(|pane| pane.hidden)
}

fn has_focus(pane: u32, host: &mut impl Host) -> bool {
    host.focused().is_some_and(|(_, focused)| focused == PaneId::Terminal(pane))
}
