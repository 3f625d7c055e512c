//! Where an agent reports from, and where it runs.

use serde::{Deserialize, Serialize};

use crate::id::AgentId;
use crate::text;

/// Who is reporting. The origin is part of every id, so a report cannot touch another pane's rows.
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
    /// The reporter tells only of children. They are shown under whichever agent runs the pane.
    #[serde(rename = "proxy", skip_serializing_if = "std::ops::Not::not")]
    pub reports_children_only: bool,
    /// Replaces the session and the pane in the agents' ids, so that the ids outlast a move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub home: Option<Home>,
}

/// Where a conversation first reported from.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Home {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pane: Option<u32>,
    /// The conversation was reopened here while the agent that began here was live in another pane.
    #[serde(rename = "copy", skip_serializing_if = "std::ops::Not::not")]
    pub is_copy: bool,
}

impl Origin {
    /// Begins the conversation's id in a report that `doctor` makes.
    pub const TEST_PREFIX: &str = "zellij-subagents-test:";

    /// Whether this is a report that `doctor` makes. No list of agents keeps such a report.
    pub fn is_test(&self) -> bool {
        self.reports_children_only && self.root.starts_with(Self::TEST_PREFIX)
    }

    /// Our id for one of this reporter's children, or for its main agent.
    pub fn id(&self, agent: Option<&str>) -> AgentId {
        fn part(text: Option<&str>) -> &[u8] {
            text.map_or(&[0xfe], str::as_bytes)
        }
        let (session, pane, copy) = match &self.home {
            Some(home) => (&home.session, home.pane, home.is_copy),
            None => (&self.session, self.pane, false),
        };
        AgentId::derive(&[
            part(self.node.as_deref()),
            part(session.as_deref()),
            &pane.map_or(u64::MAX, u64::from).to_le_bytes(),
            self.harness.as_bytes(),
            self.root.as_bytes(),
            &[u8::from(self.reports_children_only) | u8::from(copy) << 1],
            part(agent),
        ])
    }

    /// The same agents, reporting from another session or pane.
    pub fn moved_to(&self, session: Option<String>, pane: Option<u32>) -> Self {
        let home = self.home.clone().unwrap_or_else(|| Home {
            session: self.session.clone(),
            pane: self.pane,
            is_copy: false,
        });
        let is_back_home = !home.is_copy && home.session == session && home.pane == pane;
        let home = if is_back_home { None } else { Some(home) };
        Self { session, pane, home, ..self.clone() }
    }
}

/// A process, told apart from any later process with the same pid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// When the process started, in the platform's own unit.
    pub born: u64,
    /// The machine and pid namespace in which the pid means something.
    pub realm: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    /// The Zellij server that the agent descends from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Process>,
    /// The pids between the agent and the server, nearest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ancestors: Vec<u32>,
    /// The agent runs in a daemon for many panes, so the pane in its environment is not its own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// For an agent in such a daemon, the terminal program in the origin's pane that has it open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<Process>,
}

/// The pane, on the host, of a `node shell`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ShellPane {
    pub session: String,
    pub pane: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<Process>,
}

impl ShellPane {
    /// How the name of a `node shell` begins. The rest is random.
    pub const PREFIX: &str = "node-shell-";
}

/// A working tree of a git repository.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkout {
    /// The repository's folder, which is the same for all its worktrees.
    pub folder: String,
    /// None where `HEAD` names no branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The name of a linked worktree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    /// The file that changes when the branch does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
}

impl Checkout {
    /// The repository's name, safe to print.
    pub fn repo(&self) -> String {
        let name = self.folder.rsplit('/').next().unwrap_or_default();
        text::label(name.strip_suffix(".git").unwrap_or(name))
    }

    /// `api · fix-login`, followed by a linked worktree's name unless the branch says it.
    pub fn line(&self, separator: &str) -> String {
        let branch = match &self.branch {
            Some(name) => format!("{separator}{name}"),
            // Without `head`, nobody has looked at which branch it is.
            None if self.head.is_some() => format!("{separator}detached HEAD"),
            None => String::new(),
        };
        let worktree = match &self.worktree {
            Some(name) if branch.ends_with(name) => " (worktree)".to_owned(),
            Some(name) => format!(" (worktree {name})"),
            None => String::new(),
        };
        text::label(&format!("{}{branch}{worktree}", self.repo()))
    }
}
