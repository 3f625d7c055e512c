//! What a person has to say about one line of a review.

use serde::{Deserialize, Serialize};

use crate::{AgentId, Time};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comment {
    /// When it was begun, which also tells it from every other comment.
    pub at: Time,
    /// Relative to the checkout.
    pub path: String,
    /// Counted from 1 in the working file. For a removed line, the line that now follows it.
    pub line: usize,
    #[serde(rename = "removed")]
    pub is_removed: bool,
    /// The line's text. None if it may not be kept.
    pub quote: Option<String>,
    /// The agent whose change it is about.
    pub agent: Option<AgentId>,
    pub text: String,
}
