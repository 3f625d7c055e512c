//! What a tool call says that it does to files. The bridge records what happens on disk, and takes
//! this as evidence of who did it.

mod command;
pub mod patches;
pub(crate) mod preview;
mod replace;
mod resolve;
mod stated;

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use subagents_core::event::EditKind;

pub use self::command::ShellCommand;
pub use self::resolve::File;
pub use self::stated::{Hunk, StatedDiff};
use crate::HookReport;
use crate::values::str_of;

/// Reads the input of a call to the named tool. Most tools give nothing.
pub type Claims = fn(tool: &str, input: &Value) -> Vec<Claim>;

/// The start or the end of a tool call. An end with nothing to add to its `Fact::ToolEnd` needs none.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FileCall {
    pub agent: Option<String>,
    pub id: String,
    /// What relative paths start from. Either the call's start or its end may give it.
    pub cwd: Option<String>,
    pub stage: Stage,
    pub claims: Vec<Claim>,
    /// The paths that changed while the call ran, whoever changed them.
    #[serde(rename = "maybe", default)]
    pub unattributed: BTreeMap<String, EditKind>,
    /// The call may have changed other files too.
    pub partial: bool,
    /// The tool's name, at the call's start.
    #[serde(skip)]
    pub tool: String,
    #[serde(skip)]
    pub command: Option<ShellCommand>,
    /// The harness does not say whose call it is, and `agent` is one of several that fit.
    #[serde(skip)]
    pub is_agent_unsure: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Before,
    Succeeded,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub path: String,
    pub moved_to: Option<String>,
    pub change: Change,
    pub original: Original,
    /// Only a past call has this.
    #[serde(skip)]
    pub stated: Option<StatedDiff>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Write(String),
    Replace(Vec<Replacement>),
    Delete,
    /// The call names the file, and not what it does to the text.
    Unstated,
}

/// What the harness says that the file held. The harness may have changed the line endings.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Original {
    #[default]
    Untold,
    Absent,
    Text(String),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    pub everywhere: bool,
}

impl Stage {
    pub fn after(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Succeeded }
    }
}

impl FileCall {
    pub fn start(
        agent: Option<&str>,
        id: &str,
        tool: &str,
        input: &Value,
        claims: Vec<Claim>,
    ) -> Self {
        Self {
            agent: agent.map(str::to_owned),
            id: id.to_owned(),
            claims,
            tool: tool.to_owned(),
            command: ShellCommand::of(tool, input),
            ..Self::default()
        }
    }

    /// A call's start or its end, for a harness whose hooks have the same fields for both.
    pub fn at_stage(
        stage: Stage,
        agent: Option<&str>,
        id: &str,
        tool: &str,
        input: &Value,
        claims: Claims,
    ) -> Option<Self> {
        let claims = claims(tool, input);
        match stage {
            Stage::Before => Some(Self::start(agent, id, tool, input, claims)),
            _ => Self::new(agent, id, stage, claims),
        }
    }

    /// The end of a call. None if it has no claims.
    pub fn new(agent: Option<&str>, id: &str, stage: Stage, claims: Vec<Claim>) -> Option<Self> {
        if claims.is_empty() {
            return None;
        }
        let agent = agent.map(str::to_owned);
        Some(Self { agent, id: id.to_owned(), stage, claims, ..Self::default() })
    }

    pub fn within(self, cwd: &Value) -> Self {
        Self { cwd: cwd.as_str().map(str::to_owned), ..self }
    }
}

impl Claim {
    pub fn new(path: &str, change: Change) -> Self {
        let path = path.to_owned();
        Self { path, moved_to: None, change, original: Original::Untold, stated: None }
    }

    pub fn write(path: &Value, text: &Value) -> Option<Self> {
        Some(Self::new(path.as_str()?, Change::Write(text.as_str()?.to_owned())))
    }

    /// An empty text to look for makes the call write the whole file.
    pub fn replace(path: &Value, old: &Value, new: &Value, everywhere: &Value) -> Option<Self> {
        let replacement = Replacement::of(old, new, everywhere);
        if replacement.old.is_empty() {
            return Self::write(path, new);
        }
        Some(Self::new(path.as_str()?, Change::Replace(vec![replacement])))
    }
}

impl Replacement {
    pub fn of(old: &Value, new: &Value, everywhere: &Value) -> Self {
        Self {
            old: str_of(old).to_owned(),
            new: str_of(new).to_owned(),
            everywhere: *everywhere == true,
        }
    }
}

/// The hook of a harness that reports through an extension. The extension runs it, and waits for
/// it, just before a call that may write.
pub fn before_call(json: &str, claims: Claims) -> Result<HookReport> {
    let payload: Value = serde_json::from_str(json)?;
    let tool = str_of(&payload["tool"]);
    let input = &payload["input"];
    let call = FileCall::start(None, str_of(&payload["call"]), tool, input, claims(tool, input));

    let mut report = HookReport::default();
    report.facts.file_calls.push(call.within(&payload["cwd"]));
    Ok(report)
}
