//! What passes between the bridge and the sidebar. Rows carry names, lifecycle facts and
//! one-line labels, never prompts or transcripts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::{Order as Act, Swap as Chore};
use crate::event::View;
use crate::id::AgentId;
use crate::is_default;
use crate::time::Time;
use crate::tree::{Asked, State};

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
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub id: AgentId,
    #[serde(rename = "up", skip_serializing_if = "is_default")]
    pub parent: Option<AgentId>,
    /// Only a main agent has one.
    #[serde(skip_serializing_if = "is_default")]
    pub place: Option<Box<Place>>,
    #[serde(rename = "n")]
    pub name: String,
    #[serde(rename = "s", skip_serializing_if = "is_default")]
    pub state: State,
    #[serde(skip_serializing_if = "is_default")]
    pub group: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub turn_failed: bool,
    #[serde(rename = "t0")]
    pub started_at: Time,
    /// When it was last heard from, or ended.
    #[serde(rename = "t1")]
    pub updated_at: Time,
    /// Its task, or the reason for its ending.
    #[serde(rename = "a", skip_serializing_if = "is_default")]
    pub activity: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub tool: Option<(String, Time)>,
    #[serde(skip_serializing_if = "is_default")]
    pub question: Option<Box<Asked>>,
    #[serde(rename = "c", skip_serializing_if = "is_default")]
    pub tools: u64,
    #[serde(rename = "k", skip_serializing_if = "is_default")]
    pub tokens: Option<u64>,
    #[serde(rename = "x", skip_serializing_if = "is_default")]
    pub context: Option<(u64, Option<u64>)>,
    #[serde(rename = "v", skip_serializing_if = "is_default")]
    pub view: View,
    #[serde(skip_serializing_if = "is_default")]
    pub warning: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<Note>,
    #[serde(rename = "st", skip_serializing_if = "is_default")]
    pub steerable: bool,
    #[serde(rename = "ca", skip_serializing_if = "is_default")]
    pub cancellable: bool,
}

/// Something that a row says in place of its age.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    Offline,
    Cancelling,
    SteerPending,
    SteerDelivered(Time),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub site: Site,
    #[serde(skip_serializing_if = "is_default")]
    pub pane: Option<u32>,
    pub harness: String,
    #[serde(skip_serializing_if = "is_default")]
    pub stand_in: bool,
}

/// In the order in which the Agents list shows them.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Site {
    #[default]
    Here,
    Session(String),
    Node(String),
    /// In Zellij, but in a pane that cannot be told.
    Unplaced,
    Outside,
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
    /// The waiting agent that a person last jumped to.
    pub visited: Option<AgentId>,
    /// Set while a `Swap` waits for some sidebar to claim it, and different for each.
    pub chore: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum List {
    #[default]
    Tabs,
    Agents,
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
}

/// What a sidebar, a viewer or a keyed command asks of the relay. The relay checks who asks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Hello,
    Collapse {
        id: AgentId,
        collapsed: bool,
    },
    Show {
        list: List,
        ended: bool,
    },
    /// The session has this name now.
    Named(String),
    Closed(Vec<u32>),
    Looking {
        client: u16,
        plugin: u32,
        sight: Sight,
    },
    /// A person jumped to this waiting agent: uncover its row and its pane.
    Visit(AgentId),
    /// `over` is the pane to use for an agent that has none in this session.
    View {
        id: AgentId,
        over: Option<u32>,
    },
    /// Go back in this pane, or in all.
    Back(Option<u32>),
    Claim,
    /// The claimed swap for this pane is over, whether or not it worked.
    Finished(u32),
    /// A viewer announces itself, and then keeps reading `Reply::Show`.
    Viewing {
        pane: u32,
        viewer: u32,
        agent: Option<AgentId>,
    },
    /// The whole of the request that this agent waits on.
    Inspect(AgentId),
    Act {
        id: AgentId,
        act: Order,
    },
    /// Whether this agent's row has gone down the pipe. Anyone may ask.
    Probe(Option<AgentId>),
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
}

/// Only a plugin can swap panes. The relay gives each swap to one sidebar.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Swap {
    Open { pane: u32, cwd: Option<String> },
    Restore { pane: u32, viewer: u32 },
}

/// What a person can tell an agent to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// `key` names the one request that the person saw.
    Answer {
        key: String,
        allow: bool,
        text: Option<String>,
    },
    Steer {
        text: String,
    },
    Cancel,
    /// Show this agent on the harness's own screen.
    Navigate,
}

impl Order {
    pub fn steering(&self) -> Option<&str> {
        if let Self::Steer { text } = self { Some(text) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Done(Option<String>),
    Refused(String),
    Welcome { version: u32, state: Update, settings: Settings },
    Chore(Swap),
    Show(AgentId),
    Request { id: AgentId, key: String, text: String },
}

/// The exit status of `tell` when no relay is listening.
pub const NO_RELAY: u8 = 3;
