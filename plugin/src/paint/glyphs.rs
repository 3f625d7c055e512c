//! Every symbol, from common fonts or from ASCII alone.

use subagents_core::tree::State;

use super::Ink;

pub struct Glyphs {
    /// Running, silent, idle, done, failed, cancelled.
    marks: [&'static str; 6],
    pub pane: &'static str,
    pub open: &'static str,
    pub closed: &'static str,
    pub tool: &'static str,
    pub fork: &'static str,
    pub last_fork: &'static str,
    pub trunk: &'static str,
    pub rule: &'static str,
    pub active: &'static str,
    pub cursor: &'static str,
    pub ellipsis: &'static str,
    pub separator: &'static str,
    pub up: &'static str,
    pub down: &'static str,
    pub expand: &'static str,
    pub resume: &'static str,
    pub reset: &'static str,
}

pub const UNICODE: Glyphs = Glyphs {
    marks: ["●", "◌", "○", "✓", "✗", "−"],
    pane: "·",
    open: "▾",
    closed: "▸",
    tool: "› ",
    fork: "├ ",
    last_fork: "└ ",
    trunk: "│ ",
    rule: "─",
    active: "▌",
    cursor: "›",
    ellipsis: "…",
    separator: " · ",
    up: "↑",
    down: "↓",
    expand: "≡",
    resume: "▸",
    reset: "→",
};

pub const ASCII: Glyphs = Glyphs {
    marks: ["*", "~", "o", "+", "x", "-"],
    pane: ".",
    open: "v",
    closed: ">",
    tool: "> ",
    fork: "+ ",
    last_fork: "` ",
    trunk: "| ",
    rule: "-",
    active: "|",
    cursor: ">",
    ellipsis: "..",
    separator: ", ",
    up: "^",
    down: "v",
    expand: "=",
    resume: ">",
    reset: ">",
};

impl Glyphs {
    pub fn done(&self) -> &'static str {
        self.mark(State::Done, false).1
    }

    pub fn failed(&self) -> &'static str {
        self.mark(State::Failed, false).1
    }

    /// `doubtful` is for a live row whose state is only the last that was heard.
    pub fn mark(&self, state: State, doubtful: bool) -> (Ink, &'static str) {
        let [running, silent, idle, done, failed, cancelled] = self.marks;
        match state {
            _ if doubtful => (Ink::Faint, silent),
            State::Running => (Ink::Busy, running),
            State::Waiting => (Ink::Waiting, "?"),
            State::Idle => (Ink::Faint, idle),
            State::Done => (Ink::Faint, done),
            State::Failed | State::Lost => (Ink::Bad, failed),
            State::Cancelled => (Ink::Faint, cancelled),
        }
    }
}
