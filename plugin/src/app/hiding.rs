//! Hiding and showing. A sidebar whose width is a share of the terminal narrows to the rail.

use subagents_core::wire::{Request, WIDE_TERMINAL};

use super::App;
use crate::host::{Host, Job};
use crate::own_pane::{LIST_COLUMNS, OwnPane};

const WOULD_REARRANGE: &str = "Showing the sidebar again would move this tab's \
    panes. Press the key again to hide it anyway.\nWith a width in percent it narrows to a rail \
    instead.";

impl App {
    fn is_put_away(&self, host: &mut impl Host) -> bool {
        let mut is_rail = || host.own_columns().is_some_and(|columns| columns < LIST_COLUMNS);
        self.own_pane.hidden || self.settings.percent.is_some() && is_rail()
    }

    pub(super) fn toggle(&mut self, host: &mut impl Host) {
        let was_warned = self.notice.take().is_some_and(|(notice, _)| notice == WOULD_REARRANGE);
        // The rail has no room for the warning.
        let unwarned = was_warned || self.frame.columns < LIST_COLUMNS;
        self.put_away(!self.is_put_away(host), unwarned, host);
    }

    pub(super) fn toggle_all(&mut self, host: &mut impl Host) {
        let hide = !self.is_put_away(host);
        self.put_away(hide, false, host);
        host.run(Job::Tell(Request::HideAll(hide)));
    }

    fn put_away(&mut self, hide: bool, at_any_cost: bool, host: &mut impl Host) {
        if hide == self.is_put_away(host) {
            return;
        }
        self.leave(host);
        if !self.own_pane.hidden && self.resize(hide, host) {
            return;
        }
        if hide && !at_any_cost && !self.own_pane.can_return(&self.workspace) {
            return self.say(WOULD_REARRANGE, host.now());
        }
        if hide != self.own_pane.hidden {
            self.own_pane.toggle(&self.workspace, host);
            self.tell_sight(self.sight.pane, host);
        }
    }

    fn resize(&self, to_rail: bool, host: &mut impl Host) -> bool {
        let own = self.workspace.own_pane(self.me).filter(|_| self.settings.percent.is_some());
        own.zip(self.workspace.active_tab()).is_some_and(|(own, tab)| {
            OwnPane::resize(own, self.settings.percent.filter(|_| !to_rail), tab.columns, host)
        })
    }

    /// A hidden sidebar is not told when its tab comes on the screen, so it must return at once.
    pub(super) fn wake_if_wanted(&mut self, host: &mut impl Host) {
        let is_news = self.shared.hide_all != self.followed_hide_all;
        if is_news && self.own_pane.hidden && self.shared.hide_all.is_some_and(|(_, hide)| !hide) {
            self.own_pane.wake(host);
        }
    }

    /// Follows the wish for all tabs, and the terminal's width, once each changes.
    pub(super) fn follow_room(&mut self, host: &mut impl Host) {
        let Some(tab) =
            self.workspace.active_tab().filter(|tab| Some(tab.id) == self.workspace.own_tab)
        else {
            return;
        };
        let in_charge = tab.other_clients.iter().all(|client| *client > self.me.client);
        if !self.visible || !in_charge || self.own_pane.focused {
            return;
        }
        let compact = self.settings.compact.unwrap_or(tab.columns < WIDE_TERMINAL);
        if self.settings.percent.is_some()
            && std::mem::replace(&mut self.compact, compact) != compact
        {
            self.resize(compact, host);
        }
        if std::mem::replace(&mut self.followed_hide_all, self.shared.hide_all)
            != self.shared.hide_all
        {
            self.shared.hide_all.into_iter().for_each(|(_, hide)| self.put_away(hide, false, host));
        }
    }

    /// Zellij closes a tab with its last terminal only if no hidden pane is left in it.
    pub(super) fn close_if_alone(&mut self, host: &mut impl Host) {
        if self.own_pane.hidden && self.workspace.own_tab.is_some_and(|tab| host.is_empty(tab)) {
            host.close_self();
        }
    }
}
