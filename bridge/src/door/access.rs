//! Who is asking: the sidebar, a viewer, the holder of a key, or an agent.

use std::env;
use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use subagents_core::event::Process;
use subagents_core::tree::Agent;

use super::keys;
use crate::process::{self, Info};
use crate::{adapters, observe, origin};

pub const KEY_VARIABLE: &str = "ZELLIJ_SUBAGENTS_KEY";
/// Set by harnesses, or by `run`, for the commands that an agent starts.
pub const AGENT_VARIABLES: &[&str] = &[
    "AI_AGENT",
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "OPENCODE",
    "ZELLIJ_SUBAGENTS_PARENT",
];

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Switch the shared view, and go back
    View,
    /// Also answer, steer and cancel
    Edit,
}

impl Access {
    pub fn word(self) -> &'static str {
        match self {
            Self::View => "view",
            Self::Edit => "edit",
        }
    }
}

/// Only a plugin's commands are the server's own children within its own process session.
/// Every pane starts a new session, and no process can go back to the server's.
pub fn is_sidebar(pid: u32, server: Process) -> bool {
    let session = process::session_of;
    is_child(pid, server) && session(pid).is_some() && session(pid) == session(server.pid)
}

/// A viewer is a pane's own command.
pub fn is_viewer(pid: u32, server: Process) -> bool {
    is_child(pid, server)
        && process::arguments(pid).get(1).is_some_and(|command| command == "viewer")
}

fn is_child(pid: u32, server: Process) -> bool {
    Info::of(pid).is_some_and(|info| info.parent == server.pid)
}

pub fn presented_key() -> Option<String> {
    env::var(KEY_VARIABLE).ok().filter(|key| !key.trim().is_empty())
}

/// Returns who it is, for the record.
pub fn by_key(presented: Option<&str>, needed: Access) -> Result<String> {
    let word = needed.word();
    let Some(presented) = presented else {
        bail!(
            "refused: this needs {word} access, and without a key a command has report access only, as an \
             agent does. A person can use the sidebar, or set {KEY_VARIABLE} to a key from \
             `zellij-subagents key add --access {word}`"
        );
    };
    let key = keys::find(presented)?
        .with_context(|| format!("refused: {KEY_VARIABLE} is not a key, or was revoked"))?;
    ensure!(
        key.access >= needed,
        "refused: this needs {word} access, and the key `{}` has view access",
        key.name
    );
    Ok(format!("key {}", key.name))
}

/// For a keyed command. A key that an agent has inherited from its shell does not count.
pub fn require(needed: Access, agents: &[Agent]) -> Result<String> {
    let who = by_key(presented_key().as_deref(), needed)?;
    refuse_agents(agents)?;
    Ok(who)
}

/// For making keys.
pub fn require_person(agents: &[Agent]) -> Result<()> {
    refuse_agents(agents)?;
    ensure!(
        io::stdin().is_terminal(),
        "refused: keys are managed by a person at a terminal, and stdin is not one"
    );
    let here = origin::here();
    let is_here = |agent: &&Agent| {
        observe::is_ours(agent) && (&agent.origin.session, agent.pane) == (&here.session, here.pane)
    };
    match agents.iter().filter(|agent| agent.is_live() && agent.pane.is_some()).find(is_here) {
        Some(agent) => bail!(
            "refused: {} runs in this pane, and an agent cannot manage keys. Use another pane",
            agent.name
        ),
        None => Ok(()),
    }
}

pub fn refuse_agents(agents: &[Agent]) -> Result<()> {
    let by_process = || {
        process::ancestors().find_map(|info| {
            let reported = agents.iter().find(|agent| agent.process == Some(info.identity()));
            let known = || adapters::ALL.iter().find(|adapter| origin::is_harness(&info, adapter));
            reported.map(|agent| agent.name.clone()).or_else(|| Some(known()?.title.to_owned()))
        })
    };
    if let Some(variable) = AGENT_VARIABLES.iter().find(|name| env::var_os(name).is_some()) {
        bail!(
            "refused: an agent has report access only, and {variable} shows that one ran this command"
        );
    }
    match by_process() {
        Some(agent) => {
            bail!("refused: an agent has report access only, and {agent} ran this command")
        }
        None => Ok(()),
    }
}
