//! Following Zellij's tabs, panes and keybinds, and telling the relay what is in sight.

use subagents_core::wire::{Request, Sight};

use super::{App, MISSING_PANE_GRACE};
use crate::host::{Host, Identity, Job};
use crate::workspace::Workspace;

impl App {
    pub(super) fn set_visible(&mut self, visible: bool, host: &mut impl Host) {
        if std::mem::replace(&mut self.visible, visible) == visible {
            return;
        }
        self.hover = None;
        if visible {
            // A client that attaches again starts from the keybinds in its files.
            self.bind_keys(host);
        } else {
            self.own_pane.focus_left(host);
            (self.cursor, self.dialog) = (None, None);
            self.tell_sight(None, host);
        }
    }

    pub(super) fn bind_keys(&mut self, host: &mut impl Host) {
        self.taken_keys =
            self.settings.keys.values().filter(|key| host.is_bound(key)).cloned().collect();
        let free = self.settings.keys.iter().filter(|(_, key)| !self.taken_keys.contains(*key));
        let keys: Vec<_> = free.map(|(command, key)| (key.as_str(), command.as_str())).collect();
        if self.visible && !keys.is_empty() {
            host.bind(&keys);
        }
    }

    /// Zellij reports tabs and panes far more often than what we keep of them `differs`.
    /// Returns whether anything on the screen may have changed.
    pub(super) fn follow_workspace(&mut self, differs: bool, host: &mut impl Host) -> bool {
        let state = |app: &Self| {
            let Workspace { active, own_tab, .. } = app.workspace;
            (app.visible, app.own_pane.hidden, app.own_pane.focused, active, own_tab)
        };
        let before = state(self);
        self.reshaped |= differs;
        // Only the sidebar of a client's own tab is told about panes and tabs.
        self.set_visible(true, host);
        self.follow_focus(host);
        differs || before != state(self)
    }

    fn follow_focus(&mut self, host: &mut impl Host) {
        let workspace = &mut self.workspace;
        let own_position = workspace.own_pane(self.me).map(|pane| pane.tab);
        let Some(tab) = workspace.active_tab().filter(|tab| Some(tab.position) == own_position)
        else {
            return;
        };
        workspace.own_tab = Some(tab.id);
        let focus = workspace.sole_focus().or_else(|| host.focused().map(|(_, pane)| pane));
        let active = focus.and_then(|pane| workspace.behind(pane)).or(workspace.active);
        let moved = std::mem::replace(&mut workspace.active, active) != active;

        self.own_pane.follow(self.me, focus, &self.workspace, host);
        if !self.own_pane.focused {
            (self.cursor, self.dialog) = (None, None);
        }
        let holding = self.swaps.guard(self.me, &self.workspace, host);
        self.own_pane.hold_tab(holding, host);
        if self.roster.panes_in_use().any(|pane| self.workspace.terminal(pane).is_none()) {
            self.pane_check_due.get_or_insert(host.now() + MISSING_PANE_GRACE);
        }
        if moved {
            self.reveal_active_pane();
        }
        if moved || self.sight.pane.is_none() {
            self.tell_focus(host);
        }
    }

    pub(super) fn tell_focus(&mut self, host: &mut impl Host) {
        let pane = self.workspace.active.filter(|_| self.visible && self.settings.track_focus);
        let pane = pane.and_then(|pane| Some((pane, host.pid(pane)?)));
        self.tell_sight(pane, host);
    }

    /// The relay sends fewer updates about rows that nobody sees.
    pub(super) fn tell_sight(&mut self, pane: Option<(u32, u32)>, host: &mut impl Host) {
        let mains = self.frame.mains.clone().filter(|_| self.visible);
        let sight =
            Sight { visible: self.visible && (pane.is_some() || mains.is_some()), pane, mains };
        if self.sight != sight {
            self.sight = sight.clone();
            let Identity { client, plugin } = self.me;
            host.run(Job::Tell(Request::Looking { client, plugin, sight }));
        }
    }
}
