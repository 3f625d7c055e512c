//! What the viewer and its host say to each other. No text here needs to be safe already.

use std::io;
use std::process::{Command, ExitStatus};

use subagents_core::event::{Ending, Status};
use subagents_core::time::Time;
use subagents_core::transcript::Entry;
use subagents_core::wire::{Choices, Order};

use crate::review::Link;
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
    pub review: Offer,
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
    /// The open request is about this call, so it may never run.
    pub awaits_answer: bool,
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

pub enum Page {
    Agent(Box<Subject>),
    Review(Link),
}

pub enum Update {
    /// In place of all that is shown.
    Show(Page),
    Agent(News),
    /// Opens the review in front of the agent on view.
    Review(Link),
    /// Goes back to the agent behind the review, if there is one.
    CloseReview,
    /// Beside the sidebar: gives the page the keyboard.
    Focus,
    /// Beside the sidebar: shows no page.
    Clear,
    /// The review's link, or the sidebar's host, has something new.
    Wake,
    Run(Program),
    Quit,
}

/// A program of the person's, such as their editor, which has the terminal until it ends.
pub struct Program {
    pub command: Command,
    pub on_end: Box<dyn FnOnce(io::Result<ExitStatus>) + Send>,
}

/// What is new about the agent on view.
pub enum News {
    Header(Box<Header>),
    /// The transcript file may have changed.
    Grown,
    /// The whole list so far, in place of the source. The reader's position is kept.
    Entries(Vec<Entry>),
    /// A better source for the same agent. What is being typed is kept.
    Source(Source),
    /// One line, such as the result of an intent. The next key clears it.
    Message(String),
}

/// What the person asked for. The viewer stays open until it is sent [`Update::Quit`].
#[derive(Debug, Clone, PartialEq)]
pub enum Intent {
    Back,
    /// It names the request that was on screen.
    Answer(Order),
    Steer(String),
    Cancel,
    /// The host is to send [`Update::Review`].
    Review,
}
