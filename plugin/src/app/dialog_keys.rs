//! What keys do while a dialog is open.

use std::time::Duration;

use subagents_core::id::AgentId;
use subagents_core::wire::{Order, RelayMessage, Row};

use crate::App;
use crate::dialog::Dialog;
use crate::host::{Host, Key};
use crate::outline::Target;
use crate::request::{Pressed, RequestDialog};

/// Keys typed ahead, or a double click, must not answer what nobody has had time to see.
const TOO_SOON_TO_ANSWER: Duration = Duration::from_millis(300);
const PAGE_LINES: isize = 10;

impl App {
    /// The dialog has been taken out of `self`, so it closes unless a key's handler puts it back.
    pub(super) fn dialog_key(&mut self, dialog: Dialog, key: Key, host: &mut impl Host) {
        let was_seen = host.now().since(self.dialog_since) >= TOO_SOON_TO_ANSWER;
        match (dialog, key) {
            (_, Key::Escape)
            | (Dialog::Help | Dialog::Notice(_), Key::Enter)
            | (Dialog::Help | Dialog::Menu(_), Key::Char('?' | 'q'))
            | (Dialog::Cancel(_) | Dialog::CancelAll | Dialog::Resume(_), Key::Char('n')) => {}
            (Dialog::Cancel(id), Key::Char('y') | Key::Enter) if was_seen => {
                send_order(id, Order::Cancel, host);
            }
            (Dialog::CancelAll, Key::Char('y')) if was_seen => host.tell(RelayMessage::CancelAll),
            (Dialog::Resume(pane), Key::Char('y')) if was_seen => self.resume(pane, host),
            (Dialog::Request(request), _) if was_seen && self.is_answerable(request.id) => {
                self.request_key(request, key, host);
            }
            (Dialog::Request(request), Key::Enter)
                if self.has_pane(request.id) && !self.is_answerable(request.id) =>
            {
                self.go_to_dialog(request.id, host);
            }
            (Dialog::Steer { id, text }, _) => self.steer_key(id, text, key, host),
            (Dialog::Menu(id), _) => self.menu_key(id, key, host),
            (dialog, _) => self.keep_open(dialog, key),
        }
    }

    fn is_answerable(&self, id: AgentId) -> bool {
        self.tree.get(id).is_some_and(Row::is_answerable)
    }

    /// In Zellij a view may cover the harness's dialog, so the relay uncovers the pane first.
    fn go_to_dialog(&mut self, id: AgentId, host: &mut impl Host) {
        if self.is_standalone {
            self.go_to(id, host);
        } else {
            host.tell(RelayMessage::VisitNext(vec![id]));
        }
    }

    fn request_key(&mut self, mut request: RequestDialog, key: Key, host: &mut impl Host) {
        match request.press(key) {
            Pressed::Answer(order) => send_order(request.id, order, host),
            // Opening it anew keeps a double press from answering the next question.
            Pressed::NextQuestion => self.open(Dialog::Request(request), host),
            Pressed::Nothing => self.keep_open(Dialog::Request(request), key),
        }
    }

    fn steer_key(&mut self, id: AgentId, mut text: String, key: Key, host: &mut impl Host) {
        match key {
            Key::Enter if !text.trim().is_empty() => send_order(id, Order::Steer { text }, host),
            Key::Char(typed) => {
                text.push(typed);
                self.dialog = Some(Dialog::Steer { id, text });
            }
            Key::Backspace => {
                text.pop();
                self.dialog = Some(Dialog::Steer { id, text });
            }
            _ => self.keep_open(Dialog::Steer { id, text }, key),
        }
    }

    fn menu_key(&mut self, id: AgentId, key: Key, host: &mut impl Host) {
        match key {
            Key::Enter if self.tree.is_child(id) => self.select(Target::Child(id), host),
            Key::Char('a') => {
                // The menu keeps the keyboard until the request has arrived.
                self.dialog = Some(Dialog::Menu(id));
                self.agent_key(id, key, host);
            }
            Key::Char('c' | 's' | 'x') => self.agent_key(id, key, host),
            Key::Char('v') if self.is_standalone => Self::open_view(id, host),
            Key::Char('X') => self.offer_cancel_all(host),
            _ => self.keep_open(Dialog::Menu(id), key),
        }
    }

    /// Keeps the dialog open after a key that means nothing to it, except perhaps to scroll it.
    fn keep_open(&mut self, dialog: Dialog, key: Key) {
        self.dialog = Some(dialog);
        match key {
            Key::Up | Key::Char('k') => self.scroll(-1),
            Key::Down | Key::Char('j') => self.scroll(1),
            Key::PageUp => self.scroll(-PAGE_LINES),
            Key::PageDown | Key::Char(' ') => self.scroll(PAGE_LINES),
            _ => {}
        }
    }
}

fn send_order(id: AgentId, order: Order, host: &mut impl Host) {
    host.tell(RelayMessage::Order { id, order });
}
