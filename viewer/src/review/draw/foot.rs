//! The rows below the diff: messages, a comment, what is being confirmed, and the keys.

use subagents_core::text;

use super::Bar;
use crate::render::rows::{self, Row, one_line, piece};
use crate::review::acts::{Action, Reach};
use crate::review::host::{Act, Proposal, Staged};
use crate::review::input::{Command, Exit};
use crate::review::{Focus, Mode, Review};
use crate::search::Direction;
use crate::theme::{ACCENT, ATTENTION, BUTTON, FAINT, PLAIN};

const KEYS: [(&str, &str); 20] = [
    ("j k", "Move down, up"),
    ("Enter Esc", "Into the diff, and out"),
    ("h l", "Previous, next hunk. In the list: fold, open"),
    ("Tab", "Next file. Shift goes back"),
    ("[ ]", "Previous, next author"),
    ("J K PgDn", "Scroll the diff"),
    ("Space", "Stage or unstage the agent, file or hunk"),
    ("a", "Stage or unstage all listed"),
    ("C", "Commit what is staged"),
    ("u U", "Undo this, or the whole agent"),
    ("r", "Redo the last undo"),
    ("R", "Restore work that was discarded"),
    ("m", "Comment on the line"),
    ("S", "Send the comments"),
    ("e", "Open the line in your editor"),
    ("f", "List by file, or by agent"),
    ("t", "Only this turn, or all"),
    ("q", "Leave"),
    ("[x] [~]", "Staged, partly staged"),
    ("", "A tick at the right: you have seen it as it is now"),
];

