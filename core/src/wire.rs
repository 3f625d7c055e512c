//! What passes between the bridge and the sidebar. Rows carry names, lifecycle facts and
//! one-line labels, never prompts or transcripts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::event::{Lines, Plan, RateLimit, View};
use crate::id::AgentId;
use crate::is_default;
use crate::time::Time;
use crate::tree::{Asked, Missed, State, Unseen};

/// The name of the relay's pipe.
pub const PIPE: &str = "zellij-subagents";
/// What the sidebar asks of Zellij: to list panes, to focus and swap them, to run the bridge,
/// and to bind its keys.
pub const PERMISSIONS: [&str; 4] =
    ["ReadApplicationState", "ChangeApplicationState", "RunCommands", "Reconfigure"];
/// Goes up when an older sidebar would misread a newer relay.
pub const VERSION: u32 = 1;

/// One line down the pipe: what changed since the line before.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    /// Anyone can write to a pipe, so a sidebar believes only the token from its `Welcome`.
    pub token: String,
    pub seq: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub rows: Vec<Row>,
    #[serde(skip_serializing_if = "is_default")]
    pub gone: Vec<AgentId>,
    #[serde(skip_serializing_if = "is_default")]
    pub shared: Option<Shared>,
}

/// Field names are short because every plugin in the session pays for each byte of a pipe.
#[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub id: AgentId,
    #[serde(rename = "up", skip_serializing_if = "is_default")]
    pub parent: Option<AgentId>,
    /// Set only for a main agent.
    #[serde(skip_serializing_if = "is_default")]
    pub place: Option<Box<Place>>,
    #[serde(rename = "n")]
    pub name: String,
    #[serde(rename = "s", skip_serializing_if = "is_default")]
    pub state: State,
    #[serde(rename = "group", skip_serializing_if = "is_default")]
    pub is_group: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub turn_failed: bool,
    #[serde(rename = "t0")]
    pub started_at: Time,
    /// When the agent was last heard from, or ended.
    #[serde(rename = "t1")]
    pub updated_at: Time,
    /// The agent's task, or the reason for its ending.
    #[serde(rename = "a", skip_serializing_if = "is_default")]
    pub activity: Option<String>,
    /// The running call in one line, and when it started.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: Option<(String, Time)>,
    #[serde(skip_serializing_if = "is_default")]
    pub question: Option<Box<Asked>>,
    #[serde(rename = "c", skip_serializing_if = "is_default")]
    pub tools: u64,
    #[serde(rename = "d", skip_serializing_if = "is_default")]
    pub lines: Option<Lines>,
    #[serde(rename = "k", skip_serializing_if = "is_default")]
    pub tokens: Option<u64>,
    /// The tokens in the agent's context, and how many fit.
    #[serde(rename = "x", skip_serializing_if = "is_default")]
    pub context: Option<(u64, Option<u64>)>,
    /// A child's task, where `activity` does not give it.
    #[serde(skip_serializing_if = "is_default")]
    pub task: Option<String>,
    #[serde(rename = "m", skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// Already formatted for people.
    #[serde(rename = "$", skip_serializing_if = "is_default")]
    pub cost: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub plan: Option<Plan>,
    /// Where the agent works. Set for a child only if it differs from its main agent's.
    #[serde(rename = "at", skip_serializing_if = "is_default")]
    pub checkout: Option<String>,
    /// Set only for a main agent.
    #[serde(skip_serializing_if = "is_default")]
    pub turn: Option<Box<Turn>>,
    #[serde(rename = "v", skip_serializing_if = "is_default")]
    pub view: View,
    #[serde(skip_serializing_if = "is_default")]
    pub warning: Option<String>,
    /// For a row that has no room for `warning`.
    #[serde(skip_serializing_if = "is_default")]
    pub brief_warning: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<Note>,
    #[serde(rename = "st", skip_serializing_if = "is_default")]
    pub steerable: bool,
    #[serde(rename = "ca", skip_serializing_if = "is_default")]
    pub cancellable: bool,
}

impl Row {
    /// The worst of what nobody has seen of a main agent, with the number of failures.
    pub fn unseen(&self) -> Option<(Unseen, u32)> {
        let Turn { unseen, missed, .. } = self.turn.as_deref()?;
        let own_failures = u32::from(*unseen == Some(Unseen::Failed));
        let failures = missed.failed.saturating_add(own_failures);
        if failures > 0 { Some((Unseen::Failed, failures)) } else { unseen.map(|done| (done, 0)) }
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.turn.as_ref()?.outcome
    }

