//! What the recorder is told.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use subagents_core::event::{Origin, Version};
use subagents_core::{AgentId, Time};
use subagents_harness::edits::Claim;

use crate::changes::commands::Effects;

/// The same at a call's start and at its end. Some harnesses give equal calls one id, and so one key.
pub type CallKey = u64;

#[derive(Serialize, Deserialize)]
pub enum Note {
    /// An agent has begun to work in a folder, and will soon make calls there.
    Work {
        agent: AgentId,
        main: AgentId,
        folder: PathBuf,
    },
    Start(CallStart),
    /// Whose call it is, for a call whose start was announced without that.
    Caller {
        key: CallKey,
        caller: Caller,
    },
    End(CallEnd),
    Over {
        at: Time,
        agent: AgentId,
        what: Over,
    },
    /// An undo or a redo is about to write these files. It holds until the next `Sync`.
    Undoing(Vec<Rewrite>),
    /// The recorder deletes this note once all that came before it is on record.
    Sync,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Caller {
    pub from: Origin,
    pub agent: Option<String>,
    /// The harness's id for the call.
    pub call: String,
}

#[derive(Serialize, Deserialize)]
pub struct CallStart {
    pub key: CallKey,
    pub caller: Option<Caller>,
    pub folder: PathBuf,
    pub action: Action,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Action {
    /// An edit tool, which changes no other files. `claims` is empty if the call's end brings them.
    Edit { paths: Vec<PathBuf>, claims: Vec<Claim> },
    /// `line` is empty unless it names files and content is kept.
    Command { effects: Effects, line: String },
    /// A tool that may change any file.
    Other,
    /// The whole work of an agent that does not announce each of its calls.
    Unannounced,
}

#[derive(Serialize, Deserialize)]
pub struct CallEnd {
    pub key: CallKey,
    pub at: Time,
    pub caller: Caller,
    pub is_agent_unsure: bool,
    pub has_failed: bool,
    pub folder: Option<PathBuf>,
    pub claims: Vec<Claim>,
    /// It has more files than one call may have.
    pub is_partial: bool,
}

/// Calls that will have no end of their own, as when they were denied.
#[derive(Serialize, Deserialize)]
pub enum Over {
    /// The calls with these ids.
    Calls(Vec<String>),
    /// All the agent's calls. A new turn begins.
    Turn,
    /// All the agent's calls, and its work.
    Work,
    /// The work of the main agent's children.
    Children,
    /// The work of the main agent and its children.
    Family,
}

#[derive(Serialize, Deserialize)]
pub struct Rewrite {
    pub path: PathBuf,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl Caller {
    pub fn id(&self) -> AgentId {
        self.from.id(self.agent.as_deref())
    }
}
