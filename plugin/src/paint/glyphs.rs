//! Every symbol, from common fonts or from ASCII alone.

use subagents_core::tree::State;

use super::Ink;

pub struct Glyphs {
    running: &'static str,
    silent: &'static str,
    idle: &'static str,
    pub done: &'static str,
    pub failed: &'static str,
    cancelled: &'static str,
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
    running: "●",
    silent: "◌",
    idle: "○",
    done: "✓",
    failed: "✗",
    cancelled: "−",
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
    running: "*",
    silent: "~",
    idle: "o",
    done: "+",
    failed: "x",
    cancelled: "-",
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
    pub fn mark(&self, state: State) -> (Ink, &'static str) {
        match state {
            State::Running => (Ink::Busy, self.running),
            State::Waiting => (Ink::Waiting, "?"),
            State::Idle => (Ink::Faint, self.idle),
            State::Done => (Ink::Faint, self.done),
            State::Failed | State::Lost => (Ink::Bad, self.failed),
            State::Cancelled => (Ink::Faint, self.cancelled),
        }
    }

    /// The mark of a live row that is silent or offline, whose state is only the last heard.
    pub fn doubtful_mark(&self) -> (Ink, &'static str) {
        (Ink::Faint, self.silent)
    }

    pub fn unseen_done_mark(&self) -> (Ink, &'static str) {
        (Ink::Busy, self.done)
    }
}
