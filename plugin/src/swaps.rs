//! Swaps a viewer into a pane's place and the pane back, without ever losing it.
//!
//! Zellij keeps the pane linked behind its viewer and restores it when the viewer closes. But
//! it drops the pane if floating panes are then shown over a tiled viewer, or hidden with a
//! floating viewer. So we go back by replacing, never by closing, and `guard` covers the rest.

use std::collections::BTreeMap;

use subagents_core::wire::{RelayMessage, Swap};

use crate::host::{Host, Identity, Layer, Pane, PaneId, Replaced, Tab};
use crate::workspace::Workspace;

#[derive(Default)]
pub struct Swaps {
    /// By viewer, the parents that are parked rather than linked behind their viewers.
    parked: BTreeMap<u32, Parked>,
}

struct Parked {
    parent: u32,
    layer: Layer,
}

impl Swaps {
    pub fn perform(&mut self, swap: Swap, workspace: &Workspace, host: &mut impl Host) {
        match swap {
            Swap::Open { pane, cwd } => match host.pane(pane) {
                Some(parent) => open_viewer(pane, &parent, cwd.as_deref(), workspace, host),
                None => host.tell(RelayMessage::Finished(pane)),
            },
            Swap::Restore { pane, viewer } => {
                self.restore(pane, viewer, host);
                host.tell(RelayMessage::Finished(pane));
            }
        }
    }

    fn restore(&mut self, parent: u32, viewer: u32, host: &mut impl Host) {
        let layer = self.parked.remove(&viewer).map_or(Layer::Tiled, |parked| parked.layer);
        match host.pane(viewer) {
            Some(_) if !is_hidden(parent, host) => host.close(viewer),
            Some(front) => {
                // Replacing a pane that is not on the screen would drop its replacement.
                if front.hidden {
                    host.reveal(viewer, Layer::Tiled);
                }
                host.replace(viewer, parent, Replaced::Close);
            }
            None if host.pane(parent).is_some_and(|pane| pane.hidden) => {
                host.reveal(parent, layer);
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
        self.restore_where_viewer_closed(workspace, host);
        if tab.is_led_by(me.client) {
            for front in workspace.in_tab(tab.position).filter(|pane| !pane.hidden) {
                self.guard_viewer(front, tab, workspace, host);
            }
        }
        self.is_tab_at_risk(tab, workspace)
    }

    fn restore_where_viewer_closed(&mut self, workspace: &Workspace, host: &mut impl Host) {
        let closed =
            self.parked.iter().filter(|(viewer, _)| workspace.terminal(**viewer).is_none());
        let closed: Vec<_> = closed.map(|(viewer, parked)| (*viewer, parked.parent)).collect();
        for (viewer, parent) in closed {
            self.restore(parent, viewer, host);
        }
    }

    fn guard_viewer(
        &mut self,
        front: &Pane,
        tab: &Tab,
        workspace: &Workspace,
        host: &mut impl Host,
    ) {
        let Some(viewer) = front.terminal() else { return };
        let Some(parent) = front.views else { return };
        let closing_would_drop_parent = front.floating != tab.floats_shown;
        let is_parked = self.parked.contains_key(&viewer);
        let needs_parking = closing_would_drop_parent && !is_parked;
        let needs_linking = !closing_would_drop_parent && is_parked;
        // A stack's members cannot be parked, so there the view ends instead.
        let must_end =
            front.exited || (needs_parking && !front.floating && has_stack(tab, workspace));

        if must_end && is_in_front(viewer, parent, host) {
            self.restore(parent, viewer, host);
        } else if needs_parking && is_in_front(viewer, parent, host) {
            host.replace(viewer, parent, Replaced::Park);
            host.replace(parent, viewer, Replaced::Park);
            self.parked.insert(viewer, Parked { parent, layer: front.layer() });
        } else if needs_linking && is_in_front(viewer, parent, host) && has_focus(viewer, host) {
            host.replace(viewer, parent, Replaced::Park);
            host.cover_focused(viewer);
            self.parked.remove(&viewer);
        }
    }

    /// Whether the tab would close with its viewers, and take their parked parents with it.
    fn is_tab_at_risk(&self, tab: &Tab, workspace: &Workspace) -> bool {
        if self.parked.is_empty() {
            return false;
        }
        let tiled = workspace.in_tab(tab.position).filter(|pane| !pane.floating && !pane.hidden);
        // An update from the middle of a swap has the parent in the viewer's place.
        tiled.filter_map(Pane::terminal).all(|id| {
            self.parked.iter().any(|(viewer, parked)| id == *viewer || id == parked.parent)
        })
    }
}

fn open_viewer(
    id: u32,
    parent: &Pane,
    cwd: Option<&str>,
    workspace: &Workspace,
    host: &mut impl Host,
) {
    if parent.hidden {
        host.reveal(id, Layer::Tiled);
    }
    // A tab with a default name shows its only pane's title, if that pane has a title. A viewer
    // always has a title, so it takes the name that the tab shows now.
    let title = match tab_filled_by(id, workspace) {
        Some(tab) if !parent.titled && !parent.floating => &tab.name,
        _ => &parent.title,
    };
    // A busy Zellij may not confirm this in time and open it all the same, so the relay waits on.
    host.open_viewer(id, title, cwd);
}

/// The pane's tab, if that has only one tiled terminal.
fn tab_filled_by(pane: u32, workspace: &Workspace) -> Option<&Tab> {
    let position = workspace.terminal(pane)?.tab;
    let tiled =
        workspace.in_tab(position).filter(|pane| pane.terminal().is_some() && !pane.floating);
    if tiled.count() != 1 {
        return None;
    }
    workspace.tabs.iter().find(|tab| tab.position == position)
}

/// A hidden terminal that is behind no viewer is a closed member of a stack.
fn has_stack(tab: &Tab, workspace: &Workspace) -> bool {
    let hidden = workspace.in_tab(tab.position).filter(|pane| pane.hidden);
    hidden.filter_map(Pane::terminal).any(|id| workspace.viewer_of(id).is_none())
}

/// Asks Zellij, because an update may be old, and a swap is safe only on panes as they are now.
fn is_in_front(viewer: u32, parent: u32, host: &mut impl Host) -> bool {
    is_hidden(parent, host) && !is_hidden(viewer, host)
}

fn is_hidden(pane: u32, host: &mut impl Host) -> bool {
    host.pane(pane).is_none_or(|pane| pane.hidden)
}

fn has_focus(pane: u32, host: &mut impl Host) -> bool {
    host.focused().is_some_and(|focused| focused.pane == PaneId::Terminal(pane))
}
