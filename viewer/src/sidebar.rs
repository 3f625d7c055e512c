//! The sidebar's lines and keys, in a terminal.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, MouseButton, MouseEventKind};
use ratatui::crossterm::event::{KeyEventKind, KeyModifiers};
use ratatui::style::Style;
use subagents_plugin::Input;
use subagents_plugin::host::Key;
use subagents_plugin::paint::{Ink, Line};

use crate::keys::{self, WHEEL_ROWS};
use crate::render::rows::{Row, piece};
use crate::theme::{ACCENT, ATTENTION, BAD, BUTTON, FAINT, GOOD, PLAIN, STRONG};

pub fn row(line: &Line) -> Row {
    let style = |ink| if line.highlighted { BUTTON } else { style_of(ink) };
    Vec::from_iter(line.spans.iter().map(|(ink, text)| piece(text, style(*ink)))).into()
}

fn style_of(ink: Ink) -> Style {
    match ink {
        Ink::Plain => PLAIN,
        Ink::Strong => STRONG,
        Ink::Faint => FAINT,
        Ink::Accent => ACCENT,
        Ink::Busy => GOOD,
        Ink::Waiting => ATTENTION,
        Ink::Bad => BAD,
    }
}

pub fn input(event: Event) -> Option<Input> {
    Some(match event {
        Event::Key(pressed) if pressed.kind != KeyEventKind::Release => Input::Key(key(pressed)?),
        Event::Paste(text) => Input::Paste(text),
        Event::Mouse(mouse) => match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => {
                Input::Click { line: mouse.row.into(), column: mouse.column.into() }
            }
            MouseEventKind::ScrollUp => Input::Scroll(-WHEEL_ROWS),
            MouseEventKind::ScrollDown => Input::Scroll(WHEEL_ROWS),
            _ => return None,
        },
        _ => return None,
    })
}

pub fn key(pressed: KeyEvent) -> Option<Key> {
    Some(match pressed.code {
        _ if keys::is_escape(pressed) => Key::Escape,
        _ if pressed.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {
            return None;
        }
        KeyCode::Char(letter) => Key::Char(letter),
        KeyCode::Up => Key::Up,
        KeyCode::Down => Key::Down,
        KeyCode::Left => Key::Left,
        KeyCode::Right => Key::Right,
        KeyCode::PageUp => Key::PageUp,
        KeyCode::PageDown => Key::PageDown,
        KeyCode::Home => Key::Home,
        KeyCode::End => Key::End,
        KeyCode::Enter => Key::Enter,
        KeyCode::Tab => Key::Tab,
        KeyCode::Backspace => Key::Backspace,
        _ => return None,
    })
}
