//! Where a session's files are: `sessions/FOLDER/ID`, with `FOLDER` named after where it works. A
//! child's are beside its parent's, unless it works elsewhere.

use std::path::{Path, PathBuf};

use subagents_core::{Agent, Time};

use crate::past::{self, file_name, list_folder};
use crate::{Environment, transcripts};

pub const UPDATES: &str = "updates.jsonl";
pub const EVENTS: &str = "events.jsonl";

pub fn files(agent: &Agent) -> Vec<PathBuf> {
    let Some(transcript) = agent.transcript.as_deref().map(Path::new) else { return Vec::new() };
    vec![transcript.with_file_name(UPDATES), transcript.with_file_name(EVENTS)]
}

pub fn all(env: &Environment) -> impl Iterator<Item = PathBuf> + use<> {
    list_folder(super::home(env).join("sessions")).into_iter().flat_map(list_folder)
}

/// Where a session's transcript is. Grok writes that file only from the first prompt on.
pub fn transcript(sessions: &Path, id: &str) -> Option<PathBuf> {
    let mut places = list_folder(sessions).into_iter().map(|folder| folder.join(id));
    Some(places.find(|place| place.is_dir())?.join(UPDATES))
}

/// `parent` is the parent's transcript.
pub fn transcript_of_child(parent: &Path, id: &str) -> Option<PathBuf> {
    let beside = parent.parent()?.with_file_name(id).join(UPDATES);
    if beside.exists() { Some(beside) } else { transcript(parent.ancestors().nth(3)?, id) }
}

/// The lines from before this time are copies, of the session that was forked or continued.
pub fn forked_at(transcript: &Path) -> Option<Time> {
    let summary = past::document(&transcript.with_file_name("summary.json")).ok()?;
    transcripts::moment(&summary["forked_at"])
}

/// The main session above a child.
pub fn root_of(env: &Environment, id: &str, is_surely_child: bool) -> Option<String> {
    if let Some(root) = env.notes.read(&[id]) {
        return Some(root);
    }
    if !is_surely_child {
        return None;
    }

    // A child's first hook can overtake the parent's hook that leaves the note.
    let folder = all(env).find(|folder| folder.join("subagents").join(id).exists())?;
    let parent = file_name(&folder)?;
    Some(env.notes.read(&[parent]).unwrap_or_else(|| parent.to_owned()))
}
