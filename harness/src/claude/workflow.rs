//! A workflow and its phases, as rows that gather its agents.

use std::path::Path;

use serde::Deserialize;
use subagents_core::event::{About, Parent};
use subagents_core::text;

/// The result of the `Workflow` tool.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launched {
    /// Its agents' files tell their run, and not its task, so the row has this id.
    pub run_id: String,
    pub workflow_name: Option<String>,
    pub summary: Option<String>,
}

pub fn about(name: Option<&str>, summary: Option<&str>) -> About {
    About {
        name: Some(text::label(name.or(summary).unwrap_or("Workflow"))),
        activity: summary.map(text::label),
        is_group: Some(true),
        background: Some(true),
        ..About::default()
    }
}

/// The run of the agent whose transcript is `workflows/RUN/agent-ID.jsonl`.
pub fn run_of(transcript: &str) -> Option<&str> {
    let folder = Path::new(transcript).parent()?;
    if !folder.parent()?.ends_with(FOLDER) {
        return None;
    }
    folder.file_name()?.to_str()
}

pub const FOLDER: &str = "subagents/workflows";

/// The rows above one of a run's agents, the nearest first.
pub fn groups(run: &str, phase: Option<&str>) -> Vec<(String, About)> {
    let group = About { is_group: Some(true), ..About::default() };
    let phase = phase.map(text::label).map(|name| {
        let parent = Some(Parent::Child(run.to_owned()));
        (format!("{run}/{name}"), About { name: Some(name), parent, ..group.clone() })
    });
    phase.into_iter().chain([(run.to_owned(), group)]).collect()
}
