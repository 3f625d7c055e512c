//! Screens that take the list's place until they are answered or dismissed.

use subagents_core::id::AgentId;

#[derive(Debug, Clone, PartialEq)]
pub enum Dialog {
    Help,
    Notice(&'static str),
    Menu(AgentId),
    /// `key` binds the answer to this one request.
    Request {
        id: AgentId,
        key: String,
        text: String,
    },
    Steer {
        id: AgentId,
        text: String,
    },
    Cancel(AgentId),
}

impl Dialog {
    pub fn agent(&self) -> Option<AgentId> {
        match *self {
            Self::Help | Self::Notice(_) => None,
            Self::Menu(id)
            | Self::Cancel(id)
            | Self::Request { id, .. }
            | Self::Steer { id, .. } => Some(id),
        }
    }
}