    pub fn is_answerable(&self) -> bool {
        self.note != Some(Note::Offline)
            && self.question.as_ref().is_some_and(|question| question.answerable)
    }
}

/// A main agent's latest turn, and what nobody has seen of it.
#[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    #[serde(skip_serializing_if = "is_default")]
    pub started_at: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub ended_at: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub unseen: Option<Unseen>,
    #[serde(skip_serializing_if = "is_default")]
    pub missed: Missed,
    /// Set from the turn's end until the next prompt, or until its files are committed.
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: Option<Outcome>,
}

/// How a turn's children ended, and what it has left to review.
#[derive(Debug, Clone, Copy, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub done: usize,
    pub failed: usize,
    pub cancelled: usize,
    /// The files that the turn changed and that are not committed. None if git could not say.
    pub files: Option<usize>,
}

/// Something that a row says in place of its age.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// The link to the agent's node is down.
    Offline,
    /// A cancel was sent, and the agent has not stopped yet.
    Cancelling,
    /// A steering message has not reached the agent yet.
    SteerPending,
    /// A steering message reached the agent at this time.
    SteerDelivered(Time),
}

#[derive(Debug, Clone, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub site: Site,
    #[serde(skip_serializing_if = "is_default")]
    pub pane: Option<u32>,
    pub harness: String,
    #[serde(rename = "stand_in", skip_serializing_if = "is_default")]
    pub is_stand_in: bool,
}

/// In the order in which the Agents list shows them.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Site {
    /// In this Zellij session.
    #[default]
    Here,
    /// In the Zellij session with this name.
    Session(String),
    /// On the node with this name.
    Node(String),
    /// In Zellij, but in a pane that cannot be told.
    Unplaced,
    /// Not in Zellij.
    Outside,
    /// In `watch`: at this rank in the list, under this heading.
    Section(usize, String),
}

/// What every sidebar of a session agrees on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shared {
    pub collapsed: BTreeSet<AgentId>,
    pub list: List,
    pub show_ended: bool,
    /// The child on view in each pane.
    pub views: BTreeMap<u32, AgentId>,
    /// The panes that show the review, each with the agent from whose row it was opened.
    #[serde(skip_serializing_if = "is_default")]
    pub reviews: BTreeMap<u32, Option<AgentId>>,
    /// The waiting agent that a person last jumped to.
    pub visited: Option<AgentId>,
    /// Set while a `Swap` waits for some sidebar to claim it, and different for each.
    #[serde(rename = "chore")]
    pub pending_swap: Option<u64>,
    /// When the relay last did something by itself, and what it did.
    #[serde(skip_serializing_if = "is_default")]
    pub notice: Option<(Time, String)>,
    /// Where each terminal's own process works. Empty outside a repository.
    #[serde(skip_serializing_if = "is_default")]
    pub checkouts: BTreeMap<u32, String>,
    /// The agents that panes had before the session was restarted.
    #[serde(skip_serializing_if = "is_default")]
    pub resumable: BTreeMap<u32, Resumable>,
    /// By harness, as last reported.
    #[serde(skip_serializing_if = "is_default")]
    pub rate_limits: BTreeMap<String, Vec<RateLimit>>,
    /// The latest `HideAll`: when it came, and whether it hides every tab's sidebar.
    #[serde(skip_serializing_if = "is_default")]
    pub hide_all: Option<(Time, bool)>,
}

impl Shared {
    pub fn shows_ended(&self) -> bool {
        self.show_ended || self.list == List::History
    }

