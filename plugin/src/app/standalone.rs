//! The sidebar in a terminal of its own, as `watch`. It always has the keyboard, and its host shows
//! views itself.

use subagents_core::id::AgentId;
use subagents_core::wire::{List, RelayMessage, Settings, Shared};

use super::cursor::Direction;
use crate::App;
use crate::dialog::Dialog;
use crate::host::Host;
use crate::outline::{Item, Target};

impl App {
    pub fn standalone(settings: Settings, shared: Shared) -> Self {
        let mut app =
            Self { settings, shared, is_standalone: true, visible: true, ..Self::default() };
        app.own_pane.focused = true;
        app.tree.puts_ended_last = true;
        app
    }

    /// The agent of the row that the cursor is on.
    pub fn selected(&mut self) -> Option<AgentId> {
        self.rebuild();
        self.cursor_target()?.agent()
    }

    /// The words to look for, while the history is listed.
    pub fn search(&self) -> Option<&str> {
        (self.shared.list == List::History).then(|| self.filter_words())
    }

    /// Whether the rows of the live agents are on the screen, and not the history or a dialog.
    pub fn lists_agents(&self) -> bool {
        self.shared.list != List::History && self.dialog.is_none() && self.filter.is_none()
    }

    /// The agent whose request is open in a dialog.
    pub fn asker_in_dialog(&self) -> Option<AgentId> {
        match &self.dialog {
            Some(Dialog::Request(request)) => Some(request.id),
            _ => None,
        }
    }

    /// Leaves the history, a dialog or a filter, to go to the next of these agents.
    pub fn visit_next(&mut self, wanted: Vec<AgentId>, host: &mut impl Host) {
        self.drop_selection();
        self.show_list(List::Agents, host);
        host.tell(RelayMessage::VisitNext(wanted));
    }

    pub fn put_cursor_on(&mut self, id: AgentId) {
        self.rebuild();
        if let Some(index) = self.index_of_agent(id) {
            self.place_cursor(index, Direction::Down);
            self.reveal_cursor();
        }
    }

    /// While a view beside it has the keyboard, the sidebar names none of its own keys.
    pub fn lend_keyboard(&mut self, is_lent: bool) {
        self.has_lent_keyboard = is_lent;
    }

    /// The two lists of the bar.
    pub(crate) fn lists(&self) -> [(List, &'static str); 2] {
        if self.is_standalone {
            [(List::Agents, "Agents"), (List::History, "History")]
        } else {
            [(List::Tabs, "Tabs"), (List::Agents, "Agents")]
        }
    }

    /// With no pane to go back to, the cursor stays on what was clicked.
    pub(super) fn point_at(&mut self, target: Target) {
        let agent = target.agent().and_then(|id| self.index_of_agent(id));
        if let Some(index) = self.index_of(target).or(agent) {
            self.place_cursor(index, Direction::Down);
        }
    }

    pub(super) fn keep_cursor(&mut self) {
        if self.is_standalone && self.cursor.is_none() {
            let is_waiting = |item: &Item| item.agent().is_some_and(|id| self.tree.is_waiting(id));
            self.place_cursor(self.items.iter().position(is_waiting).unwrap_or(0), Direction::Down);
        }
    }

    pub(super) fn open_view(id: AgentId, host: &mut impl Host) {
        host.tell(RelayMessage::View { id, over: None });
    }
}
