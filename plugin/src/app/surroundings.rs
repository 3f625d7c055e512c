//! Following Zellij's tabs, panes and keybinds, and telling the relay what is in sight.

use subagents_core::wire::{Focus, RelayMessage, Sight, Terminal};

use super::{App, MISSING_PANE_GRACE};
use crate::host::{Host, Identity};
use crate::paint;

/// What a report of tabs or panes can change on the screen, besides the list itself.
#[derive(PartialEq)]
struct ScreenState {
    visible: bool,
    hidden: bool,
    focused: bool,
    active_pane: Option<u32>,
    own_tab: Option<usize>,
}

impl App {
    pub(super) fn set_visible(&mut self, visible: bool, host: &mut impl Host) {
        if self.visible == visible {
            return;
        }
        self.visible = visible;
        self.hover = None;
        if visible {
            // A client that attaches again starts from the keybinds in its files.
            self.bind_keys(host);
        } else {
            self.own_pane.focus_left(host);
            self.keyboard = None;
            self.drop_selection();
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
        let before = self.screen_state();
        self.items_are_stale |= differs;
        // Only the sidebar of a client's own tab is told about panes and tabs.
        self.set_visible(true, host);
        self.follow_focus(host);
        if differs || !self.untold_cwds.is_empty() {
            self.tell_terminals(host);
        }
        self.adjust_own_pane(host);
        differs || before != self.screen_state()
    }

    fn screen_state(&self) -> ScreenState {
        ScreenState {
            visible: self.visible,
            hidden: self.own_pane.hidden,
            focused: self.own_pane.focused,
            active_pane: self.workspace.active,
            own_tab: self.workspace.own_tab,
        }
    }

    fn follow_focus(&mut self, host: &mut impl Host) {
        let workspace = &mut self.workspace;
        let Some(own) = workspace.own_pane(self.me) else { return };
        let Some(tab) = workspace.active_tab().filter(|tab| tab.position == own.tab) else {
            return;
        };
        workspace.own_tab = Some(tab.id);

        let focus = workspace.sole_focus().or_else(|| Some(host.focused()?.pane));
        self.keyboard = focus;
        let active = focus.and_then(|pane| workspace.behind(pane)).or(workspace.active);
        let moved = workspace.active != active;
        workspace.active = active;

        self.own_pane.follow(self.me, focus, &self.workspace, host);
        if !self.own_pane.focused {
            self.drop_selection();
        }
        let holding = self.view_swaps.guard(self.me, &self.workspace, host);
        self.own_pane.hold_tab(holding, host);
        if self.tree.panes_in_use().any(|pane| self.workspace.terminal(pane).is_none()) {
            self.pane_check_due.get_or_insert(host.now() + MISSING_PANE_GRACE);
        }

        if moved {
            self.reveal_active_pane();
            self.reveal_visited();
        }
        if moved || self.sight.pane.is_none() {
            self.tell_focus(host);
        } else {
            self.tell_sight(self.sight.pane, host);
        }
    }

    /// The relay finds each terminal's checkout, and remembers its position for a restart.
    pub(super) fn tell_terminals(&mut self, host: &mut impl Host) {
        if !self.is_on_screen() || !self.link.is_up() {
            return;
        }
        let mut terminals = self.workspace.terminals();
        if terminals == self.terminals && self.untold_cwds.is_empty() {
            return;
        }
        self.terminals.clone_from(&terminals);
        let mut cwds = std::mem::take(&mut self.untold_cwds);
        for Terminal { pane, cwd, .. } in &mut terminals {
            *cwd = cwds.remove(pane);
            let is_new = !self.shared.checkouts.contains_key(pane);
            if cwd.is_none() && is_new {
                *cwd = host.cwd(*pane);
            }
        }
        host.tell(RelayMessage::Terminals(terminals));
    }

    pub(super) fn tell_focus(&mut self, host: &mut impl Host) {
        let mut pane_and_pid = None;
        if self.visible
            && self.settings.track_focus
            && let Some(pane) = self.workspace.active
        {
            pane_and_pid = host.pid(pane).map(|pid| (pane, pid));
        }
        self.tell_sight(pane_and_pid, host);
    }

    /// Visiting a pane clears its mark, so the failure's words stay below the list for a moment.
    fn recall_failure(&mut self, pane: u32, host: &mut impl Host) {
        let failure = self
            .tree
            .mains()
            .filter(|(main, _)| self.pane_of(main.id) == Some(pane))
            .find_map(|(main, _)| paint::unseen_failure(main));
        if let Some(failure) = failure {
            self.say(&format!("While you were away:\n{failure}"), host.now());
        }
    }

    /// The relay sends fewer updates about rows that nobody sees, and lets a hook hold a request
    /// only while nobody has its pane in focus.
    pub(super) fn tell_sight(&mut self, pane_and_pid: Option<(u32, u32)>, host: &mut impl Host) {
        let mains = if self.visible { self.frame.mains.clone() } else { None };
        let visible = self.visible && (pane_and_pid.is_some() || mains.is_some());
        let sight = Sight { visible, pane: pane_and_pid, mains, focus: self.focus() };
        if self.sight == sight {
            return;
        }

        if let Some(pane) = active_pane(&sight)
            && active_pane(&self.sight) != Some(pane)
        {
            self.recall_failure(pane, host);
        }
        self.sight = sight.clone();
        let Identity { client, plugin } = self.me;
        host.tell(RelayMessage::Looking { client, plugin, sight, at: host.now() });
    }

    /// None unless the sidebar is on the screen, and so learns of every change of focus.
    fn focus(&self) -> Option<Focus> {
        if self.own_pane.hidden {
            return None;
        }
        let keyboard = self.keyboard?;
        let other_clients = self.workspace.tabs.iter().flat_map(|tab| &tab.other_clients);
        Some(Focus {
            pane: keyboard.terminal(),
            other_clients: other_clients.copied().collect(),
            active: self.workspace.active,
        })
    }
}

fn active_pane(sight: &Sight) -> Option<u32> {
    sight.focus.as_ref()?.active
}
