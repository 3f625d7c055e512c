//! One line of the journal: a fact about one agent. A fact is never a command.

mod about;
mod edit;
mod place;
mod progress;
mod request;
mod usage;
mod work;

use serde::{Deserialize, Serialize};

pub use self::about::{About, Parent, View};
pub use self::edit::{
    Discarded, Discarder, EditKind, Edited, FileEdit, Lines, Missing, Undone, Untouched, Unwatched,
    Version,
};
pub use self::place::{Checkout, Home, Location, Origin, Process, ShellPane};
pub use self::progress::{Plan, RateLimit};
pub use self::request::{Charge, CostTotal, ModelRequest};
pub use self::usage::{Tokens, Usage};
pub use self::work::{Action, Connection, Question, ToolEnd, ToolStart, Verb};
use crate::id::AgentId;
use crate::time::Time;

/// The version of the journal's format.
pub const VERSION: u8 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub v: u8,
    pub at: Time,
    pub from: Origin,
    /// The harness's id for the child that this is about, or none for the main agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    pub fact: Fact,
}

impl Event {
    pub fn new(at: Time, from: Origin, agent: Option<String>, fact: Fact) -> Self {
        Self { v: VERSION, at, from, agent, fact }
    }

    pub fn id(&self) -> AgentId {
        self.from.id(self.agent.as_deref())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// The agent began, or was resumed after an ending.
    Start(About),
    /// Something was learned about the agent. This alone makes no row and is no sign of life.
    Describe(About),
    /// A status also settles every earlier tool call and question, unless the status is `waiting`.
    Status(Status),
    /// A sign of life and nothing more.
    Alive,
    Prompt {
        text: String,
    },
    Reply {
        text: String,
    },
    ToolStart(ToolStart),
    ToolEnd(ToolEnd),
    /// The calls with these ids are over, whether they ended or were denied. So are the questions
    /// with these keys.
    ToolsOver {
        ids: Vec<String>,
        keys: Vec<String>,
    },
    Edited(Box<Edited>),
    Undone(Box<Undone>),
    Discarded(Box<Discarded>),
    Question(Question),
    /// The question with this key needs nobody any more. An empty key settles every earlier
    /// question and tool call.
    Settled {
        key: String,
    },
    Usage(Usage),
    /// A part of the agent's `Usage`, at the time when that part was spent.
    #[serde(rename = "request")]
    ModelRequest(Box<ModelRequest>),
    #[serde(rename = "statement")]
    CostTotal(CostTotal),
    /// A plan with no steps clears the agent's plan.
    Plan(Plan),
    /// The rate limits of the account that the agent runs on.
    RateLimits(Vec<RateLimit>),
    /// The git checkout that the agent's folder is in, if any.
    Checkout(Option<Checkout>),
    /// From a main agent: a person has looked at its pane.
    Seen,
    End {
        status: Ending,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// From a main agent: only these children, and their descendants, are still at work.
    Roster {
        alive: Vec<String>,
    },
    /// A person interrupted the main agent's turn. Only background children outlive that.
    Interrupted,
    /// A main agent's turn ended in an error. The agent is idle, and shows that until it works.
    TurnFailed {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// A main agent's conversation ended to make way for a new one. Its background children go on.
    Cleared,
    /// As `Cleared`, for a conversation that goes on as a new one in the background.
    Backgrounded,
    /// As `Cleared`, for a conversation that a person left for a branch of it, or for an older one.
    Left,
    /// From a main agent that was cleared: its remaining children now work for the agent `by`.
    Succeeded {
        by: AgentId,
    },
    /// The main agent and its children are in the origin's pane from now on.
    Moved,
    /// From a main agent: the child that its own screen shows, if any. This reports a view and
    /// cannot change the view.
    Showing {
        child: Option<String>,
    },
    /// Where the main agent really runs, as its process ancestry shows.
    Located(Location),
    /// From a main agent: how orders reach it and its children from now on.
    Connected(Connection),
    /// The record of something that a person did. Reading it does nothing.
    Action(Action),
    /// The origin's session is served by this process and now has the origin's name.
    Session {
        server: Process,
    },
    SessionEnd {
        server: Process,
    },
    /// The origin's pane closed.
    PaneClosed {
        server: Process,
    },
    /// This machine's clock is now behind what it was at an earlier event.
    ClockSetBack,
    /// Whether the link to the origin's node is up.
    Link {
        online: bool,
    },
    /// From the host: its `node shell` began or ended. The origin's session is the name that the
    /// shell was given on the node.
    #[serde(rename = "seat")]
    NodeShell(Option<ShellPane>),
}

impl Fact {
    /// What the fact says was done to files.
    pub fn files(&self) -> &[FileEdit] {
        match self {
            Self::Edited(edited) => &edited.files,
            Self::Undone(undone) => &undone.files,
            _ => &[],
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Waiting,
    Idle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Cancelled,
    Failed,
    Done,
    /// The agent went away without saying how it ended.
    Lost,
}
