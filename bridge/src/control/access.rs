//! Whether a command comes from a person, the holder of a key, or an agent.

use std::env;
use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use subagents_core::Agent;

use crate::control::keys;
use crate::system::{System, process};
use crate::zellij::pane;

pub const KEY_VARIABLE: &str = "ZELLIJ_SUBAGENTS_KEY";
/// Set by `run` for its command, so that a process that detaches itself still finds its parent.
pub const PARENT_VARIABLE: &str = "ZELLIJ_SUBAGENTS_PARENT";

/// The environment variables that show that an agent started a command.
pub fn agent_variables() -> impl Iterator<Item = &'static str> {
    let own = subagents_harness::ALL.iter().flat_map(|adapter| adapter.variables).copied();
    ["AI_AGENT"].into_iter().chain(own).chain([PARENT_VARIABLE])
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Switch the shared view, and go back
    View,
    /// Also answer, steer, cancel, stage, undo, redo and restore
    Edit,
}

impl Access {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::View => "view",
            Self::Edit => "edit",
        }
    }
}

pub fn presented_key() -> Option<String> {
    env::var(KEY_VARIABLE).ok().filter(|key| !key.trim().is_empty())
}

/// Checks a key. Returns who is acting, for the journal.
pub fn by_key(system: System, presented: Option<&str>, needed: Access) -> Result<String> {
    let word = needed.as_str();
    let Some(presented) = presented else {
        bail!(
            "refused: this needs {word} access, and away from a terminal a command without a key has \
             report access only, as an agent does. A person can use a terminal or the sidebar, or set \
             {KEY_VARIABLE} to a key from `zellij-subagents key add --access {word}`"
        );
    };
    let keys::Key { name, access, .. } = keys::find(system, presented)?
        .with_context(|| format!("refused: {KEY_VARIABLE} is not a key, or was revoked"))?;
    ensure!(
        access >= needed,
        "refused: this needs {word} access, and the key `{name}` has view access"
    );
    Ok(format!("key {name}"))
}

/// Fails unless the caller has the access needed. Returns who is acting, for the journal. A key
/// that an agent has inherited from its shell does not count.
pub fn require(system: System, needed: Access, agents: &[Agent]) -> Result<String> {
    let key = presented_key();
    if key.is_none() && io::stdin().is_terminal() {
        require_person(agents)?;
        return Ok("a person at a terminal".to_owned());
    }
    let who = by_key(system, key.as_deref(), needed)?;
    refuse_agents(agents)?;
    Ok(who)
}

/// Fails unless the caller is a person. Managing keys needs that, as does acting without a key.
pub fn require_person(agents: &[Agent]) -> Result<()> {
    refuse_agents(agents)?;
    ensure!(
        io::stdin().is_terminal(),
        "refused: keys are managed by a person at a terminal, and stdin is not one"
    );

    let here = pane::here();
    for agent in agents.iter().filter(|agent| agent.is_live() && agent.is_local()) {
        let is_here =
            agent.pane.is_some() && agent.pane == here.pane && agent.origin.session == here.session;
        ensure!(
            !is_here,
            "refused: {} runs in this pane, and an agent has report access only. Use another pane",
            agent.name
        );
    }
    Ok(())
}

pub fn refuse_agents(agents: &[Agent]) -> Result<()> {
    let who = match agent_variables().find(|name| env::var_os(name).is_some()) {
        Some(variable) => Some(format!("{variable} shows that one")),
        None => agent_above(agents),
    };
    if let Some(who) = who {
        bail!("refused: an agent has report access only, and {who} ran this command");
    }
    Ok(())
}

/// The name of the nearest agent or harness among this process's ancestors.
fn agent_above(agents: &[Agent]) -> Option<String> {
    for info in process::ancestors() {
        if let Some(agent) = agents.iter().find(|agent| agent.process == Some(info.identity())) {
            return Some(agent.name.clone());
        }
        let mut adapters = subagents_harness::ALL.iter();
        if let Some(adapter) = adapters.find(|adapter| info.runs_any(adapter.programs)) {
            return Some(adapter.title.to_owned());
        }
    }
    None
}
