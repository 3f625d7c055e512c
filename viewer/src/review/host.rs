//! What the review and its host say to each other. No text here needs to be safe already.

use std::sync::mpsc::Receiver;

use subagents_core::comment::Comment;
use subagents_core::event::EditKind;
use subagents_core::tree::State;
use subagents_core::{AgentId, Time};

/// Opens a review. The host learns that it has closed when this is dropped.
pub struct Link {
    pub opening: Opening,
    /// The host follows each with [`crate::Update::Wake`].
    pub updates: Receiver<Update>,
    pub on_intent: Box<dyn FnMut(Intent) + Send>,
}

#[derive(Default)]
pub struct Opening {
    /// Such as `api · fix-login`.
    pub title: String,
    /// The agent to select first.
    pub agent: Option<AgentId>,
    /// Why this person may only read.
    pub refusal: Option<String>,
    pub comments: Vec<Comment>,
    /// The marks of the hunks that were looked at.
    pub seen: Vec<u64>,
}

/// The uncommitted changes.
#[derive(Debug, Clone, Default)]
pub struct Checkout {
    pub title: String,
    /// In the order in which they are listed.
    pub authors: Vec<Author>,
    pub files: Vec<File>,
    pub is_in_git: bool,
    /// When the latest turn began.
    pub turn_started: Option<Time>,
    /// What an agent behind the review is asking, in a sentence.
    pub question: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Author {
    /// The same from one update to the next.
    pub key: String,
    pub kind: AuthorKind,
    pub name: String,
    /// Such as its id.
    pub facts: Vec<String>,
    pub task: Option<String>,
    pub last_words: Option<String>,
    pub warnings: Vec<String>,
    /// When its latest undo was, if that can be redone.
    pub undone_at: Option<Time>,
    /// Some of its work was thrown away.
    pub can_restore: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum AuthorKind {
    Agent(AgentId, State),
    /// With one of the agents that may have made the changes.
    Maybe(AgentId),
    #[default]
    SomeoneElse,
}

#[derive(Debug, Clone)]
pub struct File {
    /// Relative to the checkout.
    pub path: String,
    pub kind: EditKind,
    /// Differs once the file has changed.
    pub stamp: String,
    pub edits: Vec<Edit>,
    /// The committed and the present lines, and those that came and went between, in order.
    pub lines: Vec<Line>,
}

/// The least that can be staged or undone.
#[derive(Debug, Clone)]
pub struct Edit {
    pub key: String,
    /// An index into the authors.
    pub author: usize,
    pub at: Time,
    pub staged: Staged,
    pub effect: Effect,
}

/// How much of something is in git's index.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Staged {
    None,
    Some,
    All,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Lines,
    /// It created or deleted the file.
    Existence,
    /// The index lacks lines that the commit and the file both have.
    Index,
    /// In words, such as `Renamed from a.rs`.
    Other(String),
}

/// The edits are named by their indexes.
#[derive(Debug, Clone)]
pub struct Line {
    /// With its line end.
    pub text: String,
    pub added_by: Option<usize>,
    pub removed_by: Option<usize>,
    pub is_in_index: bool,
}

pub enum Update {
    /// The changed files, while their authors are being read.
    Paths(Vec<String>),
    Checkout(Box<Checkout>),
    /// The answer to [`Intent::Propose`].
    Proposal(Proposal),
    /// The result of an intent. The next key clears it.
    Message(String),
    /// These comments are on their way, and are drafts no more.
    Sent(Vec<Comment>),
    /// These comments never arrived, and are drafts again.
    Returned(Vec<Comment>),
}

/// What an act would do, for the person to confirm.
#[derive(Debug, Clone, PartialEq)]
pub struct Proposal {
    pub act: Act,
    pub question: String,
    /// What to know before agreeing, in sentences.
    pub cautions: Vec<String>,
    /// The files that it writes, or the message that it sends.
    pub details: Vec<String>,
}

/// Some edits of one file, as the person was shown them.
#[derive(Debug, Clone, PartialEq)]
pub struct Pick {
    pub path: String,
    pub stamp: String,
    pub edits: Vec<String>,
}

/// What is done only after it was confirmed.
#[derive(Debug, Clone, PartialEq)]
pub enum Act {
    Undo(Vec<Pick>),
    Redo(AgentId),
    Restore(AgentId),
    Send(Vec<Comment>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Intent {
    Stage(Vec<Pick>),
    Unstage(Vec<Pick>),
    Propose(Act),
    Confirm(Act),
    Edit {
        path: String,
        line: usize,
    },
    Commit,
    /// Keep these drafts, each in place of any with its time. One without text is deleted.
    Keep(Vec<Comment>),
    Seen(Vec<u64>),
}

impl AuthorKind {
    pub fn agent(self) -> Option<AgentId> {
        match self {
            Self::Agent(id, _) | Self::Maybe(id) => Some(id),
            Self::SomeoneElse => None,
        }
    }
}

impl File {
    /// Each line's number in the working file, or that of the next line that is there.
    pub(super) fn numbers(&self) -> impl Iterator<Item = usize> {
        self.lines.iter().scan(1, |next, line| {
            let number = *next;
            *next += usize::from(line.removed_by.is_none());
            Some(number)
        })
    }
}
