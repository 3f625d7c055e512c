//! What a person's selections and keybinds do.

use subagents_core::event::View;
use subagents_core::id::AgentId;
use subagents_core::tree::{Asked, State};
use subagents_core::wire::{self, List, RelayMessage, Row, Site};

use super::cursor::Direction;
use crate::App;
use crate::dialog::Dialog;
use crate::host::{Host, Key, PaneId, Visibility};
use crate::outline::Target;
use crate::own_pane::LIST_COLUMNS;
use crate::paint;

impl App {
    /// A keybind reaches every tab's sidebar, and only the sidebar of the client's own tab acts.
    pub(crate) fn command(&mut self, command: &str, host: &mut impl Host) {
        let Some(focused) = host.focused() else { return };
        if self.workspace.own_tab != Some(focused.tab_id) {
            return;
        }
        // A hidden sidebar is told nothing, so its last update may be from before it hid.
        match host.own_visibility() {
            Visibility::Shown => self.own_pane.hidden = false,
            Visibility::Hidden => self.own_pane.hidden = true,
            Visibility::Unknown => {}
        }
        match command {
            "toggle" => self.toggle(host),
            "toggle-all" => self.toggle_all(host),
            "focus" if self.own_pane.focused => self.leave(host),
            "focus" => self.enter(host),
            // If this tab was out of sight at the press, the same press has brought the client here.
            "next-waiting" if self.visible || self.own_pane.hidden => self.visit_next_waiting(host),
            "back" => self.go_back(focused.pane, host),
            _ => {}
        }
    }

    /// Closes the view in the focused pane, or every view if that pane has none.
    fn go_back(&self, focused: PaneId, host: &mut impl Host) {
        let pane = match focused.terminal().and_then(|id| host.pane(id)) {
            Some(front) => front.views.or(front.terminal()),
            None => self.workspace.active,
        };
        let with_view = pane.filter(|pane| self.is_covered(*pane));
        host.tell(RelayMessage::Back(with_view));
    }

    /// Takes the keyboard, and puts the cursor on what matters most in the active pane.
    fn enter(&mut self, host: &mut impl Host) {
        self.own_pane.take_focus(self.me, host);
        self.rebuild();

        let active = self.workspace.active;
        let on_view = active.and_then(|pane| self.shared.views.get(&pane)).copied();
        let waiting = self.tree.waiting().into_iter().find(|id| self.pane_of(*id) == active);
        let child_index = on_view.or(waiting).and_then(|id| self.index_of(Target::Child(id)));
        self.place_cursor(child_index.or(self.active_index()).unwrap_or(0), Direction::Down);
        self.reveal_cursor();
    }

    pub(crate) fn leave(&mut self, host: &mut impl Host) {
        if self.is_standalone {
            return;
        }
        self.own_pane.release(&self.workspace, host);
        self.drop_selection();
    }

    pub(crate) fn drop_selection(&mut self) {
        self.cursor = None;
        self.dialog = None;
        self.clear_filter();
    }

    pub(crate) fn select(&mut self, target: Target, host: &mut impl Host) {
        if self.is_standalone {
            self.point_at(target);
        }
        match target {
            Target::Main(id) if self.is_standalone && !self.has_pane(id) => {
                Self::open_view(id, host);
            }
            Target::Child(id) if self.is_standalone => Self::open_view(id, host),
            Target::Tab(position) => host.go_to_tab(position),
            Target::Pane(pane) => self.select_pane(pane, host),
            Target::Main(id) => self.select_main(id, host),
            Target::Fold(id) => self.toggle_fold(id, host),
            Target::Child(id) => self.select_child(id, host),
            Target::Question(id) => host.tell(RelayMessage::Inspect(id)),
            Target::Menu(id) => self.open(Dialog::Menu(id), host),
            Target::Review(id) => self.review_agent(id, host),
            Target::Resume(pane) => self.open(Dialog::Resume(pane), host),
            Target::Sidebar => self.enter(host),
            Target::List(list) => self.show_list(list, host),
            Target::Key(key) => self.key(key, host),
        }
    }

    fn select_pane(&mut self, pane: u32, host: &mut impl Host) {
        self.focus_pane(pane, host);
        if self.is_covered(pane) {
            host.tell(RelayMessage::Back(Some(pane)));
        }
    }

    /// Goes to the agent. Where that would change nothing, folds or unfolds its children instead.
    fn select_main(&mut self, id: AgentId, host: &mut impl Host) {
        if let Some(pane) = self.pane_of(id) {
            if self.is_covered(pane) {
                return self.select_pane(pane, host);
            }
            let is_rail = self.frame.columns < LIST_COLUMNS;
            if self.workspace.active == Some(pane) && !is_rail {
                self.toggle_fold(id, host);
                return;
            }
        }
        if !self.go_to(id, host) {
            self.toggle_fold(id, host);
        }
    }

