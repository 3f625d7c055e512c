//! An agent's tool calls and questions, and what a person did about them.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolStart {
    pub id: String,
    pub name: String,
    /// The call's main argument, in one line.
    pub summary: String,
    /// What the model said that the call is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// A hash of all the arguments, which tells a real repeat. `input` is cut and masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolEnd {
    pub id: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// The paths of the files that the call changed, one on each line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    /// Names this one request, so that an answer cannot land on another.
    pub key: String,
    pub text: String,
    /// The name and summary of the call in question. That call's end settles the question.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<(String, String)>,
    /// Other calls can start while the question is open, so a later call does not settle it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub concurrent: bool,
    /// Something of ours is waiting to carry a person's answer back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub answerable: bool,
    /// The process that waits so, unless that is an extension's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_by: Option<super::Process>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Action {
    pub verb: Verb,
    /// The sidebar, the viewer, a key's name, or the harness for a delivery.
    pub by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Action {
    /// Begins `by` where a limit of the user's cancelled an agent. The limit follows.
    pub const BY_LIMIT: &str = "the limit of ";
    /// The whole of `by` for a message that tells a model what a person did, and that nobody typed.
    pub const BY_NOTICE: &str = "an automatic notice";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Allow,
    Deny,
    Steer,
    /// The steering messages sent so far have reached the agent.
    Delivered,
    Cancel,
    /// The orders sent so far were turned down on their way. The text says why.
    Refused,
    /// The orders sent so far never reached the agent.
    Expired,
}

/// What carries a person's orders to a reporter's agents, and which orders it can carry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Connection {
    #[serde(rename = "steer")]
    pub can_steer: bool,
    #[serde(rename = "cancel")]
    pub can_cancel: bool,
    /// A cancel cannot interrupt a call, and instead denies the next call.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cancel_waits: bool,
    /// An extension carries the replies of some hooks, and takes a longer steer than a hook does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub long_steers: bool,
    /// The agent is a headless command, which can be stopped only as a whole.
    #[serde(rename = "command")]
    pub is_headless: bool,
    /// The process that takes the orders. Hooks have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<super::Process>,
}
