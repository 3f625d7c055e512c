//! A harness's own dialog, where no hook or file tells that a person has approved its request.

use std::collections::BTreeMap;
use std::time::Duration;

use subagents_core::tree::Asked;
use subagents_core::{Agent, Time};

/// A process's start is known only this well.
const CLOCK_ERROR: Duration = Duration::from_secs(2);

/// Looks at the dialog for an agent's question. It is called again and again while that waits.
pub type LookAtDialog = fn(&Asker) -> Dialog;

pub struct Asker<'a> {
    pub agent: &'a Agent,
    pub question: &'a Asked,
    /// All the agents of its pane.
    pub pane: &'a [Agent],
    /// Lists the processes that its harness has started, which takes a look at every process.
    pub commands: &'a dyn Fn() -> Vec<Command>,
}

impl Asker<'_> {
    /// Whether each of the equal calls that were made at these times has a process. Nothing says
    /// which process is whose, so until then any of them may be the one in the dialog.
    pub fn have_all_begun(&self, calls: &[Time], is_theirs: impl Fn(&Command) -> bool) -> bool {
        let Some(first) = calls.iter().min() else { return false };
        let commands = (self.commands)();
        let later = commands.iter().filter(|command| command.started_at + CLOCK_ERROR >= *first);
        later.filter(|command| is_theirs(command)).count() >= calls.len()
    }
}

pub struct Command {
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
    /// It has surely closed, as when the call that it asked about has begun.
    Answered,
}
