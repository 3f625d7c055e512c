//! Keys and the mouse. Both end in the same actions, so either alone can do everything.

use subagents_core::limits;
use subagents_core::text;
use subagents_core::wire::List;

use super::cursor::Direction;
use crate::App;
use crate::dialog::Dialog;
use crate::host::{Host, Key, Point};
use crate::outline::Target;

impl App {
    pub(crate) fn key(&mut self, key: Key, host: &mut impl Host) {
        self.rebuild();
        self.notice = None;
        self.hover = None;
        if let Some(dialog) = self.dialog.take() {
            self.dialog_key(dialog, key, host);
            return self.leave_after_dialog(host);
        }
        if self.filter_key(key) {
            return;
        }
        let page = self.frame.items_shown.max(2).cast_signed() - 1;
        let target = self.cursor_target();
        match key {
            Key::Up | Key::Char('k') => self.move_cursor(-1),
            Key::Down | Key::Char('j') => self.move_cursor(1),
            Key::PageUp => self.move_cursor(-page),
            Key::PageDown => self.move_cursor(page),
            Key::Home | Key::Char('g') => self.move_cursor(isize::MIN),
            Key::End | Key::Char('G') => self.move_cursor(isize::MAX),
            Key::Tab => {
                let [(first, _), (second, _)] = self.lists();
                self.show_list(if self.shared.list == first { second } else { first }, host);
            }
            Key::Char('e') if self.shared.list == List::History => {
                self.say("The history always lists ended agents.", host.now());
            }
            Key::Char('w') if self.shared.list == List::History => {
                self.show_list(List::Agents, host);
            }
            Key::Char('e') => self.toggle_ended(host),
            Key::Char('w') => self.visit_next_waiting(host),
            Key::Char('X') => self.offer_cancel_all(host),
            Key::Char('?') => self.open(Dialog::Help, host),
            Key::Char('q') if self.is_standalone => host.close_self(),
            Key::Escape if self.shared.list == List::History => self.show_list(List::Agents, host),
            Key::Escape | Key::Char('q') => self.leave(host),
            Key::Enter => {
                if let Some(target) = target {
                    self.select(target, host);
                }
            }
            _ => {
                if let Some(id) = target.and_then(Target::agent) {
                    self.agent_key(id, key, host);
                } else if let Some(Target::Pane(pane) | Target::Resume(pane)) = target {
                    self.pane_key(pane, key, host);
                }
            }
        }
    }

    /// Returns whether the key was for the filter.
    fn filter_key(&mut self, key: Key) -> bool {
        match (&mut self.filter, key) {
            (Some(filter), Key::Char(typed)) if filter.is_typing => filter.words.push(typed),
            (Some(filter), Key::Backspace) if filter.is_typing => {
                if filter.words.pop().is_none() {
                    self.filter = None;
                }
            }
            (Some(filter), Key::Enter) if filter.is_typing => {
                filter.is_typing = false;
                return true;
            }
            (Some(_), Key::Escape) => self.filter = None,
            (filter, Key::Char('/')) => filter.get_or_insert_default().is_typing = true,
            _ => return false,
        }
        self.mark_items_stale();
        self.rebuild();
        self.move_cursor_to_match();
        true
    }

    /// Puts the cursor on the first agent whose name has the filter's words.
    fn move_cursor_to_match(&mut self) {
        let words = self.filter_words().to_lowercase();
        if !words.is_empty() {
            let first_match = self.items.iter().position(|item| {
                let row = item.agent().and_then(|id| self.tree.get(id));
                row.is_some_and(|row| row.name.to_lowercase().contains(&words))
            });
            self.top = 0;
            self.place_cursor(first_match.unwrap_or(0), Direction::Down);
        } else if self.cursor.is_none() {
            self.place_cursor(0, Direction::Down);
        }
        self.reveal_cursor();
    }

    pub(crate) fn filter_words(&self) -> &str {
        self.filter.as_ref().map_or("", |filter| &filter.words)
    }

    pub(super) fn clear_filter(&mut self) {
        if self.filter.take().is_some() {
            self.mark_items_stale();
        }
    }

    pub(crate) fn paste(&mut self, pasted: &str) {
        if let Some(Dialog::Steer { text, .. }) = &mut self.dialog {
            let room = limits::MESSAGE_BYTES.saturating_sub(text.len());
            text.push_str(&text::printable(&pasted[..pasted.floor_char_boundary(room)]));
        }
    }

    pub(crate) fn click(&mut self, at: Point, host: &mut impl Host) {
        self.notice = None;
        if let Some(target) = self.frame.target_at(at) {
            self.select(target, host);
        }
    }

    /// Returns whether the pointer is now over something else.
    pub(crate) fn hover(&mut self, at: Point) -> bool {
        let before = self.hovered_target();
        self.hover = if at.column < self.frame.columns { Some(at) } else { None };
        self.hovered_target() != before
    }

    pub(crate) fn hovered_target(&self) -> Option<Target> {
        self.frame.target_at(self.hover?)
    }

    pub(crate) fn scroll(&mut self, lines: isize) {
        let top = if self.dialog.is_some() { &mut self.dialog_top } else { &mut self.top };
        *top = top.saturating_add_signed(lines);
    }
}
