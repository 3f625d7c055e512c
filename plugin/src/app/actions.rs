//! What a person's selections and keybinds do.

use subagents_core::event::View;
use subagents_core::id::AgentId;
use subagents_core::tree::State;
use subagents_core::wire::{List, Order, Request, Row, Site};

use crate::App;
use crate::dialog::Dialog;
use crate::host::{Host, Job, Key};
use crate::outline::Target;
use crate::own_pane::LIST_COLUMNS;

impl App {
    /// A keybind reaches every tab's sidebar, and only that of the client's own tab acts.
    pub(crate) fn command(&mut self, command: &str, host: &mut impl Host) {
        let Some((tab, focus)) = host.focused() else { return };
        if self.workspace.own_tab != Some(tab) {
            return;
        }
        // A hidden sidebar is told nothing, so its last update may be from before it hid.
        self.own_pane.hidden = host.is_hidden().unwrap_or(self.own_pane.hidden);
        match command {
            "toggle" => self.toggle(host),
            "toggle-all" => self.toggle_all(host),
            "focus" if self.own_pane.focused => self.leave(host),
            "focus" => self.enter(host),
            "next-waiting" => self.visit_next_waiting(host),
            "back" => {
                let viewed = if let crate::host::PaneId::Terminal(id) = focus {
                    host.pane(id)
                } else {
                    None
                };
                let pane = viewed
                    .and_then(|pane| pane.views.or(pane.terminal()))
                    .or(self.workspace.active);
                host.run(Job::Tell(Request::Back(
                    pane.filter(|p| self.shared.views.contains_key(p)),
                )));
            }
            _ => {}
        }
    }

    fn enter(&mut self, host: &mut impl Host) {
        self.own_pane.take_focus(self.me, &self.workspace, host);
        self.rebuild();
        let viewed = self.workspace.active.and_then(|pane| self.shared.views.get(&pane));
        let asking =
            self.roster.waiting().into_iter().find(|id| self.pane_of(*id) == self.workspace.active);
        let viewed = viewed.copied().or(asking).and_then(|id| self.index_of(Target::Child(id)));
        self.place_cursor(viewed.or(self.active_index()).unwrap_or(0), 1);
        self.reveal_cursor();
    }

    pub(crate) fn leave(&mut self, host: &mut impl Host) {
        self.own_pane.release(&self.workspace, host);
        self.drop_selection();
    }

    pub(crate) fn drop_selection(&mut self) {
        (self.cursor, self.dialog) = (None, None);
        self.reshaped |= self.filter.take().is_some();
    }

    pub(crate) fn select(&mut self, target: Target, host: &mut impl Host) {
        match target {
            Target::Tab(position) => host.go_to_tab(position),
            Target::Pane(pane) => self.focus_pane(pane, host),
            Target::Main(id) => self.select_main(id, host),
            Target::Fold(id) => self.fold(id, !self.shared.collapsed.contains(&id), host),
            Target::Child(id) => self.select_child(id, host),
            Target::Question(id) => host.run(Job::Tell(Request::Inspect(id))),
            Target::Menu(id) => self.open(Dialog::Menu(id), host),
            Target::Resume(pane) => self.open(Dialog::Resume(pane), host),
            Target::Sidebar => self.enter(host),
            Target::List(list) => self.show(list, self.shared.show_ended, host),
            Target::Key(key) => self.key(key, host),
        }
    }

    fn select_main(&mut self, id: AgentId, host: &mut impl Host) {
        match self.pane_of(id) {
            Some(pane) if self.shared.views.contains_key(&pane) => {
                self.focus_pane(pane, host);
                host.run(Job::Tell(Request::Back(Some(pane))));
            }
            Some(pane)
                if self.workspace.active == Some(pane) && self.frame.columns >= LIST_COLUMNS =>
            {
                self.select(Target::Fold(id), host);
            }
            _ if self.go_to(id, host) => {}
            _ => self.select(Target::Fold(id), host),
        }
    }

