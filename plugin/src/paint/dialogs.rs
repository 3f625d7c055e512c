//! Dialogs: a title, a body that scrolls, and buttons.

use subagents_core::text;
use subagents_core::tree::State;

use super::{Frame, Ink, Line, Painter};
use crate::dialog::Dialog;
use crate::host::Key;
use crate::outline::Target;

const CLOSE: (Key, &str) = (Key::Escape, "Esc Close");
const KEYS: [(&str, &str); 11] = [
    ("j k", "move"),
    ("h l", "fold, unfold"),
    ("Enter", "select"),
    ("b", "back to main agent"),
    ("w", "who needs me"),
    ("a", "answer"),
    ("s", "steer"),
    ("x", "cancel"),
    ("Tab", "other list"),
    ("e", "ended children"),
    ("Esc", "leave"),
];
const KEYBINDS: [(&str, &str); 4] = [
    ("focus", "sidebar"),
    ("toggle", "hide or show"),
    ("next-waiting", "who needs me"),
    ("back", "back to main agent"),
];

impl Painter<'_> {
    pub(super) fn dialog(&self, dialog: &Dialog, rows: usize, frame: &mut Frame) {
        let row = dialog.agent().and_then(|id| self.app.roster.get(id));
        let name = row.map_or("", |row| &row.name);
        let plain = |words: &str| self.paragraph(Ink::Plain, words);
        let (title, body, buttons) = match dialog {
            Dialog::Help => ("Help".to_owned(), self.help(), vec![CLOSE]),
            Dialog::Notice(notice) => (String::new(), plain(notice), vec![CLOSE]),
            Dialog::Menu(_) => {
                let choices = [
                    (row.is_some_and(|row| row.question.is_some()), (Key::Char('a'), "a Answer")),
                    (true, (Key::Enter, "Enter Open its view")),
                    (row.is_some_and(|row| row.steerable), (Key::Char('s'), "s Steer")),
                    (row.is_some_and(|row| row.cancellable), (Key::Char('x'), "x Cancel")),
                ];
                let choices = choices.into_iter().filter_map(|(can, choice)| can.then_some(choice));
                (
                    name.to_owned(),
                    choices.flat_map(|choice| self.buttons(&[choice])).collect(),
                    vec![CLOSE],
                )
            }
            Dialog::Request { text, .. } => {
                let answers = [(Key::Char('y'), "y Allow"), (Key::Char('n'), "n Deny"), CLOSE];
                let answerable =
                    row.and_then(|row| row.question.as_ref()).is_some_and(|asked| asked.answerable);
                let body = plain(&text::printable(text).replace('\t', "  "));
                (format!("{name} asks"), body, answers[if answerable { 0 } else { 2 }..].to_vec())
            }
            Dialog::Steer { text, .. } => {
                let body = plain(&format!("{}_", text::printable(text).replace('\t', " ")));
                (format!("Steer {name}"), body, vec![(Key::Enter, "Enter Send"), CLOSE])
            }
            Dialog::Cancel(id) => {
                let others = match self.app.roster.below(Some(*id)).live {
                    0 => String::new(),
                    live => format!(" and the {} below it", text::plural(live, "subagent")),
                };
                let body = plain(&format!("Cancel {name}{others}?\n\nThe others keep running."));
                (
                    "Cancel".to_owned(),
                    body,
                    vec![(Key::Char('y'), "y Yes"), (Key::Char('n'), "n No")],
                )
            }
        };
        let buttons = self.buttons(&buttons);
        let height = rows.saturating_sub(3 + buttons.len());
        let wanted =
            if matches!(dialog, Dialog::Steer { .. }) { usize::MAX } else { self.app.dialog_top };
        frame.dialog_top = wanted.min(body.len().saturating_sub(height));
        let below = body.len().saturating_sub(frame.dialog_top + height);
        let more =
            if below > 0 { format!(" {} {below} more", self.glyphs.down) } else { String::new() };
        frame.agents.extend(dialog.agent());
        frame.lines = vec![self.indented().put(Ink::Strong, &title), self.line()];
        frame.lines.extend(body.into_iter().skip(frame.dialog_top).take(height));
        frame.lines.push(self.rule(&more));
        frame.lines.extend(buttons);
    }

    fn buttons(&self, buttons: &[(Key, &str)]) -> Vec<Line> {
        let mut lines: Vec<Line> = Vec::new();
        for (key, label) in buttons {
            let line =
                lines.pop_if(|line| line.room() >= label.len() + 3).unwrap_or_else(|| self.line());
            let line = line.put(Ink::Plain, " ").aim(Target::Key(*key));
            lines.push(line.put(Ink::Accent, &format!("[{label}]")).aim(None));
        }
        lines
    }

    fn help(&self) -> Vec<Line> {
        let entry = |ink, key: &str, pad: usize, what: &str| {
            let line = self.indented().put(ink, &format!("{key:<pad$} "));
            match line.room() >= what.len() {
                true => vec![line.put(Ink::Plain, what)],
                false => {
                    [vec![line], self.paragraph(Ink::Plain, &format!("\u{a0} {what}"))].concat()
                }
            }
        };
        let section = |title| [self.line(), self.indented().put(Ink::Strong, title)];
        let mut lines = vec![self.indented().put(Ink::Strong, "From any pane")];
        for (command, what) in KEYBINDS {
            let key = self.key_for(command).unwrap_or_else(|| "(not bound)".to_owned());
            lines.extend(entry(Ink::Accent, &key, 0, what));
        }
        lines.extend(section("In the sidebar"));
        lines.extend(KEYS.iter().flat_map(|(key, what)| entry(Ink::Accent, key, 5, what)));
        lines.extend(section("Marks"));
        for (state, silent, what) in [
            (State::Running, false, "running"),
            (State::Waiting, false, "waiting for you"),
            (State::Running, true, "silent or offline"),
            (State::Idle, false, "idle"),
        ] {
            let (ink, mark) = self.glyphs.mark(state, silent);
            lines.extend(entry(ink, mark, 0, what));
        }
        lines.extend(section("Mouse"));
        let mouse = format!(
            "Click a child for its view, a question to answer it, and {} to steer or cancel.",
            self.glyphs.ellipsis
        );
        lines.extend(self.paragraph(Ink::Plain, &mouse));
        lines
    }
}
