//! Keys and the mouse. Both end in the same actions, so either alone can do everything.

use std::time::Duration;

use subagents_core::limits;
use subagents_core::text;
use subagents_core::wire::{List, Order, Request, Row};

use crate::App;
use crate::dialog::Dialog;
use crate::host::{Host, Job, Key};
use crate::outline::{Item, Target};

/// Keys typed ahead, or a double click, must not answer what nobody has had time to see.
const TOO_SOON_TO_ANSWER: Duration = Duration::from_millis(300);

impl App {
    pub(crate) fn key(&mut self, key: Key, host: &mut impl Host) {
        self.rebuild();
        (self.notice, self.hover) = (None, None);
        if let Some(dialog) = self.dialog.take() {
            self.dialog_key(dialog, key, host);
            return self.leave_after_dialog(host);
        }
        if self.filter_key(key) {
            return;
        }
        let page = self.frame.items_shown.max(2).cast_signed() - 1;
        let target = self.cursor.map(|(_, target)| target);
        match key {
            Key::Up | Key::Char('k') => self.move_cursor(-1),
            Key::Down | Key::Char('j') => self.move_cursor(1),
            Key::PageUp => self.move_cursor(-page),
            Key::PageDown => self.move_cursor(page),
            Key::Home | Key::Char('g') => self.move_cursor(isize::MIN),
            Key::End | Key::Char('G') => self.move_cursor(isize::MAX),
            Key::Tab if self.shared.list == List::Tabs => {
                self.select(Target::List(List::Agents), host);
            }
            Key::Tab => self.select(Target::List(List::Tabs), host),
            Key::Char('e') => self.show(self.shared.list, !self.shared.show_ended, host),
            Key::Char('w') => self.visit_next_waiting(host),
            Key::Char('X') => self.offer_cancel_all(host),
            Key::Char('?') => self.open(Dialog::Help, host),
            Key::Escape | Key::Char('q') => self.leave(host),
            Key::Enter => target.into_iter().for_each(|target| self.select(target, host)),
            _ => target
                .and_then(Target::agent)
                .into_iter()
                .for_each(|id| self.agent_key(id, key, host)),
        }
    }

    /// Says whether the key was the filter's.
    fn filter_key(&mut self, key: Key) -> bool {
        match (&mut self.filter, key) {
            (Some((words, true)), Key::Char(typed)) => words.push(typed),
            (Some((words, true)), Key::Backspace) if !words.is_empty() => _ = words.pop(),
            (Some((_, typing @ true)), Key::Enter) => {
                *typing = false;
                return true;
            }
            (Some((_, true)), Key::Backspace) | (Some(_), Key::Escape) => self.filter = None,
            (filter, Key::Char('/')) => filter.get_or_insert_default().1 = true,
            _ => return false,
        }
        self.reshape();
        self.rebuild();
        let words = self.filter.as_ref().map(|(words, _)| words.to_lowercase());
        if let Some(words) = words.filter(|words| !words.is_empty()) {
            let is_named = |item: &Item| {
                let row = item.target().and_then(Target::agent).and_then(|id| self.roster.get(id));
                row.is_some_and(|row| row.name.to_lowercase().contains(&words))
            };
            self.top = 0;
            self.place_cursor(self.items.iter().position(is_named).unwrap_or(0), 1);
        } else if self.cursor.is_none() {
            self.place_cursor(0, 1);
        }
        self.reveal_cursor();
        true
    }

