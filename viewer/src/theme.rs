//! Marks and styles. Only the terminal's own palette is used, so light and dark themes both work.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};
use subagents_core::event::{Ending, Status};
use subagents_core::tree::State;

use crate::render::rows::{Piece, piece};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().fg(Color::Blue);
pub const CODE: Style = Style::new().fg(Color::Cyan);
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const BAD: Style = Style::new().fg(Color::Red);
pub const ATTENTION: Style = Style::new().fg(Color::Yellow).bold();
pub const BUTTON: Style = Style::new().reversed();
pub const MATCH: Style = Style::new().fg(Color::Yellow).reversed();

#[derive(Debug)]
pub struct Marks {
    pub branch: &'static str,
    pub path: &'static str,
    pub back: &'static str,
    pub dot: &'static str,
    pub rule: &'static str,
    pub bar: &'static str,
    pub bullet: &'static str,
    pub folded: &'static str,
    pub open: &'static str,
    pub ellipsis: &'static str,
    pub minus: &'static str,
    pub seen: &'static str,
    pub edge: &'static str,
    /// The left and right arrow keys.
    pub sideways: &'static str,
    /// Between two panels: in their top rule, and below it.
    pub divider: [&'static str; 2],
    /// Before a comment on the line above.
    pub corner: &'static str,
    running: &'static str,
    idle: &'static str,
    done: &'static str,
    failed: &'static str,
    cancelled: &'static str,
}

const UNICODE: Marks = Marks {
    branch: "├▸",
    path: " › ",
    back: "←",
    dot: " · ",
    rule: "─",
    bar: "│ ",
    bullet: "• ",
    folded: "▸ ",
    open: "▾ ",
    ellipsis: "…",
    minus: "−",
    seen: "✓",
    edge: "▌",
    sideways: "←→",
    divider: ["─┬", " │"],
    corner: "└ ",
    running: "●",
    idle: "○",
    done: "✓",
    failed: "✗",
    cancelled: "−",
};

const ASCII: Marks = Marks {
    branch: "|>",
    path: " > ",
    back: "<",
    dot: " - ",
    rule: "-",
    bar: "| ",
    bullet: "* ",
    folded: "> ",
    open: "v ",
    ellipsis: "...",
    minus: "-",
    seen: "v",
    edge: "|",
    sideways: "h l",
    divider: ["-+", " |"],
    corner: "` ",
    running: "*",
    idle: "o",
    done: "+",
    failed: "x",
    cancelled: "-",
};

impl Marks {
    pub fn new(ascii: bool) -> &'static Self {
        if ascii { &ASCII } else { &UNICODE }
    }

    pub fn status(&self, status: Status) -> Piece {
        match status {
            Status::Running => piece(format!("{} running", self.running), GOOD),
            Status::Waiting => piece("? waiting", ATTENTION),
            Status::Idle => piece(format!("{} idle", self.idle), PLAIN),
        }
    }

    pub fn state(&self, state: State) -> Piece {
        match state.ending() {
            Some(ending) => self.ending(ending),
            None if state == State::Waiting => self.status(Status::Waiting),
            None if state == State::Idle => self.status(Status::Idle),
            None => self.status(Status::Running),
        }
    }

    pub fn ending(&self, ending: Ending) -> Piece {
        match ending {
            Ending::Done => piece(format!("{} done", self.done), GOOD),
            Ending::Failed => piece(format!("{} failed", self.failed), BAD),
            Ending::Cancelled => piece(format!("{} cancelled", self.cancelled), ATTENTION),
            Ending::Lost => piece("! lost", ATTENTION),
        }
    }
}

pub fn drop_colors(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        cell.fg = Color::Reset;
    }
}
