//! Keys and clicks, turned into commands and carried out.

use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use subagents_core::time::Time;
use subagents_core::wire::Choices;
use unicode_segmentation::UnicodeSegmentation;

use crate::changes::ChangesPage;
use crate::guard;
use crate::host::{Intent, Offer};
use crate::render::rows;
use crate::search::Needle;
use crate::viewer::{Mode, Viewer};
use crate::window::Key;

const WHEEL_ROWS: isize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Command {
    Back,
    Help,
    Scroll(isize),
    Start,
    Follow,
    Select {
        forwards: bool,
    },
    Toggle(Key),
    ToggleAll,
    Search,
    FindNext {
        forwards: bool,
    },
    Answer {
        allow: bool,
    },
    AllowAlways,
    /// The option with this index, of the question on the screen.
    Choose(usize),
    Steer,
    Cancel,
    /// Opens the changes, or closes them.
    Changes,
    File(usize),
    Undo {
        all: bool,
    },
    Redo,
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
                let point = (mouse.column, mouse.row).into();
                let &(_, command) = self.targets.iter().find(|(area, _)| area.contains(point))?;
                let request_in_view = self.reader.is_following() && self.changes.is_none();
                self.message = None;
                let intent = self.run(command, now);
                // Text cannot click, so a click on a request in view needs no confirming.
                if matches!(command, Command::Answer { .. } | Command::Choose(_)) && request_in_view
                {
                    return self.take_confirmed();
                }
                intent
            }
            _ => None,
        }
    }

    fn key(&mut self, key: KeyEvent, now: Time) -> Option<Intent> {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let escape = key.code == KeyCode::Esc || (control && key.code == KeyCode::Char('c'));
        let scroll = self.scroll_for(key.code);
        let command = match self.mode {
            Mode::Reading if escape && self.changes.is_some() => Command::Changes,
            Mode::Reading if escape && self.reader.needle().is_some() => {
                self.reader.set_needle(None);
                return None;
            }
            Mode::Reading if escape => Command::Back,
            Mode::Reading if control || key.modifiers.contains(KeyModifiers::ALT) => return None,
            Mode::Reading => scroll.or_else(|| self.command_for(key.code))?,
            Mode::Help => Command::Dismiss,
            _ if escape => Command::Dismiss,
            _ if key.code == KeyCode::Enter => Command::Confirm,
            Mode::Confirming { .. } if key.code == KeyCode::Char('y') => {
                self.message = Some("Only Enter confirms. Nothing was done.".into());
                Command::Dismiss
            }
            // A long request can be read to its start before it is answered.
            Mode::Confirming { .. } => scroll.unwrap_or(Command::Dismiss),
            Mode::Steering { .. } if key.code == KeyCode::Up && self.draft.is_empty() => {
                self.draft = self.last_sent.clone();
                return None;
            }
            Mode::Searching(_) | Mode::Steering { .. } => {
                edit(self.field()?, key.code, control);
                return None;
            }
        };
        self.run(command, now)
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
        if let Some(changes) = &self.changes
            && !matches!(code, KeyCode::Char('q' | 'b' | '?' | 'k' | 'j' | ' ' | 'c' | 's' | 'x'))
        {
            return changes.command_for(code);
        }
        Some(match code {
            KeyCode::Char('c') => Command::Changes,
            KeyCode::Char('q' | 'b') => Command::Back,
            KeyCode::Char('?') => Command::Help,
            KeyCode::Char('k') => Command::Scroll(-1),
            KeyCode::Char('j') => Command::Scroll(1),
            KeyCode::Char(' ') => Command::Scroll(self.page()),
            KeyCode::Home | KeyCode::Char('g') => Command::Start,
            KeyCode::End | KeyCode::Char('G') => Command::Follow,
            KeyCode::Tab => Command::Select { forwards: true },
            KeyCode::BackTab => Command::Select { forwards: false },
            KeyCode::Enter => Command::Toggle(self.reader.fold_in_view()?),
            KeyCode::Char('o') => Command::ToggleAll,
            KeyCode::Char('/') => Command::Search,
            KeyCode::Char(key @ ('n' | 'N')) => Command::FindNext { forwards: key == 'n' },
            KeyCode::Char(key @ ('a' | 'd')) => Command::Answer { allow: key == 'a' },
            KeyCode::Char('A') => Command::AllowAlways,
            KeyCode::Char(digit @ '1'..='9') => Command::Choose(digit as usize - '1' as usize),
            KeyCode::Char('s') => Command::Steer,
            KeyCode::Char('x') => Command::Cancel,
            _ => return None,
        })
    }

    fn run(&mut self, command: Command, now: Time) -> Option<Intent> {
        match command {
            Command::Back => return Some(Intent::Back),
            Command::Confirm => return self.confirm(now),
            Command::Dismiss => self.mode = Mode::Reading,
            Command::Help => self.mode = Mode::Help,
            Command::Search => self.mode = Mode::Searching(String::new()),
            Command::Scroll(rows) => match (&self.mode, &mut self.changes) {
                (Mode::Confirming { intent: Intent::Undo(_) | Intent::Redo(_), .. }, _) => {
                    self.listed_from = self.listed_from.saturating_add_signed(rows);
                }
                (_, Some(changes)) => changes.scroll(rows),
                (_, None) => self.reader.scroll(rows),
            },
            Command::Changes => {
                let opens =
                    self.changes.take().is_none() && self.header().changes == Offer::Available;
                self.changes = opens.then(ChangesPage::default);
                return opens.then_some(Intent::ShowChanges);
            }
            Command::File(index) => self.changes.as_mut()?.select(index),
            Command::Undo { .. } | Command::Redo => {
                let changes = self.changes.as_ref()?;
                let (offer, intent) = match command {
                    Command::Undo { all } => changes.undo(all)?,
                    _ => changes.redo()?,
                };
                // The person may have mended the file since the conflict was found.
                let is_to_be_checked = offer != Offer::Available && changes.has_obstacle();
                self.listed_from = 0;
                self.begin(offer, Mode::Confirming { intent, opened: now }, now);
                if is_to_be_checked {
                    return Some(Intent::ShowChanges);
                }
            }
            Command::Start => self.reader.go_to_start(),
            Command::Follow => self.reader.follow(),
            Command::Select { forwards } => self.reader.select_next(forwards),
            Command::Toggle(key) => self.reader.toggle(key),
            Command::ToggleAll => self.reader.document.toggle_all(),
            Command::FindNext { forwards } => self.reader.find_next(forwards),
            Command::Answer { .. } | Command::AllowAlways | Command::Choose(_) => {
                let request = self.header().request.clone()?;
                self.changes = None;
                let intent = self.answer(request.key, command)?;
                self.begin(request.answer, Mode::Confirming { intent, opened: now }, now);
                self.reader.follow();
            }
            Command::Steer => {
                self.begin(self.header().steer.clone(), Mode::Steering { opened: now }, now);
            }
            Command::Cancel => {
                let mode = Mode::Confirming { intent: Intent::Cancel, opened: now };
                self.begin(self.header().cancel.clone(), mode, now);
            }
        }
        None
    }

    /// None if the request does not take this answer, or has more questions.
    fn answer(&mut self, key: String, command: Command) -> Option<Intent> {
        let Choices { always, questions } = self.header().choices.clone();
        match command {
            Command::Answer { allow } => {
                (!allow || questions.is_empty()).then_some(Intent::Answer { key, allow })
            }
            Command::Choose(index) => {
                self.chosen.push(questions.get(self.chosen.len())?.options.get(index)?.clone());
                let chosen = (self.chosen.len() == questions.len())
                    .then(|| std::mem::take(&mut self.chosen))?;
                Some(Intent::Choose { key, always: false, chosen })
            }
            _ => always.map(|_| Intent::Choose { key, always: true, chosen: Vec::new() }),
        }
    }

    fn begin(&mut self, offer: Offer, mode: Mode, now: Time) {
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
                self.reader.find_next(true);
                self.mode = Mode::Reading;
                None
            }
            Mode::Steering { opened } if guard::could_be_read(*opened, now) => {
                self.mode = Mode::Reading;
                self.last_sent = std::mem::take(&mut self.draft).trim().to_owned();
                (!self.last_sent.is_empty()).then(|| Intent::Steer(self.last_sent.clone()))
            }
            Mode::Confirming { opened, .. } if guard::could_be_read(*opened, now) => {
                self.take_confirmed()
            }
            _ => {
                self.mode = Mode::Reading;
                self.message = Some("That looked like pasted text, so nothing was sent.".into());
                None
            }
        }
    }

    fn take_confirmed(&mut self) -> Option<Intent> {
        let Mode::Confirming { intent, .. } = std::mem::take(&mut self.mode) else { return None };
        Some(intent)
    }

    fn field(&mut self) -> Option<&mut String> {
        match &mut self.mode {
            Mode::Searching(query) => Some(query),
            Mode::Steering { .. } => Some(&mut self.draft),
            _ => None,
        }
    }
}

fn edit(text: &mut String, code: KeyCode, control: bool) {
    match (code, control) {
        (KeyCode::Char('u'), true) => text.clear(),
        (KeyCode::Char('w'), true) => {
            text.truncate(text.trim_end().rfind(' ').map_or(0, |at| at + 1));
        }
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => {
            text.truncate(text.grapheme_indices(true).next_back().map_or(0, |(at, _)| at));
        }
        (KeyCode::Char(c), false) if !c.is_control() => text.push(c),
        _ => {}
    }
}
