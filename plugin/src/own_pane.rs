//! The sidebar's own pane: shown, narrowed to the rail or hidden, and focused or not.
//!
//! At rest the pane is unselectable. A click then reaches it at once and leaves the focus alone,
//! and a tab closes with its last terminal.

use subagents_core::wire::{RAIL_COLUMNS, columns_of};

use crate::host::{Host, Identity, Pane, PaneId, Resize, Side, Tab};
use crate::workspace::Workspace;

/// In fewer columns the sidebar is drawn as the rail.
pub const LIST_COLUMNS: usize = 16;
/// Zellij resizes a pane by this share of the terminal at a time.
const STEP_PERCENT: u16 = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Width {
    /// As near to this many columns as Zellij's steps allow.
    List(usize),
    Rail,
}

#[derive(Default)]
pub struct OwnPane {
    pub hidden: bool,
    pub focused: bool,
    /// Zellij has confirmed the focus, so an update without the focus means that it has left.
    confirmed: bool,
    came_from: Option<PaneId>,
    /// The pane stays selectable to keep its tab open; see `Swaps::guard`.
    holding_tab: bool,
    /// A rail covers its tab for as long as it has the keyboard.
    fullscreen: bool,
    /// The pane was brought back while its tab was not on the screen, and is not yet at its side.
    misplaced: bool,
    /// How many tiled terminals the pane's tab began with.
    first_count: Option<usize>,
}

impl OwnPane {
    pub fn show(&mut self, host: &mut impl Host) {
        // Laying out a tab that has a stack can leave the keyboard in the sidebar.
        let focused = host.focused();
        host.show_self();
        if let Some(focused) = focused {
            host.focus(focused.pane);
        }
        self.hidden = false;
    }

    pub fn hide(&mut self, workspace: &Workspace, host: &mut impl Host) {
        self.release(workspace, host);
        host.hide_self();
        self.hidden = true;
    }

    /// Like `show`, for a tab that is not on the screen.
    pub fn wake(&mut self, host: &mut impl Host) {
        host.wake_self();
        self.hidden = false;
        self.misplaced = true;
    }

    /// Zellij puts a pane of a fixed width back only by applying a layout to its whole tab. This
    /// says whether there is a layout that leaves the other panes as they are.
    pub fn can_return(&self, workspace: &Workspace) -> bool {
        workspace.active_tab().is_none_or(|tab| {
            let count = workspace.tiled_count(tab.position);
            !tab.arranged_by_hand && (tab.swapped || self.first_count == Some(count))
        })
    }

    pub fn take_focus(&mut self, me: Identity, host: &mut impl Host) {
        if self.hidden {
            self.show(host);
        }
        if self.focused {
            return;
        }
        self.came_from = host.focused().map(|focused| focused.pane);
        self.focused = true;
        self.confirmed = false;
        host.set_selectable(true);
        host.focus(PaneId::Plugin(me.plugin));
        if host.own_columns().is_some_and(|columns| columns < LIST_COLUMNS) {
            self.fullscreen = true;
            host.set_fullscreen(true);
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
        if self.holding_tab != holding && !self.focused {
            host.set_selectable(holding);
        }
        self.holding_tab = holding;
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
        if self.first_count.is_none() && count > 0 {
            self.first_count = Some(count);
        }
        if !own.hidden && self.misplaced {
            self.misplaced = false;
            self.show(host);
        }

        let is_last_selectable = own.selectable
            && workspace.in_tab(own.tab).all(|pane| pane.id == own.id || !pane.selectable);
        if self.focused && is_last_selectable {
            host.close_self();
        } else if focus == Some(own.id) {
            self.confirmed = true;
        } else if self.confirmed && focus.is_some() {
            self.focus_left(host);
        }
    }

    /// Resizes the sidebar a step at a time. Only the panes beside it give or take the room.
    /// Returns whether Zellij would resize it.
    pub fn resize(&self, own: &Pane, width: Width, tab: &Tab, host: &mut impl Host) -> bool {
        let Some(before) = host.own_columns() else { return false };
        let Some(resize) = width.step_from(before, tab.columns) else { return true };
        let side = if own.top_left.column == 0 { Side::Left } else { Side::Right };
        // Zellij cannot resize the panes that one in full screen covers.
        let covering = if tab.fullscreen { host.focused() } else { None };
        let covering = covering.map(|focused| focused.pane);
        if let Some(pane) = covering {
            host.toggle_fullscreen(pane);
        }

        let mut columns = before;
        while width.step_from(columns, tab.columns) == Some(resize) {
            host.resize_self(resize, side);
            match host.own_columns() {
                Some(after) if after != columns => columns = after,
                _ => break,
            }
        }

        // This has Zellij measure again the room for floating panes and for a pane in full screen.
        host.set_selectable(self.focused || self.holding_tab);
        if let Some(pane) = covering {
            host.toggle_fullscreen(pane);
        }
        columns != before
    }
}

impl Width {
    /// The way to this width, unless a step would bring the sidebar no nearer.
    fn step_from(self, columns: usize, terminal_columns: usize) -> Option<Resize> {
        let step = columns_of(STEP_PERCENT, terminal_columns);
        match self {
            Self::List(wanted) if columns.abs_diff(wanted) <= step.div_ceil(2) => None,
            Self::List(wanted) if columns < wanted => Some(Resize::Wider),
            Self::List(_) => Some(Resize::Narrower),
            Self::Rail if is_narrowest(columns, terminal_columns) => None,
            Self::Rail => (columns >= RAIL_COLUMNS + step).then_some(Resize::Narrower),
        }
    }
}

/// Zellij leaves no pane less than a step wide.
pub fn is_narrowest(columns: usize, terminal_columns: usize) -> bool {
    columns < columns_of(2 * STEP_PERCENT, terminal_columns)
}
