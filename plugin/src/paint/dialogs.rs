//! Dialogs: a title, a body that scrolls, and buttons.

use subagents_core::id::AgentId;
use subagents_core::tree::State;
use subagents_core::wire::{MultipleChoice, Note, Row};
use subagents_core::{diff, text};

use super::{Frame, Ink, Line, Painter, rows};
use crate::dialog::Dialog;
use crate::host::Key;
use crate::outline::Target;
use crate::request::RequestDialog;

const CLOSE: Button = Button { key: Key::Escape, label: "Esc Close" };
const SEND: Button = Button { key: Key::Enter, label: "Enter Send" };
const GO: Button = Button { key: Key::Enter, label: "Enter Go to its pane" };
const YES: Button = Button::letter('y', "y Yes");
const NO: Button = Button::letter('n', "n No");
/// The empty line under the title, and the rule above the buttons.
const FRAME_LINES: usize = 2;
/// A title says whom the dialog is about, so it is wrapped. It may take one line for this many.
const ROWS_PER_TITLE_LINE: usize = 6;
/// Keys, and what they do.
const KEYS: [(&str, &str); 14] = [
    ("j k", "move"),
    ("h l", "fold, unfold"),
    ("Enter", "select"),
    ("c", "review changes"),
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
/// Keys of that table, each with the key and the meaning that take its place in `watch`.
const STANDALONE_KEYS: [(&str, &str, &str); 3] =
    [("b", "v", "open its view"), ("Tab", "Tab", "history, or back"), ("Esc", "q", "quit")];
/// Commands, and what they do.
const KEYBINDS: [(&str, &str); 5] = [
    ("focus", "sidebar"),
    ("toggle", "more room, or back"),
    ("toggle-all", "same, in every tab"),
    ("next-waiting", "who needs me"),
    ("back", "back to main agent"),
];

/// A click on a button does what its key does.
#[derive(Clone, Copy)]
struct Button {
    key: Key,
    label: &'static str,
}

impl Button {
    const fn letter(letter: char, label: &'static str) -> Self {
        Self { key: Key::Char(letter), label }
    }
}

pub(super) struct Contents {
    title: String,
    body: Vec<Line>,
    buttons: Vec<Button>,
}

impl Contents {
    fn to_read(title: &str, body: Vec<Line>) -> Self {
        Self { title: title.to_owned(), body, buttons: vec![CLOSE] }
    }

    fn to_confirm(title: &str, body: Vec<Line>) -> Self {
        Self { title: title.to_owned(), body, buttons: vec![YES, NO] }
    }
}

/// `subagent` or `3 subagents`, to follow "the".
fn counted(subagents: usize) -> String {
    if subagents == 1 { "subagent".to_owned() } else { format!("{subagents} subagents") }
}

impl Painter<'_> {
    pub(super) fn dialog(&self, dialog: &Dialog, rows: usize, frame: &mut Frame) {
        // The end of the text, where a person types, stays in sight.
        let top =
            if matches!(dialog, Dialog::Steer { .. }) { usize::MAX } else { self.app.dialog_top };
        frame.agents.extend(dialog.agent());
        self.dialog_of(self.contents(dialog), top, rows, frame);
    }

    pub(super) fn dialog_of(&self, contents: Contents, top: usize, rows: usize, frame: &mut Frame) {
        let Contents { title, body, buttons } = contents;
        let buttons = self.buttons(&buttons);
        let mut title = self.paragraph(Ink::Strong, &title);
        title.resize(title.len().min(rows / ROWS_PER_TITLE_LINE).max(1), self.line());

        let height = rows.saturating_sub(title.len() + FRAME_LINES + buttons.len());
        let last_top = body.len().saturating_sub(height);
        frame.dialog_top = top.min(last_top);
        let below = last_top - frame.dialog_top;
        let more =
            if below > 0 { format!(" {} {below} more", self.glyphs.down) } else { String::new() };

        frame.lines = title;
        frame.lines.push(self.line());
        frame.lines.extend(body.into_iter().skip(frame.dialog_top).take(height));
        frame.lines.push(self.rule(&more, ""));
        frame.lines.extend(buttons);
    }

    fn contents(&self, dialog: &Dialog) -> Contents {
        match dialog {
            Dialog::Help => Contents::to_read("Help", self.help()),
            Dialog::Notice(notice) => Contents::to_read("", self.paragraph(Ink::Plain, notice)),
            Dialog::Menu(id) => match self.app.tree.get(*id) {
                Some(row) => Contents::to_read(&row.name, self.menu(row)),
                None => Contents::to_read("", Vec::new()),
            },
            Dialog::Request(request) => self.request_dialog(request),
            Dialog::Steer { id, text } => self.steer_dialog(*id, text),
            Dialog::Cancel(id) => self.cancel_dialog(*id),
            Dialog::CancelAll => self.cancel_all_dialog(),
            Dialog::Resume(pane) => self.resume_dialog(*pane),
        }
    }

    fn name_of(&self, id: AgentId) -> &str {
        self.app.tree.get(id).map_or("", |row| &row.name)
    }

    fn request_dialog(&self, request: &RequestDialog) -> Contents {
        let name = self.name_of(request.id);
        let row = self.app.tree.get(request.id);
        if row.is_some_and(Row::is_answerable) {
            return self.answerable_request(request, name);
        }
        let why = if row.is_some_and(|row| row.note == Some(Note::Offline)) {
            "Its node is offline."
        } else {
            "Answer this in its pane: only its own dialog can. Check that it shows this request."
        };
        let mut body = self.request_text(&request.text);
        body.push(self.line());
        body.extend(self.paragraph(Ink::Faint, why));
        let buttons = if self.app.has_pane(request.id) { vec![GO, CLOSE] } else { vec![CLOSE] };
        Contents { title: format!("{name} asks"), body, buttons }
    }

    pub(super) fn answerable_request(&self, request: &RequestDialog, name: &str) -> Contents {
        let RequestDialog { text, choices, chosen, .. } = request;
        let title = match choices.questions.len() {
            0 | 1 => format!("{name} asks"),
            count => format!("{name} asks, {} of {count}", chosen.len() + 1),
        };
        let mut buttons = Vec::new();
        let mut body = if let Some(question) = choices.questions.get(chosen.len()) {
            self.options(question)
        } else {
            buttons.push(Button::letter('y', "y Allow"));
            self.request_text(text)
        };
        if let Some(always) = &choices.always {
            body.push(self.line());
            body.extend(
                self.paragraph(Ink::Faint, &format!("Always: {}", text::printable(always))),
            );
            buttons.push(Button::letter('A', "A Always"));
        }
        buttons.extend([Button::letter('n', "n Deny"), CLOSE]);
        Contents { title, body, buttons }
    }

    fn steer_dialog(&self, id: AgentId, typed: &str) -> Contents {
        let typed = text::printable(typed).replace('\t', " ");
        Contents {
            title: format!("Steer {}", self.name_of(id)),
            body: self.paragraph(Ink::Plain, &format!("{typed}_")),
            buttons: vec![SEND, CLOSE],
        }
    }

    fn cancel_dialog(&self, id: AgentId) -> Contents {
        let row = self.app.tree.get(id);
        let name = self.name_of(id);
        let below = self.app.tree.counts_below(Some(id)).live;
        let subagents = counted(below);
        // Siblings may share a name, and the dialog covers their rows.
        let task = match row.and_then(|row| row.activity.as_ref().or(row.task.as_ref())) {
            Some(task) => format!("{task}\n\n"),
            None => String::new(),
        };
        let question = if below == 0 {
            format!("Cancel {name}?\n\n{task}The others keep running.")
        } else if row.is_some_and(|row| row.parent.is_none()) {
            format!("Cancel the {subagents} of {name}?")
        } else {
            format!("Cancel {name} and the {subagents} below it?\n\n{task}The others keep running.")
        };
        Contents::to_confirm("Cancel", self.paragraph(Ink::Plain, &question))
    }

    fn cancel_all_dialog(&self) -> Contents {
        let mains = self.app.cancellable_mains();
        let subagents =
            counted(mains.map(|main| self.app.tree.counts_below(Some(main.id)).live).sum());
        let place = if self.app.is_standalone { "in this list" } else { "of this session" };
        let question = format!("Cancel the {subagents} {place}?\n\nMain agents keep running.");
        Contents::to_confirm("Cancel all", self.paragraph(Ink::Plain, &question))
    }

    fn resume_dialog(&self, pane: u32) -> Contents {
        let offer = self.app.shared.resumable.get(&pane).cloned().unwrap_or_default();
        let question = format!("{} was here before the restart. Run this?\n\n", offer.name);
        let mut body = self.paragraph(Ink::Plain, &question);
        body.extend(self.paragraph(Ink::Strong, &offer.command));
        Contents::to_confirm("Resume", body)
    }

    /// One button on each line.
    fn menu(&self, row: &Row) -> Vec<Line> {
        let is_child = row.parent.is_some();
        let mut lines = Vec::new();
        if let Some(task) = rows::distinguishing_task(self.app, row) {
            lines.extend(self.paragraph(Ink::Faint, &format!("{task}\n\n")));
        }
        if row.question.is_some() {
            let label = if row.is_answerable() { "a Answer" } else { "a Read its request" };
            lines.push(self.menu_line(Button::letter('a', label)));
        }
        if is_child {
            lines.push(self.menu_line(Button { key: Key::Enter, label: "Enter Open its view" }));
        }
        if self.app.can_review(row.id) {
            lines.push(self.menu_line(Button::letter('c', "c Review changes")));
        }
        if row.steerable {
            lines.push(self.menu_line(Button::letter('s', "s Steer")));
        }
        if row.cancellable {
            let spares_it = !is_child && self.app.tree.counts_below(Some(row.id)).live > 0;
            let label = if spares_it { "x Cancel its subagents" } else { "x Cancel" };
            lines.push(self.menu_line(Button::letter('x', label)));
        }
        if self.app.cancellable_mains().next().is_some() {
            lines.push(self.menu_line(Button::letter('X', "X Cancel all subagents")));
        }
        lines
    }

    fn menu_line(&self, button: Button) -> Line {
        put_button(self.line(), button)
    }

    fn request_text(&self, request: &str) -> Vec<Line> {
        let request = text::printable(request).replace('\t', "  ");
        let mut lines = Vec::new();
        for (kind, line) in diff::lines(&request) {
            let ink = match kind {
                diff::Kind::Text => Ink::Plain,
                diff::Kind::Hunk => Ink::Faint,
                diff::Kind::Added => Ink::Busy,
                diff::Kind::Removed => Ink::Bad,
            };
            if line.is_empty() {
                lines.push(self.line());
            } else {
                lines.extend(self.paragraph(ink, line));
            }
        }
        lines
    }

    /// Each option is a button, on as many lines as it takes.
    fn options(&self, asked: &MultipleChoice) -> Vec<Line> {
        let mut lines = self.request_text(&asked.question);
        lines.push(self.line());
        for (option, digit) in asked.options.iter().zip('1'..='9') {
            let label = format!("[{digit}] {}", text::printable(option));
            for line in self.paragraph(Ink::Accent, &label) {
                lines.push(line.on_click_anywhere(Target::Key(Key::Char(digit))));
            }
        }
        lines
    }

    /// As many buttons on each line as fit.
    fn buttons(&self, buttons: &[Button]) -> Vec<Line> {
        let mut lines: Vec<Line> = Vec::new();
        for &button in buttons {
            let width = button.label.len() + " []".len();
            let line = lines.pop_if(|line| line.room() >= width).unwrap_or_else(|| self.line());
            lines.push(put_button(line, button));
        }
        lines
    }

    fn help(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        if self.app.is_standalone {
            lines.extend(self.trouble().into_iter().flat_map(|why| self.paragraph(Ink::Bad, why)));
        } else {
            lines.push(self.indented().put(Ink::Strong, "From any pane"));
            for (command, what) in KEYBINDS {
                let key = self.key_for(command).unwrap_or_else(|| "(not bound)".to_owned());
                lines.extend(self.help_entry(Ink::Accent, &key, what));
            }
            lines.extend(self.help_heading("In the sidebar"));
        }
        for (key, what) in KEYS {
            let own =
                STANDALONE_KEYS.iter().find(|(usual, ..)| self.app.is_standalone && *usual == key);
            let (key, what) = own.map_or((key, what), |(_, key, what)| (*key, *what));
            lines.extend(self.help_entry(Ink::Accent, &format!("{key:<5}"), what));
        }

        lines.extend(self.help_heading("Marks"));
        for ((ink, mark), what) in [
            (self.glyphs.mark(State::Running), "running"),
            (self.glyphs.mark(State::Waiting), "waiting for you"),
            (self.glyphs.doubtful_mark(), "silent or offline"),
            (self.glyphs.mark(State::Idle), "idle"),
            (self.glyphs.unseen_done_mark(), "done, not yet seen"),
            (self.glyphs.mark(State::Failed), "failed, not yet seen"),
            (self.glyphs.mark(State::Cancelled), "cancelled"),
        ] {
            lines.extend(self.help_entry(ink, mark, what));
        }

        lines.extend(self.help_heading("Mouse"));
        let mouse = format!(
            "Click a child for its view, a question to answer it, and {} to review, steer or cancel.",
            self.glyphs.ellipsis
        );
        lines.extend(self.paragraph(Ink::Plain, &mouse));
        lines
    }

    fn help_heading(&self, title: &str) -> [Line; 2] {
        [self.line(), self.indented().put(Ink::Strong, title)]
    }

    /// A key or a mark, with its meaning beside it, or under it where the line is too short.
    fn help_entry(&self, ink: Ink, symbol: &str, meaning: &str) -> Vec<Line> {
        let line = self.indented().put(ink, &format!("{symbol} "));
        if line.room() >= meaning.len() {
            return vec![line.put(Ink::Plain, meaning)];
        }
        let mut lines = vec![line];
        lines.extend(self.paragraph(Ink::Plain, &format!("\u{a0} {meaning}")));
        lines
    }
}

fn put_button(line: Line, button: Button) -> Line {
    line.put(Ink::Plain, " ")
        .on_click(Target::Key(button.key))
        .put(Ink::Accent, &format!("[{}]", button.label))
        .on_click(None)
}
