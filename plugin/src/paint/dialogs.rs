//! Dialogs: a title, a body that scrolls, and buttons.

use subagents_core::tree::State;
use subagents_core::wire::{MultipleChoice, Row};
use subagents_core::{diff, text};

use super::{Frame, Ink, Line, Painter};
use crate::dialog::Dialog;
use crate::host::Key;
use crate::outline::Target;

const CLOSE: (Key, &str) = (Key::Escape, "Esc Close");
const CONFIRM: [(Key, &str); 2] = [(Key::Char('y'), "y Yes"), (Key::Char('n'), "n No")];
const KEYS: [(&str, &str); 13] = [
    ("j k", "move"),
    ("h l", "fold, unfold"),
    ("Enter", "select"),
    ("b", "back to main agent"),
    ("w", "who needs me"),
    ("a", "answer"),
    ("s", "steer"),
    ("x", "cancel"),
    ("X", "cancel all subagents"),
    ("/", "filter"),
    ("Tab", "other list"),
    ("e", "ended children"),
    ("Esc", "leave"),
];
const KEYBINDS: [(&str, &str); 5] = [
    ("focus", "sidebar"),
    ("toggle", "hide or show"),
    ("toggle-all", "in every tab"),
    ("next-waiting", "who needs me"),
    ("back", "back to main agent"),
];

fn counted(subagents: usize) -> String {
    if subagents == 1 { "subagent".to_owned() } else { format!("{subagents} subagents") }
}

impl Painter<'_> {
    pub(super) fn dialog(&self, dialog: &Dialog, rows: usize, frame: &mut Frame) {
        let row = dialog.agent().and_then(|id| self.app.roster.get(id));
        let name = row.map_or("", |row| &row.name);
        let plain = |words: &str| self.paragraph(Ink::Plain, words);
        let (title, body, buttons) = match dialog {
            Dialog::Help => ("Help".to_owned(), self.help(), vec![CLOSE]),
            Dialog::Notice(notice) => (String::new(), plain(notice), vec![CLOSE]),
            Dialog::Menu(_) => {
                (name.to_owned(), row.map(|row| self.menu(row)).unwrap_or_default(), vec![CLOSE])
            }
            Dialog::Request { text, choices, chosen, .. } => {
                let answerable = row.is_some_and(Row::is_answerable);
                let question = choices.questions.get(chosen.len()).filter(|_| answerable);
                let always = choices.always.as_ref().filter(|_| answerable);
                let mut body = question.map_or_else(|| self.request(text), |it| self.options(it));
                if let Some(always) = always {
                    body.push(self.line());
                    body.extend(
                        self.paragraph(Ink::Faint, &format!("Always: {}", text::printable(always))),
                    );
                }
                let answers = [
                    (answerable && question.is_none()).then_some((Key::Char('y'), "y Allow")),
                    always.map(|_| (Key::Char('A'), "A Always")),
                    answerable.then_some((Key::Char('n'), "n Deny")),
                    Some(CLOSE),
                ];
                let title = match choices.questions.len() {
                    0 | 1 => format!("{name} asks"),
                    count => format!("{name} asks, {} of {count}", chosen.len() + 1),
                };
                (title, body, answers.into_iter().flatten().collect())
            }
            Dialog::Steer { text, .. } => {
                let body = plain(&format!("{}_", text::printable(text).replace('\t', " ")));
                (format!("Steer {name}"), body, vec![(Key::Enter, "Enter Send"), CLOSE])
            }
            Dialog::Cancel(id) => {
                let below = self.app.roster.below(Some(*id)).live;
                let subagents = counted(below);
                // Siblings may share a name, and the dialog covers their rows.
                let task = row.and_then(|row| row.activity.as_ref().or(row.task.as_ref()));
                let task = task.map(|task| format!("{task}\n\n")).unwrap_or_default();
                let question = match below {
                    0 => format!("Cancel {name}?\n\n{task}The others keep running."),
                    _ if row.is_some_and(|row| row.parent.is_none()) => {
                        format!("Cancel the {subagents} of {name}?")
                    }
                    _ => format!(
                        "Cancel {name} and the {subagents} below it?\n\n{task}The others keep running."
                    ),
                };
                ("Cancel".to_owned(), plain(&question), CONFIRM.to_vec())
            }
            Dialog::Resume(pane) => {
                let offer = self.app.shared.resumable.get(pane).cloned().unwrap_or_default();
                let mut body =
                    plain(&format!("{} was here before the restart. Run this?\n\n", offer.name));
                body.extend(self.paragraph(Ink::Strong, &offer.command));
                ("Resume".to_owned(), body, CONFIRM.to_vec())
            }
            Dialog::CancelAll => {
                let below = |main: &Row| self.app.roster.below(Some(main.id)).live;
                let subagents = counted(self.app.cancellable_mains().map(below).sum());
                let question =
                    format!("Cancel the {subagents} of this session?\n\nMain agents keep running.");
                ("Cancel all".to_owned(), plain(&question), CONFIRM.to_vec())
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
        frame.lines.push(self.rule(&more, ""));
        frame.lines.extend(buttons);
    }

    fn menu(&self, row: &Row) -> Vec<Line> {
        let is_child = row.parent.is_some();
        let read = if row.is_answerable() { "a Answer" } else { "a Read its request" };
        let cancel = if is_child { "x Cancel" } else { "x Cancel its subagents" };
        let choices = [
            (row.question.is_some(), (Key::Char('a'), read)),
            (is_child, (Key::Enter, "Enter Open its view")),
            (row.steerable, (Key::Char('s'), "s Steer")),
            (row.cancellable, (Key::Char('x'), cancel)),
            (
                self.app.cancellable_mains().next().is_some(),
                (Key::Char('X'), "X Cancel all subagents"),
            ),
        ];
        let offered = choices.into_iter().filter_map(|(can, choice)| can.then_some(choice));
        offered.flat_map(|choice| self.buttons(&[choice])).collect()
    }

    fn request(&self, request: &str) -> Vec<Line> {
        let request = text::printable(request).replace('\t', "  ");
        let paint = |(kind, line): (diff::Kind, &str)| match kind {
            _ if line.is_empty() => vec![self.line()],
            diff::Kind::Text => self.paragraph(Ink::Plain, line),
            diff::Kind::Hunk => self.paragraph(Ink::Faint, line),
            diff::Kind::Added => self.paragraph(Ink::Busy, line),
            diff::Kind::Removed => self.paragraph(Ink::Bad, line),
        };
        diff::lines(&request).flat_map(paint).collect()
    }

    /// Each option is a button, on as many lines as it takes.
    fn options(&self, asked: &MultipleChoice) -> Vec<Line> {
        let mut lines = self.request(&asked.question);
        lines.push(self.line());
        for (option, digit) in asked.options.iter().zip('1'..='9') {
            let button =
                self.paragraph(Ink::Accent, &format!("[{digit}] {}", text::printable(option)));
            let aim = |line: Line| line.aim_last(usize::MAX, Target::Key(Key::Char(digit)));
            lines.extend(button.into_iter().map(aim));
        }
        lines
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
        lines.extend(entry(Ink::Busy, self.glyphs.done(), 0, "done, not yet seen"));
        lines.extend(entry(Ink::Bad, self.glyphs.failed(), 0, "failed, not yet seen"));
        lines.extend(section("Mouse"));
        let mouse = format!(
            "Click a child for its view, a question to answer it, and {} to steer or cancel.",
            self.glyphs.ellipsis
        );
        lines.extend(self.paragraph(Ink::Plain, &mouse));
        lines
    }
}
