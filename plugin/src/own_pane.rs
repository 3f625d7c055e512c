//! The sidebar's own pane: shown, narrowed to the rail or hidden, and focused or not.
//!
//! At rest it is unselectable. That way a click reaches it at once and leaves the focus alone,
//! and a tab closes with its last terminal.

use subagents_core::wire::RAIL_COLUMNS;

use crate::host::{Host, Identity, Pane, PaneId};
use crate::workspace::Workspace;

/// In fewer columns the sidebar is drawn as the rail.
pub const LIST_COLUMNS: usize = 16;
/// Zellij resizes a pane by this share of the terminal at a time.
const STEP_PERCENT: usize = 5;

#[derive(Default)]
pub struct OwnPane {
    pub hidden: bool,
    pub focused: bool,
    /// Zellij has confirmed the focus, so an update without it means that it has left.
    confirmed: bool,
    came_from: Option<PaneId>,
    /// It stays selectable to keep its tab open; see `Swaps::guard`.
    holding_tab: bool,
    /// A rail covers its tab for as long as it has the keyboard.
    fullscreen: bool,
    /// It was brought back while its tab was not on the screen, and is not yet at its side.
    misplaced: bool,
    /// How many tiled terminals its tab began with.
    first_count: Option<usize>,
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

    /// For a tab that is not on the screen.
    pub fn wake(&mut self, host: &mut impl Host) {
        host.wake_self();
        (self.hidden, self.misplaced) = (false, true);
    }

    /// Zellij puts a pane of a fixed width back only by applying a layout to its whole tab. This
    /// says whether there is one that leaves the other panes as they are.
    pub fn can_return(&self, workspace: &Workspace) -> bool {
        workspace.active_tab().is_none_or(|tab| {
            let count = workspace.tiled_count(tab.position);
            !tab.arranged_by_hand && (tab.swapped || self.first_count == Some(count))
        })
    }

    /// Narrows it to the rail, or widens it to `percent`. Says whether Zellij would resize it.
    pub fn resize(own: &Pane, percent: Option<u16>, terminal: usize, host: &mut impl Host) -> bool {
        let step = terminal * STEP_PERCENT / 100;
        let is_due = |columns: usize| match percent {
            Some(percent) => columns + step / 2 < terminal * usize::from(percent) / 100,
            None => columns >= RAIL_COLUMNS + step,
        };
        let Some(before) = host.own_columns() else { return false };
        let mut columns = before;
        while is_due(columns) {
            host.resize_self(percent.is_some(), own.corner.1 == 0);
            match host.own_columns() {
                Some(now) if now != columns && (now > columns) == percent.is_some() => {
                    columns = now;
                }
                _ => break,
            }
        }
        columns != before || !is_due(columns)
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
            if host.own_columns().is_some_and(|columns| columns < LIST_COLUMNS) {
                self.fullscreen = true;
                host.set_fullscreen(true);
            }
        }
    }

    /// Gives the keyboard back to where it was.
    pub fn release(&mut self, workspace: &Workspace, host: &mut impl Host) {
        if !self.focused {
            return;
        }
        self.leave_fullscreen(host);
        let pane = self.came_from.and_then(|pane| workspace.behind(pane)).or(workspace.active);
        if let Some(pane) = pane.filter(|pane| workspace.terminal(*pane).is_some()) {
            host.focus(workspace.front(pane));
        }
        self.focus_left(host);
    }

    pub fn leave_fullscreen(&mut self, host: &mut impl Host) {
        if std::mem::take(&mut self.fullscreen) {
            host.set_fullscreen(false);
        }
    }

    pub fn focus_left(&mut self, host: &mut impl Host) {
        self.leave_fullscreen(host);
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
        let count = workspace.tiled_count(own.tab);
        self.first_count = self.first_count.or(Some(count).filter(|count| *count > 0));
        if !own.hidden && std::mem::take(&mut self.misplaced) {
            self.hidden = true;
            self.toggle(workspace, host);
        }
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
