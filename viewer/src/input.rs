//! Keys and clicks, turned into commands and carried out.

use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;
use subagents_core::time::Time;
use subagents_plugin::host::Key;

use crate::guard;
use crate::host::{Intent, Offer};
use crate::keys::{WHEEL_ROWS, edit, is_escape};
use crate::render::rows;
use crate::search::{Direction, Needle};
use crate::sidebar;
use crate::viewer::{Mode, Viewer};
use crate::window::EntryKey;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Command {
    Back,
    Help,
    Scroll(isize),
    Start,
    Follow,
    Select(Direction),
    Toggle(EntryKey),
    ToggleAll,
    Search,
    FindNext(Direction),
    Answer,
    /// A key of the request's dialog.
    Press(Key),
    Steer,
    Cancel,
    Review,
    Confirm,
    Dismiss,
}

impl Viewer {
    pub fn input(&mut self, event: Event, now: Time) -> Option<Intent> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.message = None;
                let intent = self.key(key, now);
                if matches!(key.code, KeyCode::Char(_)) {
                    self.guard.typed(now);
                }
                intent
            }
            Event::Mouse(mouse) => self.mouse(mouse, now),
            Event::Paste(text) => {
                self.field()?.push_str(&rows::safe(&text));
                None
            }
            _ => None,
        }
    }

    fn mouse(&mut self, mouse: MouseEvent, now: Time) -> Option<Intent> {
        match mouse.kind {
            MouseEventKind::ScrollUp => self.run(Command::Scroll(-WHEEL_ROWS), now),
            MouseEventKind::ScrollDown => self.run(Command::Scroll(WHEEL_ROWS), now),
            MouseEventKind::Down(MouseButton::Left) => {
                self.click(Position::new(mouse.column, mouse.row), now)
            }
            _ => None,
        }
    }

    fn click(&mut self, point: Position, now: Time) -> Option<Intent> {
        let command = self.targets.at(point)?;
        self.message = None;
        self.run(command, now)
    }

    fn key(&mut self, key: KeyEvent, now: Time) -> Option<Intent> {
        let command = match self.mode {
            Mode::Reading => self.key_while_reading(key),
            Mode::Help => Some(Command::Dismiss),
            Mode::Answering(_) => {
                self.scroll_for(key.code).or(sidebar::key(key).map(Command::Press))
            }
            _ if is_escape(key) => Some(Command::Dismiss),
            _ if key.code == KeyCode::Enter => Some(Command::Confirm),
            Mode::Cancelling { .. } => Some(self.key_while_confirming(key.code)),
            Mode::Searching(_) | Mode::Steering { .. } => {
                self.key_while_typing(key);
                None
            }
        };
        self.run(command?, now)
    }

    fn key_while_reading(&mut self, key: KeyEvent) -> Option<Command> {
        // Esc ends the search, or else goes back.
        if is_escape(key) {
            if self.reader.needle().is_some() {
                self.reader.set_needle(None);
                return None;
            }
            return Some(Command::Back);
        }
        if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            return None;
        }
        self.scroll_for(key.code).or_else(|| self.command_for(key.code))
    }

    fn key_while_confirming(&mut self, code: KeyCode) -> Command {
        if code == KeyCode::Char('y') {
            self.message = Some("Only Enter confirms. Nothing was done.".into());
        }
        self.scroll_for(code).unwrap_or(Command::Dismiss)
    }

    fn key_while_typing(&mut self, key: KeyEvent) {
        let is_steering = matches!(self.mode, Mode::Steering { .. });
        if is_steering && key.code == KeyCode::Up && self.draft.is_empty() {
            self.draft = self.last_sent.clone();
        } else if let Some(text) = self.field() {
            edit(text, key);
        }
    }

    fn page(&self) -> isize {
        self.reader.height.saturating_sub(2).max(1).cast_signed()
    }

    fn scroll_for(&self, code: KeyCode) -> Option<Command> {
        Some(match code {
            KeyCode::Up => Command::Scroll(-1),
            KeyCode::Down => Command::Scroll(1),
            KeyCode::PageUp => Command::Scroll(-self.page()),
            KeyCode::PageDown => Command::Scroll(self.page()),
            _ => return None,
        })
    }

    fn command_for(&mut self, code: KeyCode) -> Option<Command> {
        Some(match code {
            KeyCode::Char('c') => Command::Review,
            KeyCode::Char('q' | 'b') => Command::Back,
            KeyCode::Char('?') => Command::Help,
            KeyCode::Char('k') => Command::Scroll(-1),
            KeyCode::Char('j') => Command::Scroll(1),
            KeyCode::Char(' ') => Command::Scroll(self.page()),
            KeyCode::Char('s') => Command::Steer,
            KeyCode::Char('x') => Command::Cancel,
            KeyCode::Home | KeyCode::Char('g') => Command::Start,
            KeyCode::End | KeyCode::Char('G') => Command::Follow,
            KeyCode::Tab => Command::Select(Direction::Forwards),
            KeyCode::BackTab => Command::Select(Direction::Backwards),
            KeyCode::Enter => Command::Toggle(self.reader.fold_in_view()?),
            KeyCode::Char('o') => Command::ToggleAll,
            KeyCode::Char('/') => Command::Search,
            KeyCode::Char('n') => Command::FindNext(Direction::Forwards),
            KeyCode::Char('N') => Command::FindNext(Direction::Backwards),
            KeyCode::Char('a') => Command::Answer,
            _ => return None,
        })
    }

    fn run(&mut self, command: Command, now: Time) -> Option<Intent> {
        match command {
            Command::Back => return Some(Intent::Back),
            Command::Confirm => return self.confirm(now),
            Command::Review => return self.ask_for_review(),
            Command::Dismiss => self.mode = Mode::Reading,
            Command::Help => self.mode = Mode::Help,
            Command::Search => self.mode = Mode::Searching(String::new()),
            Command::Scroll(rows) => match &mut self.mode {
                Mode::Answering(answering) => {
                    answering.scroll = answering.scroll.saturating_add_signed(rows);
                }
                _ => self.reader.scroll(rows),
            },
            Command::Start => self.reader.go_to_start(),
            Command::Follow => self.reader.follow(),
            Command::Select(direction) => self.reader.select_next(direction),
            Command::Toggle(block) => self.reader.toggle(block),
            Command::ToggleAll => self.reader.document.toggle_all(),
            Command::FindNext(direction) => self.reader.find_next(direction),
            Command::Answer => self.begin_answer(now),
            Command::Press(key) => return self.answer(key, now),
            Command::Steer => {
                self.begin(self.header().steer.clone(), Mode::Steering { opened: now }, now);
            }
            Command::Cancel => {
                self.begin(self.header().cancel.clone(), Mode::Cancelling { opened: now }, now);
            }
        }
        None
    }

    fn ask_for_review(&mut self) -> Option<Intent> {
        if let Offer::Unavailable(reason) = &self.header().review {
            self.message = Some(reason.clone());
        }
        (self.header().review == Offer::Available).then_some(Intent::Review)
    }

    /// Enters `mode`, if the host offers the action and the key was deliberate.
    pub(crate) fn begin(&mut self, offer: Offer, mode: Mode, now: Time) {
        match offer {
            Offer::Hidden => {}
            Offer::Unavailable(reason) => self.message = Some(reason),
            Offer::Available if self.guard.is_deliberate(now) => self.mode = mode,
            Offer::Available => self.message = Some("Too quick to be sure. Try again.".into()),
        }
    }

    fn confirm(&mut self, now: Time) -> Option<Intent> {
        match &self.mode {
            Mode::Searching(query) => {
                self.reader.set_needle(Needle::new(query));
                self.reader.find_next(Direction::Forwards);
                self.mode = Mode::Reading;
                None
            }
            Mode::Steering { opened } if guard::could_be_read(*opened, now) => {
                self.mode = Mode::Reading;
                self.last_sent = std::mem::take(&mut self.draft).trim().to_owned();
                if self.last_sent.is_empty() {
                    return None;
                }
                Some(Intent::Steer(self.last_sent.clone()))
            }
            Mode::Cancelling { opened } if guard::could_be_read(*opened, now) => {
                self.mode = Mode::Reading;
                Some(Intent::Cancel)
            }
            _ => {
                self.mode = Mode::Reading;
                self.message = Some("That looked like pasted text, so nothing was sent.".into());
                None
            }
        }
    }

    /// The text that is being typed, if any.
    fn field(&mut self) -> Option<&mut String> {
        match &mut self.mode {
            Mode::Searching(query) => Some(query),
            Mode::Steering { .. } => Some(&mut self.draft),
            _ => None,
        }
    }
}
