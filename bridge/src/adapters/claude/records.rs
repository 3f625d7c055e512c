//! The small files that Claude Code keeps beside its transcripts. None is documented, so
//! everything works without them, only with less.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use subagents_core::event::{About, Parent, View};
use subagents_core::text;
use subagents_core::time::Time;

use crate::{files, payload};

const SMALL_FILE_BYTES: u64 = 64 << 10;

/// `agent-ID.meta.json`: the only tie between a child and its label that comes in time.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    agent_type: Option<String>,
    description: Option<String>,
    tool_use_id: Option<String>,
    parent_agent_id: Option<String>,
    request_shape: Option<String>,
    model: Option<String>,
}

/// `sessions/PID.json`: the only sign that a person allowed a request in Claude's own dialog.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Session {
    status: String,
    status_updated_at: i64,
}

pub fn child_transcript(main_transcript: &str, agent: &str) -> Option<String> {
    let folder = main_transcript.strip_suffix(".jsonl")?;
    (!agent.contains('/')).then(|| format!("{folder}/subagents/agent-{agent}.jsonl"))
}

pub fn meta_path(transcript: &str) -> PathBuf {
    Path::new(transcript).with_extension("meta.json")
}

/// A child's name and task. The type `general-purpose` says nothing, so its label names it.
pub fn naming(agent_type: Option<&str>, description: Option<&str>) -> About {
    let description = description.map(text::label);
    match agent_type.filter(|kind| !kind.is_empty() && *kind != "general-purpose") {
        Some(kind) => {
            About { name: Some(text::label(kind)), activity: description, ..About::default() }
        }
        None => About { name: description, ..About::default() },
    }
}

/// All that is known of a child by its type and its transcript's place.
pub fn about_child(agent_type: Option<&str>, transcript: Option<String>) -> About {
    let meta = transcript.as_deref().and_then(|path| read_small::<Meta>(&meta_path(path)));
    let about = meta.map_or_else(
        || naming(agent_type, None),
        |meta| About {
            parent: Some(meta.parent_agent_id.map_or(Parent::Main, Parent::Child)),
            spawned_by: meta.tool_use_id,
            background: meta.request_shape.map(|shape| shape == "background"),
            model: meta.model,
            ..naming(agent_type.or(meta.agent_type.as_deref()), meta.description.as_deref())
        },
    );
    About { record: transcript, view: Some(View::Viewer), ..about }
}

pub fn session_path(main_transcript: &str, pid: u32) -> Option<PathBuf> {
    let claude_home = Path::new(main_transcript).ancestors().nth(3)?;
    Some(claude_home.join(format!("sessions/{pid}.json")))
}

/// Since when no dialog has been open.
pub fn no_dialog_since(session_file: &Path) -> Option<Time> {
    let session: Session = read_small(session_file)?;
    (session.status != "waiting").then(|| Time::from_millis(session.status_updated_at))
}

fn read_small<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let mut bytes = Vec::with_capacity(1024);
    files::open_regular(path).ok()?.take(SMALL_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    serde_json::from_slice(payload::without_bom(&bytes)).ok()
}
