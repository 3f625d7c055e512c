//! What an agent is, as opposed to what it does.

use serde::{Deserialize, Serialize};

use super::Process;
use crate::id::AgentId;

/// A description of an agent. For each field the latest value wins, and an absent value
/// changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The agent's task or what it is doing, in one line. An empty text clears the activity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<String>,
    /// What the agent was asked to do, where `activity` does not say that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// The harness's id for the conversation of a command under `run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The title of a main agent's session. An empty text clears the title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    /// The id of the parent's message or tool call that started the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spawned_by: Option<String>,
    /// The agent goes on after its parent's turn has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub background: Option<bool>,
    /// The agent only gathers other children, as a workflow or a phase does. A group that never
    /// starts lasts as long as its children do.
    #[serde(rename = "group", skip_serializing_if = "Option::is_none")]
    pub is_group: Option<bool>,
    /// A main agent whose process can hold several conversations at once, and says when each ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrent: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The size of that model's context, for a harness that reports it apart from the usage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_limit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The path of the harness's transcript of the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "record")]
    pub transcript: Option<String>,
    /// The files in which that transcript began, oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "earlier_records")]
    pub earlier_transcripts: Option<Vec<String>>,
    /// How many bytes at the transcript's start are a copy of its parent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "record_start")]
    pub transcript_start: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<View>,
    /// The process whose death ends the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<Process>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parent {
    Main,
    /// Another child of the same reporter, by the harness's id.
    Child(String),
    /// Any agent in the same pane, by our id. A parent in another pane is not honoured.
    Agent(AgentId),
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum View {
    #[default]
    None,
    Viewer,
    Native,
}