    /// The agent after the one that was visited last, or else the first.
    pub fn next_to_visit(&self, wanted: &[AgentId]) -> Option<AgentId> {
        let last = wanted.iter().position(|id| Some(*id) == self.visited);
        last.and_then(|last| wanted.get(last + 1)).or(wanted.first()).copied()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resumable {
    pub id: AgentId,
    pub name: String,
    /// The shell command that resumes the agent.
    pub command: String,
}

/// A terminal, and its place in the session, which outlasts a restart as its id does not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terminal {
    pub pane: u32,
    /// The tab's position, and the terminal's position among that tab's terminals.
    pub position: (usize, usize),
    /// Given when the folder is new or has changed.
    #[serde(skip_serializing_if = "is_default")]
    pub cwd: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum List {
    /// This session's tabs, with all their panes.
    #[default]
    Tabs,
    /// The agents of every site.
    Agents,
    /// In `watch`: the agents on record.
    History,
}

/// The part of the user's configuration that the sidebar needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub ascii: bool,
    pub color: bool,
    pub silent_after_secs: u64,
    pub budget_secs: Option<u64>,
    /// Notifications are on, so the relay needs to know which pane is being looked at.
    pub track_focus: bool,
    /// Each command of a keybind, and its key.
    pub keys: BTreeMap<String, String>,
    /// Why the configuration file was not used.
    pub problem: Option<String>,
    /// Whether to be a rail. None leaves that to the terminal's width.
    pub compact: Option<bool>,
    /// The sidebar's share of the terminal. Zellij resizes no pane whose width is in columns.
    pub percent: Option<u16>,
    /// The share follows the terminal's width; see `fitting_percent`.
    pub auto_width: bool,
    pub utc_offset_secs: i32,
}

/// What a sidebar, a viewer or a keyed command asks of the relay. The relay checks who asks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RelayMessage {
    /// A sidebar asks for the whole state, which comes as `Reply::Welcome`.
    Hello,
    /// Fold or unfold this agent's children in every sidebar.
    Collapse { id: AgentId, collapsed: bool },
    /// Choose the list, and whether it shows ended children.
    Show { list: List, ended: bool },
    /// The session has this name now.
    Named(String),
    /// These panes have closed.
    Closed(Vec<u32>),
    /// Every terminal of the session.
    Terminals(Vec<Terminal>),
    /// Hide every tab's sidebar, or show them again.
    HideAll(bool),
    /// A sidebar reports what is on its client's screen.
    Looking {
        client: u16,
        plugin: u32,
        sight: Sight,
        /// Requests can overtake each other on their way.
        #[serde(default)]
        at: Time,
    },
    /// A hook asks whether it may keep this pane's dialog back. It may until the relay hangs up.
    Hold { pane: u32, shown_in: ShownIn },
    /// A person wants to go to the next of these agents, which comes as `Reply::GoTo`. The relay
    /// chooses, since the last press may have been in another tab's sidebar a moment ago.
    VisitNext(Vec<AgentId>),
    /// Open this agent's view. `over` is the pane to use if the agent has none in this session.
    View { id: AgentId, over: Option<u32> },
    /// Open the review from this agent's row. `over` is as for `View`.
    Review { id: AgentId, over: Option<u32> },
    /// Open the review in a pane that has no agent. `cwd` is its folder, if Zellij knows that.
    ReviewPane { pane: u32, cwd: Option<String> },
    /// Go back in this pane, or in all.
    Back(Option<u32>),
    /// A sidebar asks to do the next pending swap. If there is one, it comes as `Reply::Swap`.
    Claim,
    /// The claimed swap for this pane is over, whether or not it worked.
    Finished(u32),
    /// A viewer announces itself, and then keeps reading `Reply::Show` and `Reply::Review`. One
    /// that has outlived its relay says which `agent` or `review` it shows.
    Viewing {
        pane: u32,
        viewer: u32,
        agent: Option<AgentId>,
        #[serde(default)]
        review: Option<Reviewed>,
    },
    /// The whole of the request that this agent waits on.
    Inspect(AgentId),
    /// Send this order to this agent.
    #[serde(rename = "act")]
    Order {
        id: AgentId,
        #[serde(rename = "act")]
        order: Order,
    },
    /// Cancel every child of this session.
    CancelAll,
    /// Whether this agent's row has gone down the pipe. Anyone may ask.
    Probe(Option<AgentId>),
}

/// What a viewer in a pane can show.
#[derive(Clone, PartialEq)]
pub enum Subject {
    Child(AgentId),
    Review(Reviewed),
}

/// What a review is opened on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reviewed {
    /// The agent from whose row it was opened.
    pub agent: Option<AgentId>,
    /// A folder of the checkout: the agent's, or else the pane's.
    pub folder: Option<String>,
}

