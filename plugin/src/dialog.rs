//! Screens that take the list's place until they are answered or dismissed.

use subagents_core::id::AgentId;

use crate::request::RequestDialog;

#[derive(Debug, Clone, PartialEq)]
pub enum Dialog {
    Help,
    Notice(&'static str),
    Menu(AgentId),
    Request(RequestDialog),
    Steer {
        id: AgentId,
        text: String,
    },
    Cancel(AgentId),
    CancelAll,
    /// The agent that this pane had before a restart.
    Resume(u32),
}

impl Dialog {
    pub fn agent(&self) -> Option<AgentId> {
        match *self {
            Self::Help | Self::Notice(_) | Self::CancelAll | Self::Resume(_) => None,
            Self::Menu(id)
            | Self::Cancel(id)
            | Self::Request(RequestDialog { id, .. })
            | Self::Steer { id, .. } => Some(id),
        }
    }
}
