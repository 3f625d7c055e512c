//! Keys that mean the same on every page.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

pub const WHEEL_ROWS: isize = 3;

pub fn is_escape(key: KeyEvent) -> bool {
    let control = key.modifiers.contains(KeyModifiers::CONTROL);
    key.code == KeyCode::Esc || (control && key.code == KeyCode::Char('c'))
}

/// Applies a key to a text field.
pub fn edit(text: &mut String, key: KeyEvent) {
    let control = key.modifiers.contains(KeyModifiers::CONTROL);
    match key.code {
        KeyCode::Char('u') if control => text.clear(),
        KeyCode::Char('w') if control => delete_word(text),
        KeyCode::Char('h') if control => delete_grapheme(text),
        KeyCode::Backspace => delete_grapheme(text),
        KeyCode::Char(typed) if !control && !typed.is_control() => text.push(typed),
        _ => {}
    }
}

fn delete_word(text: &mut String) {
    text.truncate(text.trim_end().rfind(' ').map_or(0, |space| space + 1));
}

fn delete_grapheme(text: &mut String) {
    text.truncate(text.grapheme_indices(true).next_back().map_or(0, |(start, _)| start));
}
