//! Keys and clicks, turned into commands. Those that only move about are carried out here.

use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;
use subagents_core::Time;

use super::acts::{Action, Reach};
use super::{Focus, Mode, Review};
use crate::keys::{self, WHEEL_ROWS};
use crate::render::rows;
use crate::search::Direction::{self, Backwards, Forwards};

/// How a person leaves the review.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Exit {
    /// To whatever the review was opened from.
    Close,
    Back,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Command {
    Leave(Exit),
    Help,
    /// Moves the selection, or the cursor.
    Move(isize),
    Scroll(isize),
    Hunk(Direction),
    File(Direction),
    Author(Direction),
    OpenDiff,
    CloseDiff,
    /// With an entry's index.
    Select(usize),
    Fold(usize),
    StageEntry(usize),
    /// With an item's index.
    Point(usize),
    StageItem(usize),
    ByFile,
    Turn,
    Act(Action),
    Confirm,
    Dismiss,
}

impl Review {
    pub fn input(&mut self, event: Event, now: Time) -> Option<Exit> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.message = None;
                self.key(key, now)
            }
            Event::Mouse(mouse) => self.mouse(mouse, now),
            Event::Paste(text) => {
                self.write_comment(|comment| comment.push_str(&rows::safe(&text)));
                None
            }
            _ => None,
        }
    }

    fn mouse(&mut self, mouse: MouseEvent, now: Time) -> Option<Exit> {
        let (column, row) = self.diff_corner;
        let is_over_list = self.mode == Mode::Browsing
            && (usize::from(mouse.column) < column || usize::from(mouse.row) < row);
        let turn = match mouse.kind {
            MouseEventKind::ScrollUp => -1,
            MouseEventKind::ScrollDown => 1,
            MouseEventKind::Down(MouseButton::Left) => {
                let command = self.targets.at(Position::new(mouse.column, mouse.row))?;
                self.message = None;
                if !matches!(command, Command::Confirm | Command::Act(Action::DeleteComments)) {
                    self.dismiss();
                }
                return self.run(command, now);
            }
            _ => return None,
        };
        if is_over_list {
            return self.run(Command::Select(self.list.selected.saturating_add_signed(turn)), now);
        }
        self.run(Command::Scroll(turn * WHEEL_ROWS), now)
    }

    fn key(&mut self, key: KeyEvent, now: Time) -> Option<Exit> {
        let is_enter = key.code == KeyCode::Enter;
        let command = match self.mode {
            Mode::Browsing => return self.key_while_browsing(key, now),
            _ if keys::is_escape(key) => Command::Dismiss,
            Mode::Commenting(_) if is_enter => Command::Dismiss,
            Mode::Commenting(_) => {
                self.write_comment(|comment| keys::edit(comment, key));
                return None;
            }
            Mode::Waiting(_) if is_enter => return None,
            Mode::Confirming { .. } if is_enter => Command::Confirm,
            Mode::Confirming { .. } if key.code == KeyCode::Char('D') => {
                Command::Act(Action::DeleteComments)
            }
            Mode::Confirming { .. } if key.code == KeyCode::Char('y') => {
                self.message = Some("Only Enter confirms. Nothing was done.".into());
                Command::Dismiss
            }
            _ => match key.code {
                KeyCode::Up | KeyCode::Char('k') => Command::Scroll(-1),
                KeyCode::Down | KeyCode::Char('j') => Command::Scroll(1),
                code => self.page_for(code).unwrap_or(Command::Dismiss),
            },
        };
        self.run(command, now)
    }

    /// Keys may follow each other as fast as a person likes. But a character that is no key of ours
    /// is text for the agent, and so is whatever follows it without a pause.
    fn key_while_browsing(&mut self, key: KeyEvent, now: Time) -> Option<Exit> {
        let command = self.command_for(key);
        let is_deliberate = self.typing.is_deliberate(now);
        if matches!(key.code, KeyCode::Char(_)) && (command.is_none() || !is_deliberate) {
            self.typing.typed(now);
        }
        if matches!(command, Some(Command::Act(_))) && !is_deliberate {
            self.message = Some("Too quick to be sure. Try again.".into());
            return None;
        }
        self.run(command?, now)
    }

    fn command_for(&self, key: KeyEvent) -> Option<Command> {
        let is_in_diff = self.focus == Focus::Diff;
        if keys::is_escape(key) {
            return Some(if is_in_diff { Command::CloseDiff } else { Command::Leave(Exit::Close) });
        }
        if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            return None;
        }
        Some(match key.code {
            KeyCode::Char('q') => Command::Leave(Exit::Back),
            KeyCode::Char('?') => Command::Help,
            KeyCode::Up | KeyCode::Char('k') => Command::Move(-1),
            KeyCode::Down | KeyCode::Char('j') => Command::Move(1),
            KeyCode::Home | KeyCode::Char('g' | '<') => Command::Move(isize::MIN),
            KeyCode::End | KeyCode::Char('G' | '>') => Command::Move(isize::MAX),
            KeyCode::Char('K') => Command::Scroll(-1),
            KeyCode::Char('J') => Command::Scroll(1),
            KeyCode::Left | KeyCode::Char('h') if is_in_diff => Command::Hunk(Backwards),
            KeyCode::Right | KeyCode::Char('l') if is_in_diff => Command::Hunk(Forwards),
            KeyCode::Left | KeyCode::Char('h') => self.outwards()?,
            KeyCode::Right | KeyCode::Char('l') => self.inwards(),
            KeyCode::Enter => Command::OpenDiff,
            KeyCode::BackTab => Command::File(Backwards),
            KeyCode::Tab => Command::File(Forwards),
            KeyCode::Char('[') => Command::Author(Backwards),
            KeyCode::Char(']') => Command::Author(Forwards),
            KeyCode::Char('f') => Command::ByFile,
            KeyCode::Char('t') => Command::Turn,
            KeyCode::Char(letter) => Command::Act(action_for(letter)?),
            code => self.page_for(code)?,
        })
    }

    fn page_for(&self, code: KeyCode) -> Option<Command> {
        let page = self.diff.in_view.len().saturating_sub(1).max(1).cast_signed();
        match code {
            KeyCode::PageUp => Some(Command::Scroll(-page)),
            KeyCode::PageDown => Some(Command::Scroll(page)),
            _ => None,
        }
    }

    fn is_folded(&self) -> bool {
        self.author().is_some_and(|author| self.list.is_folded(&author.key))
    }

    fn outwards(&self) -> Option<Command> {
        if self.list.selection()?.is_file() {
            return Some(Command::Author(Backwards));
        }
        (!self.is_folded()).then_some(Command::Fold(self.list.selected))
    }

    fn inwards(&self) -> Command {
        if self.is_folded() { Command::Fold(self.list.selected) } else { Command::OpenDiff }
    }

    fn run(&mut self, command: Command, now: Time) -> Option<Exit> {
        match command {
            Command::Leave(exit) => return Some(exit),
            Command::Help => {
                self.page_scroll = 0;
                self.mode = Mode::Help;
            }
            Command::Move(by) if self.focus == Focus::Diff => self.diff.move_cursor(by),
            Command::Move(by) => self.select(self.list.selected.saturating_add_signed(by)),
            Command::Scroll(by) => self.scroll(by),
            Command::Hunk(direction) => self.go_to_hunk(direction),
            Command::File(direction) => self.select(self.list.neighbour(true, direction)?),
            Command::Author(direction) => self.select(self.list.neighbour(false, direction)?),
            Command::OpenDiff => self.open_diff(),
            Command::CloseDiff => self.focus = Focus::List,
            Command::Select(index) => {
                self.focus = Focus::List;
                self.select(index);
            }
            Command::Fold(index) => {
                self.run(Command::Select(index), now);
                self.list.toggle_fold(&self.checkout);
            }
            Command::StageEntry(index) => {
                self.run(Command::Select(index), now);
                self.act(Action::Stage(Reach::Selection), now);
            }
            Command::Point(index) => {
                self.focus = Focus::Diff;
                self.diff.point_at(index);
            }
            Command::StageItem(index) => {
                self.run(Command::Point(index), now);
                self.act(Action::Stage(Reach::Selection), now);
            }
            Command::ByFile => {
                self.list.is_by_file = !self.list.is_by_file;
                self.list_anew();
            }
            Command::Turn if self.checkout.turn_started.is_none() && !self.list.is_turn => {
                self.message = Some("No agent has had a turn in this checkout.".into());
            }
            Command::Turn => {
                self.list.is_turn = !self.list.is_turn;
                self.list_anew();
            }
            Command::Act(action) => self.act(action, now),
            Command::Confirm => self.confirm(now),
            Command::Dismiss => self.dismiss(),
        }
        None
    }

    fn select(&mut self, index: usize) {
        let before = self.list.selected;
        self.list.select(index);
        if self.list.selected != before {
            self.open_selection();
        }
    }

    pub(super) fn open_diff(&mut self) {
        if self.focus == Focus::List && self.diff.hunk().is_some() {
            self.focus = Focus::Diff;
            self.diff.show_hunk();
        }
    }

    fn scroll(&mut self, by: isize) {
        if matches!(self.mode, Mode::Help | Mode::Confirming { .. }) {
            self.page_scroll = self.page_scroll.saturating_add_signed(by);
        } else {
            self.diff.scroll(by);
        }
    }

    /// Past a file's last hunk comes the first of the next file.
    fn go_to_hunk(&mut self, direction: Direction) {
        let Some(entry) = self.list.selection() else { return };
        if self.diff.step(self.list.parts(entry), direction) {
            return;
        }
        let Some(index) = self.list.neighbour(entry.is_file(), direction) else { return };
        self.select(index);
        if direction == Forwards {
            self.diff.show_hunk();
        } else {
            self.diff.go_to_last_hunk(self.list.parts(self.list.entries[index]));
        }
    }

    fn list_anew(&mut self) {
        let identity = self.identity();
        self.list.rebuild(&self.checkout, identity.as_ref());
        self.focus = Focus::List;
        self.open_selection();
    }
}

/// `d` and `c` are habits from lazygit.
fn action_for(letter: char) -> Option<Action> {
    Some(match letter {
        ' ' => Action::Stage(Reach::Selection),
        'a' => Action::Stage(Reach::All),
        'u' | 'd' => Action::Undo(Reach::Selection),
        'U' => Action::Undo(Reach::Author),
        'r' => Action::Redo,
        'R' => Action::Restore,
        'e' => Action::Edit,
        'm' => Action::Comment,
        'S' => Action::Send,
        'C' | 'c' => Action::Commit,
        _ => return None,
    })
}