    fn select_child(&mut self, id: AgentId, host: &mut impl Host) {
        let Some((row, place)) = self.roster.get(id).zip(self.roster.place_of(id)) else { return };
        let opens_here = row.view != View::None && !matches!(place.site, Site::Session(_));
        if !opens_here && place.site == Site::Here {
            return self.say(&crate::paint::view_text(self, row), host.now());
        }
        if !self.go_to(id, host) {
            self.leave(host);
        }
        if opens_here {
            host.run(Job::Tell(Request::View { id, over: self.workspace.active }));
        }
    }

    /// Focuses the agent's pane, in whichever session. Says whether it has one.
    fn go_to(&mut self, id: AgentId, host: &mut impl Host) -> bool {
        match self.roster.place_of(id).map(|place| (place.site.clone(), place.pane)) {
            Some((Site::Here, Some(pane))) => self.focus_pane(pane, host),
            Some((Site::Session(name), Some(pane))) => {
                self.leave(host);
                host.switch_session(&name, pane);
            }
            _ => return false,
        }
        true
    }

    fn focus_pane(&mut self, pane: u32, host: &mut impl Host) {
        let front = self.workspace.front(pane);
        self.own_pane.leave_fullscreen(host);
        // Zellij would tell every plugin about every pane, even though nothing moved.
        if self.own_pane.focused || self.workspace.sole_focus() != Some(front) {
            host.focus(front);
        }
        self.own_pane.focus_left(host);
        self.cursor = None;
        self.reshaped |= self.filter.take().is_some();
    }

    pub(crate) fn pane_of(&self, id: AgentId) -> Option<u32> {
        self.roster.place_of(id).filter(|place| place.site == Site::Here)?.pane
    }

    pub(crate) fn agent_key(&mut self, id: AgentId, key: Key, host: &mut impl Host) {
        let has_children = self.roster.children(Some(id)).next().is_some();
        let is_open = has_children && !self.shared.collapsed.contains(&id);
        match key {
            Key::Left | Key::Char('h') if !is_open => {
                let parent = self.roster.get(id).and_then(|row| row.parent);
                let above = parent.and_then(|id| {
                    self.index_of(Target::Child(id)).or(self.index_of(Target::Fold(id)))
                });
                above.into_iter().for_each(|index| self.place_cursor(index, -1));
                self.reveal_cursor();
            }
            Key::Left | Key::Char('h') => self.fold(id, true, host),
            Key::Right | Key::Char('l') if has_children => self.fold(id, false, host),
            Key::Char(' ') if has_children => self.fold(id, is_open, host),
            Key::Char('a') => self.select(Target::Question(id), host),
            Key::Char('s') if self.roster.get(id).is_some_and(|row| !row.steerable) => {
                self.open(Dialog::Notice("It cannot be steered from here. Use its pane."), host);
            }
            Key::Char('x') if self.roster.get(id).is_some_and(|row| !row.cancellable) => {
                self.open(Dialog::Notice("It cannot be cancelled from here. Use its pane."), host);
            }
            Key::Char('s') => self.open(Dialog::Steer { id, text: String::new() }, host),
            Key::Char('x') => self.open(Dialog::Cancel(id), host),
            Key::Char('b') => host.run(Job::Tell(Request::Back(self.pane_of(id)))),
            _ => {}
        }
    }

    fn fold(&mut self, id: AgentId, collapsed: bool, host: &mut impl Host) {
        let set = &mut self.shared.collapsed;
        if if collapsed { set.insert(id) } else { set.remove(&id) } {
            host.run(Job::Tell(Request::Collapse { id, collapsed }));
            self.reshape();
        }
    }

    pub(crate) fn show(&mut self, list: List, ended: bool, host: &mut impl Host) {
        (self.shared.list, self.shared.show_ended) = (list, ended);
        host.run(Job::Tell(Request::Show { list, ended }));
        self.reshape();
    }

