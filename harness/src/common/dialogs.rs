//! A harness's own dialog, where no hook or file tells that a person has approved its request.

use std::collections::BTreeMap;

use subagents_core::tree::Asked;
use subagents_core::{Agent, Time};

/// Looks at the dialog for an agent's question. It is called again and again while that waits.
pub type LookAtDialog = fn(&Asker) -> Dialog;

pub struct Asker<'a> {
    pub agent: &'a Agent,
    pub question: &'a Asked,
    /// All the agents of its pane.
    pub pane: &'a [Agent],
    /// The processes that its harness has started.
    pub commands: &'a [Command],
}

pub struct Command {
    /// To within a second.
    pub started_at: Time,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialog {
    Unknown,
    Open,
    /// It has closed, or has yet to open.
    NotOpen,
    /// The call that it asked about has begun.
    Approved,
}
