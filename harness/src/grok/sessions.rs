//! Where a session's files are: `sessions/FOLDER/ID`, with `FOLDER` named after where it works. A
//! child's are beside its parent's, unless it works elsewhere.

use std::path::{Path, PathBuf};

use subagents_core::{Agent, Time};

use crate::past::{self, inside, stem};
use crate::{Environment, transcripts};

pub const UPDATES: &str = "updates.jsonl";
pub const EVENTS: &str = "events.jsonl";

pub fn files(agent: &Agent) -> Vec<PathBuf> {
    let beside =
        |transcript: &String| [UPDATES, EVENTS].map(|it| Path::new(transcript).with_file_name(it));
    agent.transcript.iter().flat_map(beside).collect()
}

pub fn all(env: &Environment) -> impl Iterator<Item = PathBuf> + use<> {
    inside(super::home(env).join("sessions")).into_iter().flat_map(inside)
}

/// Its `UPDATES`, which it writes only from its first prompt on.
pub fn record(sessions: &Path, id: &str) -> Option<PathBuf> {
    let mut places = inside(sessions).into_iter().map(|folder| folder.join(id));
    Some(places.find(|place| place.is_dir())?.join(UPDATES))
}

pub fn record_of_child(parents: &Path, id: &str) -> Option<PathBuf> {
    let beside = parents.parent()?.with_file_name(id).join(UPDATES);
    if beside.exists() { Some(beside) } else { record(parents.ancestors().nth(3)?, id) }
}

/// The lines from before this are copies, of the session that it was forked or continued from.
pub fn forked_at(transcript: &Path) -> Option<Time> {
    transcripts::moment(
        &past::document(&transcript.with_file_name("summary.json")).ok()?["forked_at"],
    )
}

/// The main session above a child. Its own first hook can overtake the one that leaves the note.
pub fn root_of(env: &Environment, id: &str, is_surely_child: bool) -> Option<String> {
    env.notes.read(&[id]).or_else(|| {
        let is_parent = |folder: &PathBuf| folder.join("subagents").join(id).exists();
        let parent = is_surely_child.then(|| all(env).find(is_parent))??;
        let parent = stem(&parent, "")?;
        Some(env.notes.read(&[parent]).unwrap_or_else(|| parent.to_owned()))
    })
}
