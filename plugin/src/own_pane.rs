//! The sidebar's own pane: shown or hidden, focused or not.
//!
//! At rest it is unselectable. That way a click reaches it at once and leaves the focus alone,
//! and a tab closes with its last terminal.

use crate::host::{Host, Identity, PaneId};
use crate::workspace::Workspace;

#[derive(Default)]
pub struct OwnPane {
    pub hidden: bool,
    pub focused: bool,
    /// Zellij has confirmed the focus, so an update without it means that it has left.
    confirmed: bool,
    came_from: Option<PaneId>,
    /// It stays selectable to keep its tab open; see `Swaps::guard`.
    holding_tab: bool,
}

impl OwnPane {
    pub fn toggle(&mut self, workspace: &Workspace, host: &mut impl Host) {
        if self.hidden {
            // Laying out a tab that has a stack can leave the keyboard in the sidebar.
            let focused = host.focused();
            host.show_self();
            focused.into_iter().for_each(|(_, pane)| host.focus(pane));
        } else {
            self.release(workspace, host);
            host.hide_self();
        }
        self.hidden = !self.hidden;
    }

    pub fn take_focus(&mut self, me: Identity, workspace: &Workspace, host: &mut impl Host) {
        if self.hidden {
            self.toggle(workspace, host);
        }
        if !self.focused {
            self.came_from = host.focused().map(|(_, pane)| pane);
            (self.focused, self.confirmed) = (true, false);
            host.set_selectable(true);
            host.focus(PaneId::Plugin(me.plugin));
        }
    }

    /// Gives the keyboard back to where it was.
    pub fn release(&mut self, workspace: &Workspace, host: &mut impl Host) {
        if !self.focused {
            return;
        }
        let pane = self.came_from.and_then(|pane| workspace.behind(pane)).or(workspace.active);
        if let Some(pane) = pane.filter(|pane| workspace.terminal(*pane).is_some()) {
            host.focus(workspace.front(pane));
        }
        self.focus_left(host);
    }

    pub fn focus_left(&mut self, host: &mut impl Host) {
        if std::mem::take(&mut self.focused) {
            host.set_selectable(self.holding_tab);
        }
    }

    pub fn hold_tab(&mut self, holding: bool, host: &mut impl Host) {
        if std::mem::replace(&mut self.holding_tab, holding) != holding && !self.focused {
            host.set_selectable(holding);
        }
    }

    /// Follows a change of panes. `focus` is where this client's keyboard is.
    pub fn follow(
        &mut self,
        me: Identity,
        focus: Option<PaneId>,
        workspace: &Workspace,
        host: &mut impl Host,
    ) {
        let Some(own) = workspace.own_pane(me) else { return };
        self.hidden = own.hidden;
        let mut others = workspace.in_tab(own.tab).filter(|pane| pane.id != own.id);
        if self.focused && own.selectable && !others.any(|pane| pane.selectable) {
            host.close_self();
        } else if focus == Some(own.id) {
            self.confirmed = true;
        } else if self.confirmed && focus.is_some() {
            self.focus_left(host);
        }
    }
}
