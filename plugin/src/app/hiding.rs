//! Hiding and showing. A sidebar whose width is a share of the terminal narrows to the rail.

use subagents_core::wire::{self, RelayMessage, WIDE_TERMINAL};

use super::App;
use crate::host::{Host, Tab};
use crate::own_pane::{self, LIST_COLUMNS, Width};

const WOULD_REARRANGE: &str = "Showing the sidebar again would move this tab's \
    panes. Press the key again to hide it anyway.\nWith width = \"auto\" it narrows to a rail \
    instead.";

/// What to do if hiding the sidebar means that showing it again will move the tab's panes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfPanesWouldMove {
    Warn,
    HideAnyway,
}

/// What a sidebar with a width in percent needs, to return to that width.
#[derive(Default)]
pub(super) struct Fit {
    is_rail: bool,
    /// What the sidebar was last fitted to.
    basis: Option<Basis>,
    /// The width at which it was put away, and the terminal's width then.
    left_at: Option<(usize, usize)>,
    painted_columns: usize,
    /// Something has changed the sidebar's width.
    is_due: bool,
}

/// What the settings ask for in a terminal of some width.
#[derive(Clone, Copy, PartialEq)]
struct Basis {
    percent: u16,
    is_compact: bool,
}

impl App {
    /// None if the width is in columns.
    fn basis(&self, tab: &Tab) -> Option<Basis> {
        let fitting = self.settings.auto_width.then(|| wire::fitting_percent(tab.columns));
        Some(Basis {
            percent: self.settings.percent.or(fitting)?,
            is_compact: self.settings.compact.unwrap_or(tab.columns < WIDE_TERMINAL),
        })
    }

    /// Whether the sidebar is hidden, or has been narrowed to the rail.
    fn is_put_away(&self, host: &mut impl Host) -> bool {
        if self.own_pane.hidden {
            return true;
        }
        let Some(tab) = self.workspace.active_tab() else { return false };
        self.basis(tab).is_some() && host.own_columns().is_some_and(|columns| is_rail(columns, tab))
    }

    pub(super) fn toggle(&mut self, host: &mut impl Host) {
        let was_warned = self.notice.take().is_some_and(|notice| notice.text == WOULD_REARRANGE);
        let has_room_for_warning = self.frame.columns >= LIST_COLUMNS;
        let policy = if has_room_for_warning && !was_warned {
            IfPanesWouldMove::Warn
        } else {
            IfPanesWouldMove::HideAnyway
        };
        if self.is_put_away(host) {
            self.bring_back(host);
        } else {
            self.put_away(policy, host);
        }
    }

    pub(super) fn toggle_all(&mut self, host: &mut impl Host) {
        let hide = !self.is_put_away(host);
        self.follow_hide_all(hide, host);
        host.tell(RelayMessage::HideAll(hide));
    }

    fn follow_hide_all(&mut self, hide: bool, host: &mut impl Host) {
        if hide {
            self.put_away(IfPanesWouldMove::Warn, host);
        } else {
            self.bring_back(host);
        }
    }

    fn put_away(&mut self, policy: IfPanesWouldMove, host: &mut impl Host) {
        if self.is_put_away(host) {
            return;
        }
        self.leave(host);
        if let Some(tab) = self.resizable_tab(host) {
            self.fit.left_at = host.own_columns().map(|columns| (columns, tab.columns));
            self.fit.is_rail = true;
            if self.resize(&tab, host) {
                return;
            }
            self.fit.is_rail = false;
        }
        if policy == IfPanesWouldMove::Warn && !self.own_pane.can_return(&self.workspace) {
            self.say(WOULD_REARRANGE, host.now());
            return;
        }
        self.own_pane.hide(&self.workspace, host);
        self.tell_sight(self.sight.pane, host);
    }

    fn bring_back(&mut self, host: &mut impl Host) {
        if !self.is_put_away(host) {
            return;
        }
        self.leave(host);
        if self.own_pane.hidden {
            self.own_pane.show(host);
            self.tell_sight(self.sight.pane, host);
        } else if let Some(tab) = self.resizable_tab(host) {
            self.fit.is_rail = false;
            self.resize(&tab, host);
            self.fit.left_at = None;
        }
    }

