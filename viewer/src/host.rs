//! What the viewer and its host say to each other. No text here needs to be safe already.

use subagents_core::event::{Ending, Status};
use subagents_core::time::Time;
use subagents_core::transcript::Entry;
use subagents_core::wire::Choices;

use crate::source::Source;

#[derive(Debug, Clone)]
pub struct Options {
    pub back_label: String,
    pub ascii: bool,
    pub color: bool,
}

impl Default for Options {
    /// Colour is on unless `NO_COLOR` is set.
    fn default() -> Self {
        Self {
            back_label: "Back to main agent".into(),
            ascii: false,
            color: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        }
    }
}

/// The agent on view.
pub struct Subject {
    pub header: Header,
    pub source: Source,
}

/// Everything about the agent that is not in its transcript.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Header {
    /// Names, from the main agent down to this agent.
    pub path: Vec<String>,
    pub status: Option<Status>,
    pub started: Option<Time>,
    pub ended: Option<Ended>,
    /// Short facts for the second line, such as `48k tokens` or the model.
    pub facts: Vec<String>,
    pub warnings: Vec<String>,
    /// Steering messages that have not reached the agent yet.
    pub steering_pending: Vec<String>,
    pub steering_delivered: Vec<String>,
    /// What the hidden parent is asking.
    pub parent_question: Option<String>,
    pub request: Option<OpenRequest>,
    /// What else `request` can be answered with.
    pub choices: Choices,
    /// Calls known from events. Any that the transcript lacks are shown after its end.
    pub running_tools: Vec<RunningTool>,
    pub steer: Offer,
    pub cancel: Offer,
    /// Whether the host answers [`Intent::ShowChanges`].
    pub changes: Offer,
}

/// What the agent did to files.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Changes {
    pub files: Vec<ChangedFile>,
    /// What may be missing from the files.
    pub note: String,
    /// Whether the host can undo edits, and redo them.
    pub undo: Offer,
    /// The paths that a redo would write. Empty if there is nothing to redo.
    pub redo_writes: Vec<String>,
    /// What to know before an undo of all the files, in sentences.
    pub cautions: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ChangedFile {
    /// The title ends in the file's name, which chooses the syntax.
    pub title: String,
    /// Such as `modified  +12 −3`.
    pub summary: String,
    pub note: String,
    /// The hunks of a unified diff.
    pub hunks: String,
    /// The paths that an undo of this file would write.
    pub undo_writes: Vec<String>,
    /// Why an undo of this file is known to fail.
    pub obstacle: Option<String>,
    /// What to know before an undo of this file, in sentences.
    pub cautions: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ended {
    pub at: Time,
    pub status: Ending,
    pub reason: Option<String>,
}

/// The agent's own open question or permission request.
#[derive(Debug, Clone, PartialEq)]
pub struct OpenRequest {
    pub key: String,
    /// Shown in full, on as many lines as it takes.
    pub text: String,
    pub answer: Offer,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RunningTool {
    pub id: String,
    pub name: String,
    pub summary: String,
    pub started: Time,
}

/// Whether the host can carry out an action.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Offer {
    /// The action is never mentioned.
    #[default]
    Hidden,
    Available,
    /// The reason is shown to a person who tries.
    Unavailable(String),
}

pub enum Update {
    Header(Box<Header>),
    /// The transcript file may have changed.
    Grown,
    /// The whole list so far, in place of the source. The reader's position is kept.
    Entries(Vec<Entry>),
    /// A better source for the same agent. What is being typed is kept.
    Source(Source),
    /// One line, such as the result of an intent. The next key clears it.
    Message(String),
    Changes(Changes),
    /// Another agent.
    Show(Box<Subject>),
    Quit,
}

/// What the person asked for. The viewer stays open until it is sent [`Update::Quit`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Intent {
    Back,
    /// `key` names the request that was on screen.
    Answer {
        key: String,
        allow: bool,
    },
    /// A yes with one of the request's choices, as in `wire::Order::choice`.
    Choose {
        key: String,
        always: bool,
        chosen: Vec<String>,
    },
    Steer(String),
    Cancel,
    /// The host is to send [`Update::Changes`], now and whenever they change.
    ShowChanges,
    /// With the paths that the person was shown.
    Undo(Vec<String>),
    Redo(Vec<String>),
}