    fn select_child(&mut self, id: AgentId, host: &mut impl Host) {
        let Some(row) = self.tree.get(id) else { return };
        let Some(place) = self.tree.place_of(id) else { return };
        let opens_here = row.view != View::None && !matches!(place.site, Site::Session(_));
        if !opens_here && place.site == Site::Here {
            return self.say(&paint::view_text(self, row), host.now());
        }
        if !self.go_to(id, host) {
            self.leave(host);
        }
        if opens_here {
            host.tell(RelayMessage::View { id, over: self.workspace.active });
        }
    }

    /// The checkout of a node's agent is on another machine.
    pub(crate) fn can_review(&self, id: AgentId) -> bool {
        !self.tree.place_of(id).is_some_and(|place| matches!(place.site, Site::Node(_)))
    }

    fn review_agent(&mut self, id: AgentId, host: &mut impl Host) {
        // Where the relay will refuse, the keyboard stays here.
        if self.can_review(id)
            && let Some(pane) = self.pane_of(id).or(self.workspace.active)
        {
            self.focus_pane(pane, host);
        }
        host.tell(RelayMessage::Review { id, over: self.workspace.active });
    }

    /// A key on the row of a pane that has no agent.
    pub(crate) fn pane_key(&mut self, pane: u32, key: Key, host: &mut impl Host) {
        match key {
            Key::Char('c') => {
                let cwd = host.cwd(pane);
                self.focus_pane(pane, host);
                host.tell(RelayMessage::ReviewPane { pane, cwd });
            }
            Key::Char('b') => host.tell(RelayMessage::Back(Some(pane))),
            _ => {}
        }
    }