    /// Goes to whoever has waited longest, and each time on to the next: questions, then failures,
    /// then finished turns.
    pub(crate) fn visit_next_waiting(&mut self, host: &mut impl Host) {
        let wanted = [self.roster.waiting(), self.roster.unseen()].concat();
        // The next press may be in another tab's sidebar, so the relay remembers the last question.
        let at = wanted.iter().position(|id| Some(*id) == self.shared.visited);
        let next = at.and_then(|at| wanted.get(at + 1)).or(wanted.first());
        let Some(row) = next.and_then(|id| self.roster.get(*id)) else {
            return self.say("Nobody is waiting for you.", host.now());
        };
        let (id, asked) = (row.id, row.question.as_ref().map_or("", |question| &question.text));
        // Its pane may be the active one already, and then nothing else would change.
        if row.state == State::Waiting {
            self.shared.visited = Some(id);
            // Its pane has no dialog for a question from `ask`.
            let is_ours = row.question.as_ref().is_some_and(|it| it.is_own());
            let how = if is_ours { "\nClick the question to answer." } else { "" };
            self.say(&format!("{} is waiting for you.\n{asked}{how}", row.name), host.now());
        }
        host.run(Job::Tell(Request::Visit(id)));
        if !self.go_to(id, host) {
            self.show(List::Agents, self.shared.show_ended, host);
            self.enter(host);
            let index = self.index_of(Target::Child(id)).or(self.index_of(Target::Main(id)));
            index.into_iter().for_each(|index| self.place_cursor(index, 1));
            self.reveal_cursor();
        }
    }

    /// A dialog shows keys, so it takes the keyboard. In the agent's pane its Esc would deny a request.
    pub(crate) fn open(&mut self, dialog: Dialog, host: &mut impl Host) {
        self.own_pane.take_focus(self.me, &self.workspace, host);
        (self.dialog, self.dialog_top, self.dialog_since) = (Some(dialog), 0, host.now());
    }

    /// Without a cursor the keyboard came here only for the dialog.
    pub(crate) fn leave_after_dialog(&mut self, host: &mut impl Host) {
        if self.dialog.is_none() && self.cursor.is_none() {
            self.leave(host);
        }
    }

    /// The main agents of this session that have a child which can be cancelled.
    pub(crate) fn cancellable_mains(&self) -> impl Iterator<Item = &Row> {
        let is_here = |row: &Row| row.place.as_ref().is_some_and(|place| place.site == Site::Here);
        let mains = self.roster.children(None).filter(move |row| row.cancellable && is_here(row));
        mains.filter(|row| self.roster.below(Some(row.id)).live > 0)
    }

    pub(crate) fn offer_cancel_all(&mut self, host: &mut impl Host) {
        let dialog = match self.cancellable_mains().next() {
            Some(_) => Dialog::CancelAll,
            None => Dialog::Notice("This session has no subagent that can be cancelled from here."),
        };
        self.open(dialog, host);
    }

    /// A pane whose command is not running gives its place. Any other is left alone.
    pub(crate) fn resume(&mut self, pane: u32, host: &mut impl Host) {
        let Some(agent) = self.shared.resumable.get(&pane).map(|offer| offer.id) else { return };
        self.focus_pane(pane, host);
        host.resume(
            agent,
            Some(pane).filter(|_| self.workspace.terminal(pane).is_some_and(|it| it.exited)),
        );
    }

    pub(crate) fn act(&mut self, id: AgentId, act: Order, host: &mut impl Host) {
        host.run(Job::Tell(Request::Act { id, act }));
    }

    pub(crate) fn close_outdated_dialog(&mut self) {
        let Some((dialog, id)) = self.dialog.as_ref().and_then(|d| Some((d, d.agent()?))) else {
            return;
        };
        let row = self.roster.get(id).filter(|row| row.state.ending().is_none());
        let outdated = match (dialog, row) {
            (Dialog::Menu(_), _) => return,
            (_, None) => "That agent has ended.",
            (Dialog::Request { key, .. }, Some(row))
                if row.question.as_ref().is_none_or(|q| q.key != *key) =>
            {
                "That request has been settled."
            }
            _ => return,
        };
        // What is typed next was meant for the dialog, and must not be taken for commands.
        self.dialog = Some(Dialog::Notice(outdated));
    }
}
