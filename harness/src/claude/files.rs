//! The small files that Claude Code keeps beside its transcripts. None is documented, so
//! everything works without them, only with less.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use subagents_core::event::{About, Fact, Parent, View};
use subagents_core::{Agent, text};
use subagents_files::open_regular;

use super::workflow;
use crate::{AgentFact, payload};

const SMALL_FILE_BYTES: u64 = 64 << 10;
const WORKFLOW_AGENT: &str = "workflow-subagent";
/// Types that say nothing of what a child is for.
const PLAIN_TYPES: &[&str] = &["", "general-purpose", "fork", WORKFLOW_AGENT];

/// `agent-ID.meta.json`: the only link between a child and its label that comes in time.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    agent_type: Option<String>,
    description: Option<String>,
    tool_use_id: Option<String>,
    parent_agent_id: Option<String>,
    request_shape: Option<String>,
    workflow_phase: Option<String>,
    task_kind: Option<String>,
}

pub fn child_transcript(main_transcript: &str, agent: &str) -> Option<String> {
    let folder = main_transcript.strip_suffix(".jsonl")?;
    if agent.contains('/') {
        return None;
    }
    Some(format!("{folder}/subagents/agent-{agent}.jsonl"))
}

pub fn session_of_child(transcript: &str) -> Option<&str> {
    let (folder, _) = transcript.rsplit_once("/subagents/")?;
    folder.rsplit('/').next()
}

/// A child that moves to the background with its session goes on in its old file, through a link.
fn linked_to(transcript: String) -> String {
    let target = std::fs::read_link(&transcript).ok().filter(|target| target.is_absolute());
    target.and_then(|target| target.into_os_string().into_string().ok()).unwrap_or(transcript)
}

pub fn meta_path(transcript: &str) -> PathBuf {
    Path::new(transcript).with_extension("meta.json")
}

/// Where else the transcript may be: no hook tells a workflow's agent from any other child
/// before its end, or says which run it is of.
pub fn places_in_workflows(transcript: &str) -> Vec<String> {
    let Some((session, file)) = transcript.rsplit_once("/subagents/") else { return Vec::new() };
    let runs = std::fs::read_dir(format!("{session}/{}", workflow::FOLDER));
    let places = runs.into_iter().flatten().flatten().map(|run| run.path().join(file));
    places.filter_map(|path| path.into_os_string().into_string().ok()).collect()
}

/// A child's name and task. If its type says nothing, its task names it.
pub fn naming(agent_type: Option<&str>, description: Option<&str>) -> About {
    let description = description.map(text::label);
    match agent_type.filter(|kind| !PLAIN_TYPES.contains(kind)) {
        Some(kind) => {
            About { name: Some(text::label(kind)), activity: description, ..About::default() }
        }
        None => About { name: description.clone(), task: description, ..About::default() },
    }
}

/// All that is known of a child by its type and its transcript's place.
#[derive(Default)]
pub struct Child {
    pub about: About,
    /// The workflow's rows above it.
    pub groups: Vec<(String, About)>,
    pub is_teammate: bool,
    pub has_meta: bool,
}

impl Child {
    pub fn read(agent_type: Option<&str>, transcript: Option<String>) -> Self {
        let transcript = transcript.map(linked_to);
        // An older Claude Code compacts in a child of its own, which only its file's name tells.
        let is_compaction =
            transcript.as_ref().is_some_and(|path| path.contains("/agent-acompact-"));
        let agent_type = if is_compaction { Some("Compaction") } else { agent_type };
        let Some((meta, transcript)) = transcript.as_deref().and_then(find_meta) else {
            let about = About {
                transcript,
                view: Some(View::Viewer),
                background: (agent_type == Some(WORKFLOW_AGENT)).then_some(true),
                ..naming(agent_type, None)
            };
            return Self { about, ..Self::default() };
        };
        let groups = workflow::run_of(&transcript)
            .map(|run| workflow::groups(run, meta.workflow_phase.as_deref()))
            .unwrap_or_default();
        let parent = meta.parent_agent_id.or(groups.first().map(|(id, _)| id.clone()));
        let about = About {
            parent: Some(parent.map_or(Parent::Main, Parent::Child)),
            spawned_by: meta.tool_use_id,
            background: meta.request_shape.map(|shape| shape == "background" || !groups.is_empty()),
            transcript: Some(transcript),
            view: Some(View::Viewer),
            ..naming(agent_type.or(meta.agent_type.as_deref()), meta.description.as_deref())
        };
        let is_teammate = meta.task_kind.is_some_and(|kind| kind.ends_with("teammate"));
        Self { about, groups, is_teammate, has_meta: true }
    }
}

/// A child's meta file, and the path of the transcript that it is beside.
fn find_meta(usual_transcript: &str) -> Option<(Meta, String)> {
    if let Some(meta) = read_small(&meta_path(usual_transcript)) {
        return Some((meta, usual_transcript.to_owned()));
    }
    let mut places = places_in_workflows(usual_transcript).into_iter();
    places.find_map(|transcript| Some((read_small(&meta_path(&transcript))?, transcript)))
}

/// The children whose transcripts are no longer beside the main agent's. A worktree moves the
/// files; after `/clear` a child goes on in a second one.
pub fn follow_main(main_transcript: &str, known: &[Agent]) -> Vec<AgentFact> {
    let Some(folder) = main_transcript.strip_suffix(".jsonl") else { return Vec::new() };
    let mut facts = Vec::new();
    for child in known.iter().filter(|agent| !agent.is_harness_main()) {
        let Some(transcript) = &child.transcript else { continue };
        let Some((old_folder, file)) = transcript.rsplit_once("/subagents/") else { continue };
        let beside_main = format!("{folder}/subagents/{file}");
        if old_folder == folder || Path::new(&beside_main).is_symlink() {
            continue;
        }

        let mut about = About { transcript: Some(beside_main), ..About::default() };
        let was_moved = Path::new(old_folder).file_name() == Path::new(folder).file_name();
        if !was_moved {
            let earlier = child.earlier_transcripts.iter().chain([transcript]);
            // A child that comes back to a session goes on in the file that it had there.
            let others = earlier.filter(|file| Some(*file) != about.transcript.as_ref());
            about.earlier_transcripts = Some(others.cloned().collect());
        }
        facts.push((child.source_id.clone(), Fact::Describe(about)));
    }
    facts
}

pub fn read_small<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let mut bytes = Vec::with_capacity(1024);
    open_regular(path).ok()?.take(SMALL_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    serde_json::from_str(&payload::well_formed(&bytes)).ok()
}
