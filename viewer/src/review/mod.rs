//! The review of a checkout: its uncommitted changes by author, with their diffs. A person stages,
//! undoes and comments here, and the host carries that out.

mod acts;
mod comments;
mod diff;
mod draw;
mod host;
mod hunks;
mod input;
mod list;
mod seen;

use std::time::Duration;

use subagents_core::comment::Comment;
use subagents_core::{AgentId, Time};

use self::diff::Diff;
pub use self::host::{
    Act, Author, AuthorKind, Checkout, Edit, Effect, File, Intent, Line, Link, Opening, Pick,
    Proposal, Staged, Update,
};
use self::input::Command;
pub use self::input::Exit;
use self::list::{Identity, List, Part};
use self::seen::Seen;
use crate::bar::Targets;
use crate::guard::Guard;
use crate::host::Options;
use crate::theme::Marks;

#[derive(Clone, Copy, PartialEq)]
enum Focus {
    List,
    Diff,
}

/// What the keyboard is doing.
#[derive(Debug, PartialEq)]
enum Mode {
    Browsing,
    Help,
    /// With the time of the comment that is being written.
    Commenting(Time),
    /// The host is working out a proposal.
    Waiting(Act),
    Confirming {
        proposal: Proposal,
        /// None until it has been drawn.
        shown: Option<Time>,
    },
}

/// The review's state. Time is an argument.
pub struct Review {
    options: Options,
    marks: &'static Marks,
    refusal: Option<String>,
    /// The agent to select once the changes are read.
    first_agent: Option<AgentId>,
    /// The changed files, until the changes are read.
    unread: Option<Vec<String>>,
    checkout: Checkout,
    list: List,
    diff: Diff,
    focus: Focus,
    mode: Mode,
    /// How far the help or a proposal is scrolled.
    page_scroll: usize,
    message: Option<String>,
    comments: Vec<Comment>,
    seen: Seen,
    /// Against text that was typed for the agent.
    typing: Guard,
    /// Against a key that was meant for what the selection showed before it changed.
    changing: Guard,
    intents: Vec<Intent>,
    targets: Targets<Command>,
    /// Where the diff begins on the screen, as a column and a row.
    diff_corner: (usize, usize),
}

impl Review {
    pub fn new(opening: Opening, options: Options) -> Self {
        Self {
            marks: Marks::new(options.ascii),
            options,
            refusal: opening.refusal,
            first_agent: opening.agent,
            unread: Some(Vec::new()),
            checkout: Checkout { title: opening.title, ..Checkout::default() },
            list: List::default(),
            diff: Diff::default(),
            focus: Focus::List,
            mode: Mode::Browsing,
            page_scroll: 0,
            message: None,
            comments: opening.comments,
            seen: Seen::of(opening.seen),
            typing: Guard::default(),
            changing: Guard::default(),
            intents: Vec::new(),
            targets: Targets::none(),
            diff_corner: (0, 0),
        }
    }

    /// What the person has asked for since the last call.
    pub fn take_intents(&mut self) -> Vec<Intent> {
        std::mem::take(&mut self.intents)
    }

    /// How soon it must be drawn again, even if nothing happens.
    pub fn timeout(&self) -> Option<Duration> {
        self.seen.is_waiting().then_some(seen::GLANCE)
    }

    pub fn update(&mut self, update: Update) {
        match update {
            Update::Paths(paths) => self.unread = Some(paths),
            Update::Checkout(checkout) => self.show(*checkout),
            Update::Proposal(mut proposal) => {
                if self.mode == Mode::Waiting(proposal.act.clone()) {
                    if self.is_one_hunk(&proposal.act) {
                        proposal.question += " Only the selected hunk.";
                    }
                    self.page_scroll = 0;
                    self.mode = Mode::Confirming { proposal, shown: None };
                }
            }
            Update::Message(text) => {
                if matches!(self.mode, Mode::Waiting(_)) {
                    self.mode = Mode::Browsing;
                }
                self.message = Some(text).filter(|text| !text.is_empty());
            }
            Update::Sent(sent) => self.comments.retain(|comment| !sent.contains(comment)),
            Update::Returned(returned) => {
                self.comments.extend(returned);
                comments::follow_lines(&mut self.comments, &self.checkout);
            }
        }
    }

    fn show(&mut self, checkout: Checkout) {
        let shown = self.picks(self.parts());
        let before = self.identity();
        let place = self.diff.place(self.parts());
        self.checkout = checkout;
        comments::follow_lines(&mut self.comments, &self.checkout);

        let is_first = self.unread.take().is_some();
        let wanted = if is_first { self.first_identity() } else { before.clone() };
        self.list.rebuild(&self.checkout, wanted.as_ref());
        self.open_selection();
        if self.identity() == before {
            let parts = self.list.selection().map_or(&[][..], |entry| self.list.parts(entry));
            self.diff.go_back_to(&place, parts);
        } else {
            self.focus = Focus::List;
        }
        if self.picks(self.parts()) != shown {
            self.changing.reset();
        }
    }

    /// The row of the agent from which the review was opened, if it has one.
    fn first_identity(&self) -> Option<Identity> {
        let agent = self.first_agent?;
        let author = self.checkout.authors.iter().find(|author| author.kind.agent() == Some(agent));
        Some((Some(author?.key.clone()), None))
    }

    fn identity(&self) -> Option<Identity> {
        Some(self.list.identity(&self.checkout, self.list.selection()?))
    }

    /// What the selected entry stands for.
    fn parts(&self) -> &[Part] {
        self.list.selection().map_or(&[], |entry| self.list.parts(entry))
    }

    fn author(&self) -> Option<&Author> {
        Some(&self.checkout.authors[self.list.author(self.list.selection()?)?])
    }

    fn open_selection(&mut self) {
        let is_of_author = self.list.selection().is_some_and(|entry| !entry.is_file());
        self.diff = Diff::of(self.parts(), is_of_author);
        if self.diff.hunk().is_none() {
            self.focus = Focus::List;
        }
    }
}