/// What is on one client's screen. The default is nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sight {
    /// The focused pane and its process, if notifications need them.
    pub pane: Option<(u32, u32)>,
    /// The main agents whose rows are on the screen, or none if the whole list fits.
    pub mains: Option<BTreeSet<AgentId>>,
    pub visible: bool,
    /// None unless the sidebar is on the screen, and so learns of every change of focus.
    pub focus: Option<Focus>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Focus {
    /// The terminal that has this client's keyboard, if one does.
    pub pane: Option<u32>,
    pub other_clients: BTreeSet<u16>,
    /// The terminal that had the keyboard last. For a viewer, the pane behind it.
    pub active: Option<u32>,
}

/// Only a plugin can swap panes. The relay gives each swap to one sidebar.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Swap {
    /// Open a viewer in this pane's place.
    Open { pane: u32, cwd: Option<String> },
    /// Put this pane back in its viewer's place.
    Restore { pane: u32, viewer: u32 },
}

/// What a person can tell an agent to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Allow or deny a request. `key` names the one request that the person saw.
    Answer {
        key: String,
        allow: bool,
        text: Option<String>,
        /// Also allow what `Choices::always` names.
        #[serde(default, skip_serializing_if = "is_default")]
        always: bool,
        /// One option for each of `Choices::questions`.
        #[serde(default, skip_serializing_if = "is_default")]
        chosen: Vec<String>,
    },
    /// Send the agent a message while it works.
    Steer { text: String },
    /// Stop the agent and its descendants.
    Cancel,
    /// Show this agent on the harness's own screen.
    Navigate,
}

impl Order {
    /// A plain yes or no.
    pub fn answer(key: String, allow: bool, text: Option<String>) -> Self {
        Self::Answer { key, allow, text, always: false, chosen: Vec::new() }
    }

    /// A yes with one of the request's `Choices`.
    pub fn choice(key: String, always: bool, chosen: Vec<String>) -> Self {
        Self::Answer { key, allow: true, text: None, always, chosen }
    }

    pub fn steering(&self) -> Option<&str> {
        if let Self::Steer { text } = self { Some(text) } else { None }
    }
}

/// The answers that a request takes besides yes and no.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// What the harness's "always allow" would allow, and for how long.
    pub always: Option<String>,
    /// If there are any, a yes must choose an option of each.
    pub questions: Vec<MultipleChoice>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MultipleChoice {
    pub question: String,
    pub options: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "a box would change a public signature")]
pub enum Reply {
    /// The message was accepted. The text, if any, is for the person.
    Done(Option<String>),
    /// The message was refused, for this reason.
    Refused(String),
    /// The answer to `Hello`: everything that a new sidebar needs.
    Welcome { version: u32, state: Update, settings: Settings },
    /// The answer to `Claim`: the swap that this sidebar must do.
    #[serde(rename = "chore")]
    Swap(Swap),
    /// The answer to `VisitNext`. The agent's row and pane are uncovered.
    GoTo(AgentId),
    /// Tells a viewer to show this agent.
    Show(AgentId),
    /// Tells a viewer to show the review.
    Review(Reviewed),
    /// The answer to `Inspect`: the whole request, and the answers that it takes.
    #[serde(rename = "request")]
    OpenRequest {
        id: AgentId,
        key: String,
        text: String,
        #[serde(default)]
        choices: Choices,
    },
}

/// The width of the rail, which is the least that Zellij resizes a pane to.
pub const RAIL_COLUMNS: usize = 5;
/// In a narrower terminal, `compact = "auto"` chooses the rail.
pub const WIDE_TERMINAL: usize = 80;

/// Where a person sees a request while it is held.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShownIn {
    Sidebar,
    Watch,
}

pub const NOBODY_WAITS: &str = "Nobody is waiting for you.";

/// The share of a terminal that `width = "auto"` takes: the least that leaves room for names.
/// Zellij resizes by 5% at a time, so each of these can reach the others, and a rail of 6%.
pub fn fitting_percent(terminal_columns: usize) -> u16 {
    let least = (terminal_columns / 5).clamp(30, 40);
    let fits = |percent: &u16| columns_of(*percent, terminal_columns) >= least;
    [11, 16, 21, 26, 31, 36].into_iter().find(fits).unwrap_or(41)
}

/// A share of the terminal in columns, rounded as Zellij rounds it.
pub fn columns_of(percent: u16, terminal_columns: usize) -> usize {
    (terminal_columns * usize::from(percent) + 50) / 100
}

/// The exit status of `tell` when no relay is listening.
pub const NO_RELAY: u8 = 3;
