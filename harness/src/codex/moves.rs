//! What no hook tells of a thread's rollout: that it was archived, deleted or begun anew by a rewind.

use std::path::{Path, PathBuf};

use subagents_core::Agent;
use subagents_core::event::{About, Ending, Fact, Status};
use subagents_core::tree::State;

use super::{files, rollout};

pub fn facts(agent: &Agent) -> Vec<Fact> {
    let Some(path) = agent.transcript.as_deref().map(Path::new) else { return Vec::new() };
    if !path.exists() {
        return Vec::from_iter(archived_or_deleted(agent, path));
    }
    match after_rewind(agent, path) {
        Some(next) => vec![Fact::Start(now_in(&next)), Fact::Status(Status::Idle)],
        None => Vec::new(),
    }
}

/// The folder in which the rollout after a rewind would appear.
pub fn folder_to_watch(agent: &Agent) -> Option<PathBuf> {
    if !may_be_rewound(agent) {
        return None;
    }
    rollout::day_folders(&rollout::home_of(agent)?.join("sessions")).next()
}

/// A rewind ends the session as an exit does, though the conversation stays open.
fn may_be_rewound(agent: &Agent) -> bool {
    agent.is_harness_main() && agent.state == State::Done && agent.reason.is_none()
}

fn after_rewind(main: &Agent, path: &Path) -> Option<PathBuf> {
    let in_folder = crate::past::list_folder(folder_to_watch(main)?).into_iter();
    let of_thread = in_folder.filter(|file| files::is_of_thread(file, &main.origin.root));
    let latest = files::in_order(of_thread.collect()).pop()?;
    if files::rewind_id(&latest) > files::rewind_id(path) { Some(latest) } else { None }
}

fn archived_or_deleted(agent: &Agent, path: &Path) -> Option<Fact> {
    let archived = files::archived(path)?;
    if archived.exists() {
        return Some(Fact::Describe(now_in(&archived)));
    }
    // A rollout that has never been read may be yet to come.
    let is_deleted = agent.usage.bookmark.is_some() && path.parent().is_some_and(Path::exists);
    if is_deleted && agent.is_live() && !agent.is_harness_main() {
        let reason = Some("its conversation was deleted".to_owned());
        return Some(Fact::End { status: Ending::Cancelled, reason });
    }
    None
}

fn now_in(rollout: &Path) -> About {
    About { transcript: Some(rollout.to_string_lossy().into_owned()), ..About::default() }
}