/// A key, what it does in a word, and its command.
type Hint = (&'static str, String, Command);

impl Review {
    pub(super) fn help(&mut self, columns: usize, height: usize) -> Vec<Bar> {
        let mut bars = Bar::keys(&KEYS, columns);
        bars.insert(0, Bar::rule(self.marks, columns));
        self.page(bars, height)
    }

    /// The part of a long text that is scrolled into view.
    fn page(&mut self, bars: Vec<Bar>, height: usize) -> Vec<Bar> {
        self.page_scroll = self.page_scroll.min(bars.len().saturating_sub(height));
        let has_more = self.page_scroll + height < bars.len();
        let mut page: Vec<_> = bars.into_iter().skip(self.page_scroll).take(height).collect();
        if has_more && let Some(last) = page.last_mut() {
            *last = Bar::of(piece(format!("{} Down shows more", self.marks.ellipsis), ACCENT));
        }
        page
    }

    pub(super) fn foot(&mut self, columns: usize, height: usize) -> Vec<Bar> {
        let mut bars = vec![Bar::rule(self.marks, columns)];
        if let Some(message) = &self.message {
            bars.extend(Bar::message(message, columns));
        }
        let done = |words: &str| vec![("Enter", words.to_owned(), Command::Dismiss)];
        match &self.mode {
            Mode::Browsing => bars.extend(hint_rows(self.hints(), columns)),
            Mode::Help => bars.extend(hint_rows(done("closes this help"), columns)),
            Mode::Waiting(_) => bars.push(Bar::of(piece("Working it out", FAINT))),
            Mode::Commenting(at) => {
                let comment = self.comments.iter().find(|comment| comment.at == *at);
                let text = comment.map_or("", |comment| &comment.text);
                bars.extend(Bar::text_field("Comment: ", text, columns));
                bars.extend(hint_rows(done("keeps it. An empty one is deleted"), columns));
            }
            Mode::Confirming { proposal, .. } => {
                let question = question(proposal, columns);
                let details = details(proposal, columns);
                let room = (height * 3 / 4).saturating_sub(bars.len() + question.len());
                bars.extend(self.page(details, room.max(2)));
                bars.extend(question);
            }
        }
        bars
    }

    fn hints(&self) -> Vec<Hint> {
        let mut hints = if self.refusal.is_none() { self.hints_to_act() } else { Vec::new() };
        let mut add = |key, word: &str, command| hints.push((key, word.to_owned(), command));
        if self.focus == Focus::Diff {
            add(self.marks.sideways, "hunks", Command::Hunk(Direction::Forwards));
            add("Esc", "list", Command::CloseDiff);
        } else {
            if self.diff.hunk().is_some() {
                add("Enter", "diff", Command::OpenDiff);
            }
            add("f", if self.list.is_by_file { "by agent" } else { "by file" }, Command::ByFile);
            add("t", if self.list.is_turn { "all" } else { "this turn" }, Command::Turn);
        }
        add("?", "help", Command::Help);
        if self.focus == Focus::List && self.list.entries.is_empty() {
            add("Esc", "close", Command::Leave(Exit::Close));
        }
        hints
    }

    fn hints_to_act(&self) -> Vec<Hint> {
        let mut hints = Vec::new();
        let mut add = |key, word: &str, action| {
            hints.push((key, word.to_owned(), Command::Act(action)));
        };
        if let Ok((_, staged)) = self.reach(Reach::Selection) {
            if self.checkout.is_in_git {
                let word = if staged == Staged::All { "unstage" } else { "stage" };
                add("Space", word, Action::Stage(Reach::Selection));
            }
            if self.author().is_none_or(|author| author.kind.agent().is_some()) {
                add("u", "undo", Action::Undo(Reach::Selection));
            }
        }
        if self.redoable().is_some() {
            add("r", "redo", Action::Redo);
        }
        if self.restorable().is_some() {
            add("R", "restore", Action::Restore);
        }
        if self.focus == Focus::Diff {
            add("m", "comment", Action::Comment);
            add("e", "edit", Action::Edit);
        }
        if !self.comments.is_empty() {
            let words = format!("send {}", text::plural(self.comments.len(), "comment"));
            add("S", &words, Action::Send);
        }
        if self.checkout.is_in_git && !self.checkout.files.is_empty() {
            add("C", "commit", Action::Commit);
        }
        hints
    }
}

/// As many rows as it takes, so that the mouse can do all that the keys can.
fn hint_rows(hints: Vec<Hint>, columns: usize) -> Vec<Bar> {
    let mut bars = Vec::new();
    let mut bar = Bar::default();
    for (key, word, command) in hints {
        let pieces = [piece(key, ACCENT.bold()), piece(format!(" {word}"), FAINT)];
        if !bar.targets.is_empty() && rows::width(&bar.row.spans) + rows::width(&pieces) > columns {
            bars.push(std::mem::take(&mut bar));
        }
        let start = rows::width(&bar.row.spans);
        bar.targets.push((start..start + rows::width(&pieces), command));
        bar.row.spans.extend(pieces.into_iter().chain([piece("  ", PLAIN)]));
    }
    bars.push(bar);
    bars
}

fn details(proposal: &Proposal, columns: usize) -> Vec<Bar> {
    let mut rows: Vec<Row> = Vec::new();
    for caution in &proposal.cautions {
        let text = [piece(one_line(caution), PLAIN)];
        rows.extend(rows::wrap(&text, &[piece("! ", ATTENTION)], &[piece("  ", PLAIN)], columns));
    }
    for detail in &proposal.details {
        let text = [piece(crate::render::code::visible(detail), PLAIN)];
        rows.extend(rows::wrap(&text, &[], &[], columns));
    }
    rows.into_iter().map(Bar::of).collect()
}

fn question(proposal: &Proposal, columns: usize) -> Vec<Bar> {
    let mut bars = Bar::wrapped("", &[piece(one_line(&proposal.question), ATTENTION)], columns);
    let mut buttons = Bar::default();
    buttons.button(" Enter Yes ", BUTTON, Command::Confirm, columns);
    buttons.button("Esc No", PLAIN, Command::Dismiss, columns);
    if matches!(proposal.act, Act::Send(_)) {
        buttons.button("D Delete them", PLAIN, Command::Act(Action::DeleteComments), columns);
    }
    bars.push(buttons);
    bars
}
