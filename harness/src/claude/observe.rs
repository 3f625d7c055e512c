//! What Claude Code's files show and its hooks do not: tokens, a late label, a dialog that was
//! answered, and the changes of status for which no hook fires.

use std::path::PathBuf;

use subagents_core::event::{About, Fact};
use subagents_core::{Agent, Time};

use super::{approval, files, follow, workflow};
use crate::Environment;

pub fn files(agent: &Agent) -> Vec<PathBuf> {
    let Some(transcript) = agent.transcript.as_deref() else { return Vec::new() };
    let mut paths = vec![transcript.into()];
    if agent.is_harness_main() {
        paths.extend(approval::session_file(agent));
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
    if let Some(question) = &agent.question
        && let Some(closed_at) = approval::dialog_closed_at(agent, question, pane)
    {
        facts.push((closed_at, Fact::Settled { key: question.key.clone() }));
    }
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
