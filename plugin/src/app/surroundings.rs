//! Following Zellij's tabs, panes and keybinds, and telling the relay what is in sight.

use subagents_core::wire::{Focus, Request, Sight, Terminal};

use super::{App, MISSING_PANE_GRACE};
use crate::host::{Host, Identity, Job, PaneId};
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
        let state = |app: &Self| {
            let Workspace { active, own_tab, .. } = app.workspace;
            (app.visible, app.own_pane.hidden, app.own_pane.focused, active, own_tab)
        };
        let before = state(self);
        self.reshaped |= differs;
        // Only the sidebar of a client's own tab is told about panes and tabs.
        self.set_visible(true, host);
        self.follow_focus(host);
        if differs || !self.untold_cwds.is_empty() {
            self.tell_terminals(host);
        }
        self.follow_room(host);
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
        self.keyboard = focus;
        let active = focus.and_then(|pane| workspace.behind(pane)).or(workspace.active);
        let moved = std::mem::replace(&mut workspace.active, active) != active;

        self.own_pane.follow(self.me, focus, &self.workspace, host);
        if !self.own_pane.focused {
            self.drop_selection();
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
        } else {
            self.tell_sight(self.sight.pane, host);
        }
    }

    /// The relay finds each terminal's checkout, and remembers its position for a restart.
    pub(super) fn tell_terminals(&mut self, host: &mut impl Host) {
        if !self.visible || self.own_pane.hidden || !self.link.is_up() {
            return;
        }
        let mut terminals = self.workspace.terminals();
        if terminals == self.terminals && self.untold_cwds.is_empty() {
            return;
        }
        self.terminals.clone_from(&terminals);
        let mut cwds = std::mem::take(&mut self.untold_cwds);
        for Terminal { pane, cwd, .. } in &mut terminals {
            let is_new = !self.shared.checkouts.contains_key(pane);
            *cwd = cwds.remove(pane).or_else(|| is_new.then(|| host.cwd(*pane))?);
        }
        host.run(Job::Tell(Request::Terminals(terminals)));
    }

    pub(super) fn tell_focus(&mut self, host: &mut impl Host) {
        let pane = self.workspace.active.filter(|_| self.visible && self.settings.track_focus);
        let pane = pane.and_then(|pane| Some((pane, host.pid(pane)?)));
        self.tell_sight(pane, host);
    }

    /// A visit takes the mark away, so its words stay below the list for a moment.
    fn recall_failure(&mut self, pane: u32, host: &mut impl Host) {
        let mut mains = self.roster.mains().filter(|(main, _)| self.pane_of(main.id) == Some(pane));
        let failure = mains.find_map(|(main, _)| crate::paint::failure(main));
        drop(mains);
        if let Some(failure) = failure {
            self.say(&format!("While you were away:\n{failure}"), host.now());
        }
    }

    /// The relay sends fewer updates about rows that nobody sees, and lets a hook hold a request
    /// only while nobody has its pane in focus.
    pub(super) fn tell_sight(&mut self, pane: Option<(u32, u32)>, host: &mut impl Host) {
        let mains = self.frame.mains.clone().filter(|_| self.visible);
        let focus = self.keyboard.filter(|_| !self.own_pane.hidden).map(|keyboard| Focus {
            pane: if let PaneId::Terminal(id) = keyboard { Some(id) } else { None },
            other_clients: self
                .workspace
                .tabs
                .iter()
                .flat_map(|tab| &tab.other_clients)
                .copied()
                .collect(),
            active: self.workspace.active,
        });
        let visible = self.visible && (pane.is_some() || mains.is_some());
        let sight = Sight { visible, pane, mains, focus };
        if self.sight != sight {
            let active = |sight: &Sight| sight.focus.as_ref()?.active;
            if let Some(pane) = active(&sight).filter(|pane| active(&self.sight) != Some(*pane)) {
                self.recall_failure(pane, host);
            }
            self.sight = sight.clone();
            let Identity { client, plugin } = self.me;
            host.run(Job::Tell(Request::Looking { client, plugin, sight, at: host.now() }));
        }
    }
}