    fn dialog_key(&mut self, dialog: Dialog, key: Key, host: &mut impl Host) {
        let seen = host.now().since(self.dialog_since) >= TOO_SOON_TO_ANSWER;
        let can_answer = seen
            && dialog.agent().and_then(|id| self.roster.get(id)).is_some_and(Row::is_answerable);
        match (dialog, key) {
            (Dialog::Steer { id, text }, Key::Enter) if !text.trim().is_empty() => {
                self.act(id, Order::Steer { text }, host);
            }
            (Dialog::Steer { id, mut text }, Key::Char(_) | Key::Backspace) => {
                if let Key::Char(typed) = key {
                    text.push(typed);
                } else {
                    _ = text.pop();
                }
                self.dialog = Some(Dialog::Steer { id, text });
            }
            (_, Key::Escape) | (Dialog::Help | Dialog::Notice(_), Key::Enter) => {}
            (Dialog::Help | Dialog::Menu(_), Key::Char('?' | 'q')) => {}
            (Dialog::Request { id, key, .. }, Key::Char('n')) if can_answer => {
                self.act(id, Order::answer(key, false, None), host);
            }
            (Dialog::Request { id, key, choices, .. }, Key::Char('y'))
                if can_answer && choices.questions.is_empty() =>
            {
                self.act(id, Order::answer(key, true, None), host);
            }
            (Dialog::Request { id, key, choices, .. }, Key::Char('A'))
                if can_answer && choices.always.is_some() =>
            {
                self.act(id, Order::choice(key, true, Vec::new()), host);
            }
            (
                Dialog::Request { id, key, text, choices, mut chosen },
                Key::Char(digit @ '1'..='9'),
            ) if can_answer && !choices.questions.is_empty() => {
                let options = &choices.questions[chosen.len()].options;
                chosen.extend(options.get(digit as usize - '1' as usize).cloned());
                match chosen.len() == choices.questions.len() {
                    true => self.act(id, Order::choice(key, false, chosen), host),
                    false => self.open(Dialog::Request { id, key, text, choices, chosen }, host),
                }
            }
            (Dialog::Cancel(id), Key::Char('y')) if seen => self.act(id, Order::Cancel, host),
            (Dialog::CancelAll, Key::Char('y')) if seen => host.run(Job::Tell(Request::CancelAll)),
            (Dialog::Resume(pane), Key::Char('y')) if seen => self.resume(pane, host),
            (Dialog::Cancel(_) | Dialog::CancelAll | Dialog::Resume(_), Key::Char('n')) => {}
            (Dialog::Menu(_), Key::Char('X')) => self.offer_cancel_all(host),
            (Dialog::Menu(id), Key::Enter)
                if self.roster.get(id).is_some_and(|row| row.parent.is_some()) =>
            {
                self.select(Target::Child(id), host);
            }
            (Dialog::Menu(id), Key::Char('a')) => {
                // It keeps the keyboard until the request has arrived.
                self.dialog = Some(Dialog::Menu(id));
                self.agent_key(id, key, host);
            }
            (Dialog::Menu(id), Key::Char('s' | 'x')) => self.agent_key(id, key, host),
            (dialog, _) => {
                self.dialog = Some(dialog);
                self.scroll(match key {
                    Key::Up | Key::Char('k') => -1,
                    Key::Down | Key::Char('j') => 1,
                    Key::PageUp => -10,
                    Key::PageDown | Key::Char(' ') => 10,
                    _ => 0,
                });
            }
        }
    }

    pub(crate) fn paste(&mut self, pasted: &str) {
        if let Some(Dialog::Steer { text, .. }) = &mut self.dialog {
            let room = limits::MESSAGE_BYTES.saturating_sub(text.len());
            text.push_str(&text::printable(&pasted[..pasted.floor_char_boundary(room)]));
        }
    }

    pub(crate) fn click(&mut self, line: usize, column: usize, host: &mut impl Host) {
        self.notice = None;
        if let Some(target) = self.frame.target_at(line, column) {
            self.select(target, host);
        }
    }

    /// Returns whether the pointer is now over something else.
    pub(crate) fn hover(&mut self, line: usize, column: usize) -> bool {
        let over = |at: Option<(usize, usize)>| {
            at.and_then(|(line, column)| self.frame.target_at(line, column))
        };
        let at = Some((line, column)).filter(|_| column < self.frame.columns);
        let changed = over(at) != over(self.hover);
        self.hover = at;
        changed
    }

    pub(crate) fn scroll(&mut self, lines: isize) {
        let top = if self.dialog.is_some() { &mut self.dialog_top } else { &mut self.top };
        *top = top.saturating_add_signed(lines);
    }

    fn move_cursor(&mut self, by: isize) {
        let from = self.cursor.map_or(0, |(index, _)| index);
        self.place_cursor(from.saturating_add_signed(by), by.signum());
        self.reveal_cursor();
    }

    /// Puts the cursor on the nearest item that takes it, looking first in `direction`.
    pub(crate) fn place_cursor(&mut self, index: usize, direction: isize) {
        let index = index.min(self.items.len().saturating_sub(1));
        let at = |index: usize| Some((index, self.items.get(index)?.target()?));
        let (after, before) =
            (|| (index..self.items.len()).find_map(at), || (0..=index).rev().find_map(at));
        self.cursor = if direction < 0 { before().or_else(after) } else { after().or_else(before) };
    }

    pub(crate) fn reveal_cursor(&mut self) {
        if let Some((index, _)) = self.cursor {
            self.reveal(index);
        }
    }

    pub(crate) fn reveal_active_pane(&mut self) {
        self.rebuild();
        let on_screen = self.top..self.top + self.frame.items_shown;
        if let Some(index) = self.active_index().filter(|index| !on_screen.contains(index)) {
            // Its children matter too, so it goes to the top; painting pulls a short list back.
            self.top = index.saturating_sub(1);
        }
    }

    pub(crate) fn active_index(&self) -> Option<usize> {
        let active = self.workspace.active?;
        self.items.iter().position(|item| match item {
            Item::Pane(pane) => *pane == active,
            Item::Main(id) => self.pane_of(*id) == Some(active),
            _ => false,
        })
    }

    fn reveal(&mut self, index: usize) {
        let has_heading = index > 0 && self.items[index - 1].target().is_none();
        self.top = self.top.min(index - usize::from(has_heading));
        self.revealing = true;
    }
}
