//! The sidebar's own pane: shown, narrowed to the rail or hidden, and focused or not.
//!
//! At rest the pane is unselectable. A click then reaches it at once and leaves the focus alone,
//! and a tab closes with its last terminal.

use subagents_core::wire::RAIL_COLUMNS;

use crate::host::{Host, Identity, Pane, PaneId, Resize, Side};
use crate::workspace::Workspace;

/// In fewer columns the sidebar is drawn as the rail.
pub const LIST_COLUMNS: usize = 16;
/// Zellij resizes a pane by this share of the terminal at a time.
const STEP_PERCENT: usize = 5;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Width {
    #[default]
    List,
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
}

/// Narrows the sidebar to the rail, or widens it to `percent` of the terminal, a step at a time.
/// Returns whether Zellij would resize it.
pub fn resize(
    own: &Pane,
    width: Width,
    percent: u16,
    terminal_columns: usize,
    host: &mut impl Host,
) -> bool {
    let Some(before) = host.own_columns() else { return false };
    let side = if own.top_left.column == 0 { Side::Left } else { Side::Right };
    let step = terminal_columns * STEP_PERCENT / 100;
    let list_columns = terminal_columns * usize::from(percent) / 100;

    let mut columns = before;
    loop {
        let resize = match width {
            Width::List if columns + step / 2 < list_columns => Resize::Wider,
            Width::Rail if columns >= RAIL_COLUMNS + step => Resize::Narrower,
            _ => return true,
        };
        host.resize_self(resize, side);
        match (resize, host.own_columns()) {
            (Resize::Wider, Some(after)) if after > columns => columns = after,
            (Resize::Narrower, Some(after)) if after < columns => columns = after,
            _ => return columns != before,
        }
    }
}
