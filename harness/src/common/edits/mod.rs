//! What a tool call says that it does to files. The bridge reads those files before and after the
//! call, and the claim tells this call's change from anyone else's in between.

pub mod patches;
pub(crate) mod preview;
mod replace;
mod resolve;

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use subagents_core::event::EditKind;

pub use self::resolve::File;
use crate::HookReport;
use crate::values::str_of;

/// Reads the input of a call to the named tool. Most tools give nothing.
pub type Claims = fn(tool: &str, input: &Value) -> Vec<Claim>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FileCall {
    pub agent: Option<String>,
    pub id: String,
    /// Within what the id is unique, if not everywhere.
    pub scope: String,
    /// What relative paths start from. It need be told only before the call, or only after.
    pub cwd: Option<String>,
    pub stage: Stage,
    pub claims: Vec<Claim>,
    /// The paths that changed while it ran, whoever changed them.
    #[serde(default)]
    pub maybe: BTreeMap<String, EditKind>,
    /// It may have changed other files too.
    pub partial: bool,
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
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Write(String),
    Replace(Vec<Replacement>),
    Delete,
    /// The call names the file, and not what it does to the text.
    Unstated,
}

/// What the harness says that the file held. It may have changed the line ends.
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
    /// None for a call that writes no file.
    pub fn new(agent: Option<&str>, id: &str, stage: Stage, claims: Vec<Claim>) -> Option<Self> {
        let (agent, id) = (agent.map(str::to_owned), id.to_owned());
        (!claims.is_empty()).then(|| Self { agent, id, stage, claims, ..Self::default() })
    }

    pub fn within(self, cwd: &Value) -> Self {
        Self { cwd: cwd.as_str().map(str::to_owned), ..self }
    }
}

impl Claim {
    pub fn new(path: &str, change: Change) -> Self {
        Self { path: path.to_owned(), moved_to: None, change, original: Original::Untold }
    }

    pub fn write(path: &Value, text: &Value) -> Option<Self> {
        Some(Self::new(path.as_str()?, Change::Write(text.as_str()?.to_owned())))
    }

    /// An empty text to look for makes the call write the whole file.
    pub fn replace(path: &Value, old: &Value, new: &Value, everywhere: &Value) -> Option<Self> {
        match Replacement::of(old, new, everywhere) {
            replacement if replacement.old.is_empty() => Self::write(path, new),
            replacement => Some(Self::new(path.as_str()?, Change::Replace(vec![replacement]))),
        }
    }
}

impl Replacement {
    pub fn of(old: &Value, new: &Value, everywhere: &Value) -> Self {
        let [old, new] = [old, new].map(|text| str_of(text).to_owned());
        Self { old, new, everywhere: *everywhere == true }
    }
}

/// The hook of a harness that reports through an extension. The extension runs it, and waits for
/// it, just before a call that may write.
pub fn before_call(json: &str, claims: Claims) -> Result<HookReport> {
    let told: Value = serde_json::from_str(json)?;
    let claims = claims(str_of(&told["tool"]), &told["input"]);
    let call = FileCall::new(None, str_of(&told["call"]), Stage::Before, claims);
    let mut report = HookReport::default();
    report.facts.file_calls.extend(call.map(|call| call.within(&told["cwd"])));
    Ok(report)
}
