//! What an agent said and did, in a form that no longer depends on its harness.

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// Turns one line of a harness's transcript into entries. It keeps no state, so a reader can
/// start anywhere in a large file. A line that it does not know gives nothing.
pub type LineParser = fn(&[u8]) -> Vec<Entry>;

/// The text in an entry is the agent's own and is not yet safe to print.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Body {
    Prompt {
        text: String,
    },
    /// Markdown.
    Reply {
        text: String,
    },
    Thinking {
        text: String,
    },
    ToolCall {
        id: String,
        name: String,
        summary: String,
        input: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        edits: Vec<Edit>,
    },
    ToolResult {
        id: String,
        text: String,
        failed: bool,
    },
    /// Something that the harness or a person did, such as an interrupt or an API error.
    Notice {
        text: String,
    },
}

impl Body {
    /// Every text that a reader can come to see.
    pub fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Prompt { text }
            | Self::Reply { text }
            | Self::Thinking { text }
            | Self::ToolResult { text, .. }
            | Self::Notice { text } => vec![text],
            Self::ToolCall { name, summary, input, edits, .. } => {
                let edited = edits.iter_mut().flat_map(|edit| [&mut edit.before, &mut edit.after]);
                [name, summary, input].into_iter().chain(edited).collect()
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    pub before: String,
    pub after: String,
}
