//! One line of the journal: a fact about one agent. A fact is never a command.

use serde::{Deserialize, Serialize};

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

/// Who is reporting. It is part of every id, so a report cannot touch another pane's rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// Set by the host as it pulls from a node, never by the node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The session's name as the reporter's environment has it; it may since have been renamed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pane: Option<u32>,
    pub harness: String,
    /// The harness's id for the main agent's conversation, or the name of a snapshot source.
    pub root: String,
    /// The reporter speaks of children alone. They stand under whichever agent runs the pane.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub proxy: bool,
}

impl Origin {
    /// Our id for one of this reporter's children, or for its main agent.
    pub fn id(&self, agent: Option<&str>) -> AgentId {
        fn part(text: Option<&str>) -> &[u8] {
            text.map_or(&[0xfe], str::as_bytes)
        }
        AgentId::derive(&[
            part(self.node.as_deref()),
            part(self.session.as_deref()),
            &self.pane.map_or(u64::MAX, u64::from).to_le_bytes(),
            self.harness.as_bytes(),
            self.root.as_bytes(),
            &[u8::from(self.proxy)],
            part(agent),
        ])
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// The agent began, or was resumed after an ending.
    Start(About),
    /// Something was learned about it. This alone makes no row and is no sign of life.
    Describe(About),
    /// It also settles every earlier tool call and question, unless the status is `waiting`.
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
    Question(Question),
    /// The question with this key needs nobody any more. An empty key settles every earlier
    /// question and tool call.
    Settled {
        key: String,
    },
    Usage(Usage),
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
    /// From a main agent: the child that its own screen shows, if any. This reports a view and
    /// cannot move one.
    Showing {
        child: Option<String>,
    },
    /// Where the main agent really runs, as its process ancestry shows.
    Located(Location),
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
    Seat(Option<Seat>),
}

/// The pane, on the host, of a `node shell`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seat {
    pub session: String,
    pub pane: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<Process>,
}

impl Seat {
    /// How the name of a `node shell` begins. The rest is random.
    pub const PREFIX: &str = "node-shell-";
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
    /// It went away without saying how.
    Lost,
}

/// What an agent is. For each field the latest value wins; an absent one changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its task or what it is doing, in one line. Empty clears it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    /// The id of the parent's message or tool call that started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spawned_by: Option<String>,
    /// It goes on after its parent's turn has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub background: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The size of that model's context, for a harness that tells it apart from its usage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_limit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The path of the harness's transcript of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<View>,
    /// The process whose death is the end of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<Process>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parent {
    Main,
    /// Another child of the same reporter, by the harness's id.
    Child(String),
    /// Any agent in the same pane, by our id. One in another pane is not honoured.
    Agent(AgentId),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    #[default]
    None,
    Viewer,
    Native,
}

/// A process, told apart from any later one with the same pid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// Its start time, in the platform's own unit.
    pub born: u64,
    /// The machine and pid namespace in which the pid means something.
    pub realm: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    /// The Zellij server that it descends from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Process>,
    /// The pids between it and the server, nearest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ancestors: Vec<u32>,
    /// It runs in a daemon that serves many panes, so the pane in its environment is not its own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolStart {
    pub id: String,
    pub name: String,
    /// Its main argument, in one line.
    pub summary: String,
    /// What the model said that the call is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolEnd {
    pub id: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// The path of the file that it changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    /// Names this one request, so that an answer cannot land on another.
    pub key: String,
    pub text: String,
    /// The name and summary of the call that it is about. That call's end settles it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<(String, String)>,
    /// Other calls can start while it is open, so a later call does not settle it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub concurrent: bool,
    /// Something of ours is waiting to carry a person's answer back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub answerable: bool,
}

/// An agent's own totals so far, without its children's.
#[derive(Debug, Clone, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    /// The tokens in its latest request and reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_limit: Option<u64>,
    /// The harness's own figure, never our estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// How far its transcript has been counted, in the adapter's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bookmark: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
}

impl Tokens {
    pub fn total(self) -> u64 {
        let kinds = [self.input, self.output, self.cache_read, self.cache_write];
        kinds.into_iter().flatten().fold(0, u64::saturating_add)
    }
}

impl std::ops::Add for Tokens {
    type Output = Self;

    /// A kind that neither side knows stays unknown.
    fn add(self, other: Self) -> Self {
        let sum = |a: Option<u64>, b| a.into_iter().chain(b).reduce(u64::saturating_add);
        Self {
            input: sum(self.input, other.input),
            output: sum(self.output, other.output),
            cache_read: sum(self.cache_read, other.cache_read),
            cache_write: sum(self.cache_write, other.cache_write),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Action {
    pub verb: Verb,
    /// The sidebar, the viewer, a key's name, or the harness for a delivery.
    pub by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Allow,
    Deny,
    Steer,
    /// The steering messages sent so far have reached the agent.
    Delivered,
    Cancel,
}
