//! What Claude Code's files show and its hooks do not: tokens, a late label, a dialog that was
//! answered, and the changes of status for which no hook fires.

use std::path::PathBuf;
use std::time::Duration;

use subagents_core::event::{About, Fact};
use subagents_core::{Agent, Time};

use super::{files, follow, workflow};
use crate::Environment;

/// A dialog takes a moment to open after its hook. Until then its absence means nothing.
const DIALOG_OPENS_WITHIN: Duration = Duration::from_millis(500);

pub fn files(agent: &Agent) -> Vec<PathBuf> {
    let Some(transcript) = agent.transcript.as_deref() else { return Vec::new() };
    let mut paths = vec![transcript.into()];
    if agent.is_harness_main() {
        paths.extend(session_file(agent));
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

fn session_file(main: &Agent) -> Option<PathBuf> {
    files::session_path(main.transcript.as_deref()?, main.process?.pid)
}

/// Settles the agent's question if Claude Code's own dialog for it has closed.
fn answered_in_dialog(agent: &Agent, pane: &[Agent]) -> Option<(Time, Fact)> {
    let question = agent.question.as_ref().filter(|asked| !asked.is_own())?;
    // While our hook holds a background child's request, no dialog has opened.
    if question.answerable && agent.background == Some(true) {
        return None;
    }
    let main_id = agent.origin.id(None);
    let main = pane.iter().find(|main| main.id == main_id)?;
    let closed_at = files::no_dialog_since(&session_file(main)?)?;
    if closed_at <= question.at + DIALOG_OPENS_WITHIN {
        return None;
    }
    Some((closed_at, Fact::Settled { key: question.key.clone() }))
}
