//! Hiding and showing. A sidebar whose width is a share of the terminal narrows to the rail.

use subagents_core::wire::{RelayMessage, WIDE_TERMINAL};

use super::App;
use crate::host::Host;
use crate::own_pane::{self, LIST_COLUMNS, Width};

const WOULD_REARRANGE: &str = "Showing the sidebar again would move this tab's \
    panes. Press the key again to hide it anyway.\nWith a width in percent it narrows to a rail \
    instead.";

/// What to do if hiding the sidebar means that showing it again will move the tab's panes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfPanesWouldMove {
    Warn,
    HideAnyway,
}

impl App {
    /// Whether the sidebar is hidden, or has been narrowed to the rail.
    fn is_put_away(&self, host: &mut impl Host) -> bool {
        if self.own_pane.hidden {
            return true;
        }
        self.settings.percent.is_some()
            && host.own_columns().is_some_and(|columns| columns < LIST_COLUMNS)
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
        if self.resize(Width::Rail, host) {
            return;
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
        } else {
            self.resize(Width::List, host);
        }
    }

    /// Returns whether Zellij would resize the sidebar.
    fn resize(&self, width: Width, host: &mut impl Host) -> bool {
        let Some(percent) = self.settings.percent else { return false };
        let Some(own) = self.workspace.own_pane(self.me) else { return false };
        let Some(tab) = self.workspace.active_tab() else { return false };
        own_pane::resize(own, width, percent, tab.columns, host)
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

        let is_compact = self.settings.compact.unwrap_or(tab.columns < WIDE_TERMINAL);
        let width = if is_compact { Width::Rail } else { Width::List };
        if self.settings.percent.is_some() && width != self.followed_width {
            self.followed_width = width;
            self.resize(width, host);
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
