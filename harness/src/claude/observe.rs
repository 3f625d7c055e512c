//! What Claude Code's files show and its hooks do not: tokens, a late label, a dialog that was
//! answered, and the changes of status for which no hook fires.

use std::path::{Path, PathBuf};
use std::time::Duration;

use subagents_core::event::{About, Fact};
use subagents_core::{Agent, Time, tree};

use super::session::{self, Session};
use super::{files, follow, workflow};
use crate::Environment;

/// A dialog takes a moment to open after its hook. Until then its absence means nothing.
const DIALOG_OPENS_WITHIN: Duration = Duration::from_millis(500);

pub fn files(agent: &Agent) -> Vec<PathBuf> {
    let Some(transcript) = agent.transcript.as_deref() else { return Vec::new() };
    let mut paths = vec![transcript.into()];
    if agent.is_harness_main() {
        paths.extend(home_and_pid(agent).map(|(home, pid)| session::path(home, pid)));
        return paths;
    }
    paths.push(files::meta_path(transcript));
    // The child may yet turn out to be a workflow's.
    if agent.spawned_by.is_none() && workflow::run_of(transcript).is_none() {
        for place in files::places_in_workflows(transcript) {
            paths.push(files::meta_path(&place));
        }
    }
    paths
}

pub fn read(env: &Environment, agent: &Agent, pane: &[Agent]) -> Vec<(Time, Fact)> {
    let mut facts = Vec::new();
    let mut transcript = agent.transcript.clone();
    if let Some(child) = late_meta(agent) {
        transcript.clone_from(&child.about.transcript);
        facts.push((env.now(), Fact::Describe(child.about)));
    }
    let Some(transcript) = transcript else { return Vec::new() };
    facts.extend(follow::read_on(env.now(), agent, &transcript));
    facts.extend(answered_in_dialog(agent, pane));
    facts
}

pub fn groups(agent: &Agent) -> Vec<(String, About)> {
    late_meta(agent).map(|child| child.groups).unwrap_or_default()
}

/// What a child's meta file says, if that is news. The file is written after the start's hook.
fn late_meta(agent: &Agent) -> Option<files::Child> {
    if agent.is_harness_main() || agent.spawned_by.is_some() {
        return None;
    }
    let child = files::Child::read(None, agent.transcript.clone());
    let about = &child.about;
    let names_it = about.name.is_some() && agent.number.is_some();
    let is_news = names_it
        || about.transcript != agent.transcript
        || about.background != agent.background
        || about.spawned_by.is_some();
    if child.has_meta && is_news { Some(child) } else { None }
}

/// Our own environment may name another folder of Claude Code's than the agent's.
fn home_and_pid(main: &Agent) -> Option<(&Path, u32)> {
    Some((Path::new(main.transcript.as_deref()?).ancestors().nth(3)?, main.process?.pid))
}

/// Settles the agent's question if Claude Code's own dialog for it has closed.
fn answered_in_dialog(agent: &Agent, pane: &[Agent]) -> Option<(Time, Fact)> {
    let question = agent.question.as_ref().filter(|asked| !asked.is_own())?;
    // While our hook holds a background child's request, no dialog has opened.
    if question.answerable && agent.background == Some(true) {
        return None;
    }
    let (home, pid) = home_and_pid(tree::harness_main(pane, agent)?)?;
    let session = Session::read(home, pid)?;
    if session.status? == "waiting" {
        return None;
    }
    let closed_at = Time::from_millis(session.status_updated_at);
    if closed_at <= question.at + DIALOG_OPENS_WITHIN {
        return None;
    }
    Some((closed_at, Fact::Settled { key: question.key.clone() }))
}
