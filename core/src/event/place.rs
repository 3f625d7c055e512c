//! Where an agent reports from, and where it runs.

use serde::{Deserialize, Serialize};

use crate::id::AgentId;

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