    /// The tab as it is now, if the sidebar's width is a share of it.
    fn resizable_tab(&self, host: &mut impl Host) -> Option<Tab> {
        let reported = self.workspace.active_tab().filter(|tab| self.basis(tab).is_some())?;
        let other_clients = reported.other_clients.clone();
        Some(Tab { other_clients, ..host.tab(reported.id)? })
    }

    /// Returns whether Zellij would resize the sidebar.
    fn resize(&self, tab: &Tab, host: &mut impl Host) -> bool {
        let Some(basis) = self.basis(tab) else { return false };
        let Some(own) = self.workspace.own_pane(self.me) else { return false };
        let width = match self.fit.left_at {
            _ if self.fit.is_rail => Width::Rail,
            Some((columns, terminal)) if terminal == tab.columns => Width::List(columns),
            _ => Width::List(wire::columns_of(basis.percent, tab.columns)),
        };
        self.own_pane.resize(own, width, tab, host)
    }

    /// A paint is the only sure sign that the sidebar's width has changed.
    pub(super) fn note_painted_columns(&mut self, columns: usize) {
        let is_flexible = self.settings.auto_width || self.settings.percent.is_some();
        if std::mem::replace(&mut self.fit.painted_columns, columns) != columns && is_flexible {
            self.fit.is_due = true;
            self.adjustment_due = true;
        }
    }

    /// Fits the sidebar to a terminal of a new width, and again after a swap layout has given it
    /// the layout's own width. A width that a person chose stays.
    fn refit(&mut self, host: &mut impl Host) {
        let Some(tab) = self.resizable_tab(host) else { return };
        let Some(basis) = self.basis(&tab) else { return };
        let Some(columns) = host.own_columns() else { return };
        self.fit.is_due = false;

        // Another client may have hidden or shown the sidebar. While floating panes are shown,
        // Zellij does not say how the tiled panes were arranged.
        let may_be_chosen =
            tab.arranged_by_hand || tab.floats_shown || !tab.other_clients.is_empty();
        match self.fit.basis.replace(basis) {
            None => {
                self.fit.is_rail = basis.is_compact || own_pane::is_narrowest(columns, tab.columns);
            }
            Some(old) if old.is_compact != basis.is_compact => self.fit.is_rail = basis.is_compact,
            Some(old) if old != basis => {}
            Some(_) if may_be_chosen => {
                self.fit.is_rail = is_rail(columns, &tab);
                return;
            }
            Some(_) if self.fit.is_rail || self.settings.auto_width => {}
            Some(_) => return,
        }
        self.fit.left_at = None;
        self.resize(&tab, host);
    }

    /// A hidden sidebar is not told when its tab comes on the screen, so it must return at once.
    pub(super) fn wake_if_wanted(&mut self, host: &mut impl Host) {
        let is_news = self.shared.hide_all != self.followed_hide_all;
        let is_wanted = self.shared.hide_all.is_some_and(|(_, hide)| !hide);
        if is_news && is_wanted && self.own_pane.hidden {
            self.own_pane.wake(host);
        }
    }

    /// Follows each change of the terminal's width, and of `Shared::hide_all`.
    pub(super) fn adjust_own_pane(&mut self, host: &mut impl Host) {
        let Some(tab) = self.workspace.active_tab() else { return };
        let is_in_charge = Some(tab.id) == self.workspace.own_tab && tab.is_led_by(self.me.client);
        if !self.visible || !is_in_charge || self.own_pane.focused {
            return;
        }

        let is_placed =
            self.workspace.own_pane(self.me).is_some_and(|own| !own.hidden && !own.floating);
        if is_placed && (self.fit.is_due || self.fit.basis != self.basis(tab)) {
            self.refit(host);
        }

        if self.followed_hide_all != self.shared.hide_all {
            self.followed_hide_all = self.shared.hide_all;
            if let Some((_, hide)) = self.shared.hide_all {
                self.follow_hide_all(hide, host);
            }
        }
    }

    /// Zellij closes a tab with its last terminal only if no hidden pane is left in it.
    pub(super) fn close_if_alone(&mut self, host: &mut impl Host) {
        if self.own_pane.hidden && self.workspace.own_tab.is_some_and(|tab| host.is_tab_empty(tab))
        {
            host.close_self();
        }
    }
}

/// In a very wide terminal, even the narrowest sidebar has room for the list.
fn is_rail(columns: usize, tab: &Tab) -> bool {
    columns < LIST_COLUMNS || own_pane::is_narrowest(columns, tab.columns)
}