    /// Focuses the agent's pane, in whichever session. Returns whether the agent has such a pane.
    pub(super) fn go_to(&mut self, id: AgentId, host: &mut impl Host) -> bool {
        let Some(place) = self.tree.place_of(id) else { return false };
        let Some(pane) = place.pane else { return false };
        match place.site.clone() {
            Site::Here => self.focus_pane(pane, host),
            Site::Session(name) => {
                self.leave(host);
                host.switch_session(&name, pane);
            }
            Site::Section(..) => host.focus(PaneId::Terminal(pane)),
            Site::Node(_) | Site::Unplaced | Site::Outside => return false,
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
        self.clear_filter();
    }

    /// Whether there is a pane to go to, in whichever session.
    pub(crate) fn has_pane(&self, id: AgentId) -> bool {
        self.tree.place_of(id).is_some_and(|place| place.pane.is_some())
    }

    /// The agent's pane, if that is in this session.
    pub(crate) fn pane_of(&self, id: AgentId) -> Option<u32> {
        self.tree.place_of(id).filter(|place| place.site == Site::Here)?.pane
    }

    pub(crate) fn agent_key(&mut self, id: AgentId, key: Key, host: &mut impl Host) {
        let has_children = self.tree.children(Some(id)).next().is_some();
        let is_open = has_children && !self.shared.collapsed.contains(&id);
        match key {
            Key::Left | Key::Char('h') if is_open => self.toggle_fold(id, host),
            Key::Left | Key::Char('h') => self.move_cursor_to_parent(id),
            Key::Right | Key::Char('l') if has_children && !is_open => self.toggle_fold(id, host),
            Key::Char(' ') if has_children => self.toggle_fold(id, host),
            Key::Char('a') => self.select(Target::Question(self.asker_at_or_below(id)), host),
            Key::Char('c') => self.review_agent(id, host),
            Key::Char('s') if self.tree.get(id).is_some_and(|row| !row.steerable) => {
                self.open(Dialog::Notice("It cannot be steered from here. Use its pane."), host);
            }
            Key::Char('x') if self.tree.get(id).is_some_and(|row| !row.cancellable) => {
                self.open(Dialog::Notice("It cannot be cancelled from here. Use its pane."), host);
            }
            Key::Char('s') => self.open(Dialog::Steer { id, text: String::new() }, host),
            Key::Char('x') => self.open(Dialog::Cancel(id), host),
            Key::Char('v') if self.is_standalone => Self::open_view(id, host),
            Key::Char('b') => host.tell(RelayMessage::Back(self.pane_of(id))),
            _ => {}
        }
    }

    /// The agent itself, unless it asks nothing and one of its descendants does.
    fn asker_at_or_below(&self, id: AgentId) -> AgentId {
        let is_below = |asker: &AgentId| self.tree.lineage(*asker).any(|above| above.id == id);
        if self.tree.is_waiting(id) {
            return id;
        }
        self.tree.waiting().into_iter().find(is_below).unwrap_or(id)
    }

    fn toggle_fold(&mut self, id: AgentId, host: &mut impl Host) {
        let was_collapsed = self.shared.collapsed.remove(&id);
        if !was_collapsed {
            self.shared.collapsed.insert(id);
        }
        host.tell(RelayMessage::Collapse { id, collapsed: !was_collapsed });
        self.mark_items_stale();
    }

    pub(crate) fn show_list(&mut self, list: List, host: &mut impl Host) {
        if self.is_standalone && self.shared.list != list {
            self.drop_selection();
            self.top = 0;
        }
        self.shared.list = list;
        host.tell(RelayMessage::Show { list, ended: self.shared.show_ended });
        self.mark_items_stale();
    }

    pub(crate) fn toggle_ended(&mut self, host: &mut impl Host) {
        self.shared.show_ended = !self.shared.show_ended;
        self.show_list(self.shared.list, host);
    }

    /// Goes to whoever has waited longest, and each time on to the next: questions, then failures,
    /// then finished turns.
    pub(crate) fn visit_next_waiting(&mut self, host: &mut impl Host) {
        let wanted = [self.tree.waiting(), self.tree.unseen()].concat();
        if wanted.is_empty() {
            return self.say(wire::NOBODY_WAITS, host.now());
        }
        host.tell(RelayMessage::VisitNext(wanted));
    }

    pub(crate) fn visit(&mut self, id: AgentId, host: &mut impl Host) {
        let Some(row) = self.tree.get(id) else { return };
        if row.state == State::Waiting {
            self.shared.visited = Some(id);
            // The agent's pane may be active already, and then only this notice shows the visit.
            self.say(&waiting_notice(row), host.now());
            if let Some(notice) = &mut self.notice {
                notice.waiting = Some(id);
            }
        }

        if !self.is_standalone && self.go_to(id, host) {
            self.reveal_visited();
        } else {
            self.show_list(List::Agents, host);
            self.enter(host);
            if let Some(index) = self.index_of_agent(id) {
                self.place_cursor(index, Direction::Down);
            }
            self.reveal_cursor();
        }
    }

    /// A dialog takes the keyboard: its Esc, typed into the agent's pane, would deny a request.
    pub(crate) fn open(&mut self, dialog: Dialog, host: &mut impl Host) {
        self.own_pane.take_focus(self.me, host);
        self.dialog = Some(dialog);
        self.dialog_top = 0;
        self.dialog_since = host.now();
    }

    /// Without a cursor the keyboard came here only for the dialog.
    pub(crate) fn leave_after_dialog(&mut self, host: &mut impl Host) {
        if self.dialog.is_none() && self.cursor.is_none() {
            self.leave(host);
        }
    }

    /// The main agents of this session, or of `watch`, that have a child which can be cancelled.
    pub(crate) fn cancellable_mains(&self) -> impl Iterator<Item = &Row> {
        let here =
            self.tree.mains().filter(|(_, place)| self.is_standalone || place.site == Site::Here);
        here.map(|(row, _)| row)
            .filter(|row| row.cancellable && self.tree.counts_below(Some(row.id)).live > 0)
    }

    pub(crate) fn offer_cancel_all(&mut self, host: &mut impl Host) {
        let dialog = match self.cancellable_mains().next() {
            Some(_) => Dialog::CancelAll,
            None => Dialog::Notice("No subagent can be cancelled from here."),
        };
        self.open(dialog, host);
    }

    /// The agent takes the pane's place if the pane's command has exited, and else gets a new pane.
    pub(crate) fn resume(&mut self, pane: u32, host: &mut impl Host) {
        let Some(agent) = self.shared.resumable.get(&pane).map(|offer| offer.id) else { return };
        self.focus_pane(pane, host);
        let has_exited = self.workspace.terminal(pane).is_some_and(|terminal| terminal.exited);
        host.resume(agent, has_exited.then_some(pane));
    }

    pub(crate) fn close_outdated_dialog(&mut self) {
        if let Some(reason) = self.why_dialog_is_outdated() {
            // What is typed next was meant for the dialog, and must not be taken for commands.
            self.dialog = Some(Dialog::Notice(reason));
        }
    }

    fn why_dialog_is_outdated(&self) -> Option<&'static str> {
        let dialog = self.dialog.as_ref()?;
        if matches!(dialog, Dialog::Menu(_)) {
            return None;
        }
        let row = self.tree.get(dialog.agent()?);
        let Some(row) = row.filter(|row| row.state.ending().is_none()) else {
            return Some("That agent has ended.");
        };
        if let Dialog::Request(request) = dialog
            && row.question.as_ref().is_none_or(|question| question.key != request.key)
        {
            return Some("That request has been settled.");
        }
        None
    }
}

fn waiting_notice(row: &Row) -> String {
    let question = row.question.as_deref();
    let asked = question.map_or("", |question| &question.text);
    // The agent's pane has no dialog for a question from our own `ask`.
    let how =
        if question.is_some_and(Asked::is_own) { "\nClick the question to answer." } else { "" };
    format!("{} is waiting for you.\n{asked}{how}", row.name)
}
