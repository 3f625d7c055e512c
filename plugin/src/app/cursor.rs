//! The keyboard's cursor, and scrolling the list to keep it on the screen.

use subagents_core::id::AgentId;
use subagents_core::tree::State;

use crate::App;
use crate::outline::{Item, Target};

#[derive(Debug, Clone, Copy)]
pub struct Cursor {
    pub target: Target,
    /// The target's place in the list, so that the cursor stays near when its row leaves.
    pub index: usize,
}

#[derive(Clone, Copy)]
pub enum Direction {
    Up,
    Down,
}

impl App {
    pub(crate) fn cursor_target(&self) -> Option<Target> {
        self.cursor.map(|cursor| cursor.target)
    }

    pub(super) fn move_cursor(&mut self, by: isize) {
        let from = self.cursor.map_or(0, |cursor| cursor.index);
        let direction = if by < 0 { Direction::Up } else { Direction::Down };
        self.place_cursor(from.saturating_add_signed(by), direction);
        self.reveal_cursor();
    }

    pub(super) fn move_cursor_to_parent(&mut self, child: AgentId) {
        if let Some(parent) = self.tree.get(child).and_then(|row| row.parent)
            && let Some(index) =
                self.index_of(Target::Child(parent)).or(self.index_of(Target::Fold(parent)))
        {
            self.place_cursor(index, Direction::Up);
        }
        self.reveal_cursor();
    }

    /// Puts the cursor on the nearest item that takes it, looking first in `direction`.
    pub(super) fn place_cursor(&mut self, index: usize, direction: Direction) {
        let index = index.min(self.items.len().saturating_sub(1));
        let upwards = (0..=index).rev();
        let downwards = index..self.items.len();
        self.cursor = match direction {
            Direction::Up => self.first_cursor_among(upwards.chain(downwards)),
            Direction::Down => self.first_cursor_among(downwards.chain(upwards)),
        };
    }

    fn first_cursor_among(&self, mut indexes: impl Iterator<Item = usize>) -> Option<Cursor> {
        indexes.find_map(|index| Some(Cursor { target: self.items.get(index)?.target()?, index }))
    }

    pub(super) fn reveal_cursor(&mut self) {
        if let Some(cursor) = self.cursor {
            self.reveal(cursor.index);
        }
    }

    /// Shows the row of the waiting agent that a person last went to, if its pane is the active one.
    pub(super) fn reveal_visited(&mut self) {
        let Some(id) = self.shared.visited else { return };
        let is_waiting = self.tree.get(id).is_some_and(|row| row.state == State::Waiting);
        if !is_waiting || self.pane_of(id) != self.workspace.active {
            return;
        }
        self.rebuild();
        if let Some(index) = self.index_of_agent(id) {
            self.reveal(index);
        }
    }

    pub(super) fn index_of_agent(&self, id: AgentId) -> Option<usize> {
        self.index_of(Target::Child(id)).or(self.index_of(Target::Main(id)))
    }

    /// Scrolls up to an item and its heading. The next paint scrolls down, if it must.
    fn reveal(&mut self, index: usize) {
        let has_heading = index > 0 && self.items[index - 1].target().is_none();
        self.top = self.top.min(index - usize::from(has_heading));
        self.revealing = self.items.get(index).and_then(Item::target);
    }

    pub(super) fn reveal_active_pane(&mut self) {
        self.rebuild();
        let on_screen = self.top..self.top + self.frame.items_shown;
        if let Some(index) = self.active_index()
            && !on_screen.contains(&index)
        {
            // The pane goes to the top, to show its children too. Painting pulls a short list back.
            self.top = index.saturating_sub(1);
        }
    }

    pub(super) fn active_index(&self) -> Option<usize> {
        let active = self.workspace.active?;
        self.items.iter().position(|item| match item {
            Item::Pane(pane) => *pane == active,
            Item::Main(id) => self.pane_of(*id) == Some(active),
            _ => false,
        })
    }
}
