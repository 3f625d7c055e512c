//! Reads chains from the history, where agents' edits and undos are events, and the other steps have a
//! table of their own.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use subagents_core::event::{EditKind, Edited, Fact, Missing, Undone};
use subagents_core::{Agent, AgentId, Time};
use subagents_history::{By, History, RunningCall, STEP_ROOM, StoredStep, position_of};

use super::{Author, Chain, Step, Undo};

/// The chains of the files that these agents changed or may have, or that were undone in their name.
/// The agents must be on one machine.
pub fn of_agents(history: &History, agents: &[Agent]) -> Result<Vec<Chain>> {
    let mut paths = BTreeSet::new();
    let mut told = Vec::new();
    for agent in agents {
        paths.extend(history.edited_paths(agent.id)?);
        paths.extend(history.maybe_edited_paths(agent.id)?);
        told.extend(told_by(history, agent)?);
    }
    paths.extend(told.iter().flat_map(|step| step.file.paths()).cloned());
    let mut steps = steps_of(history, agents[0].origin.node.as_deref(), paths)?;

    // A change may turn out to be another agent's edit after it was told.
    let is_settled = |told: &Step| {
        let room = told.position..told.position + STEP_ROOM;
        steps.iter().any(|step| step.file.path == told.file.path && room.contains(&step.position))
    };
    told.retain(|step| !is_settled(step));
    steps.append(&mut told);
    Ok(by_file(steps))
}

/// The chains of these files, with their steps under any earlier or later name.
pub fn of_paths(
    history: &History,
    node: Option<&str>,
    paths: BTreeSet<String>,
) -> Result<Vec<Chain>> {
    Ok(by_file(steps_of(history, node, paths)?))
}

/// The changes during an agent's calls of which only its events tell: those on a node, and those that
/// were imported or that an earlier release recorded.
fn told_by(history: &History, agent: &Agent) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for (at, edited) in history.edits_with_unattributed(agent.id)? {
        let Edited { call, root, unattributed, .. } = edited;
        for mut file in unattributed {
            if file.position.is_none() || !agent.is_local() {
                file.drop_texts(Missing::Unseen);
                let by = Author::Maybe(vec![RunningCall { agent: agent.id, id: call.clone() }]);
                let position = file.position.unwrap_or(position_of(at) + 1);
                steps.push(Step::new(by, at, position, &root, file));
            }
        }
    }
    Ok(steps)
}

fn steps_of(
    history: &History,
    node: Option<&str>,
    mut paths: BTreeSet<String>,
) -> Result<Vec<Step>> {
    loop {
        let wanted: Vec<_> = paths.iter().map(String::as_str).collect();
        let mut steps = from_events(history.edits_to(node, &wanted)?);
        if node.is_none() {
            // A recorder that was killed may have left the step that became an edit.
            let taken: HashSet<_> = steps.iter().filter_map(|step| step.file.position).collect();
            let stored = history.steps_to(&wanted)?.into_iter().map(from_stored);
            steps.extend(stored.filter(|step| !taken.contains(&step.position)));
        }
        steps.retain(|step| step.file.paths().any(|path| paths.contains(path)));

        let count = paths.len();
        let renames = steps.iter().filter(|step| step.file.from.is_some());
        paths.extend(renames.flat_map(|step| step.file.paths()).cloned());
        if paths.len() == count {
            return Ok(steps);
        }
    }
}

fn from_stored(stored: StoredStep) -> Step {
    let StoredStep { at, root, file, by, is_rough, is_blurred, discarders } = stored;
    let by = match by {
        By::Maybe(calls) if !calls.is_empty() => Author::Maybe(calls),
        By::Git => Author::Git,
        By::Maybe(_) | By::SomeoneElse => Author::SomeoneElse,
    };
    Step {
        is_rough,
        is_blurred,
        discarders,
        ..Step::new(by, at, file.position.unwrap_or(position_of(at)), &root, file)
    }
}

fn from_events(facts: Vec<(AgentId, Time, Fact)>) -> Vec<Step> {
    let mut steps = Vec::new();
    // A large undo is stored as several events with one time.
    let mut undos: Vec<(AgentId, Time, Undone)> = Vec::new();
    for (agent, at, fact) in facts {
        match (fact, undos.last_mut()) {
            (Fact::Edited(edited), _) => {
                let Edited { id, root, files, .. } = *edited;
                for file in files {
                    let id = file.position.map_or(id.clone(), |position| position.to_string());
                    let position = file.position.unwrap_or(position_of(at));
                    let step = Step::new(Author::Agent(agent), at, position, &root, file);
                    steps.push(Step { id, ..step });
                }
            }
            (Fact::Undone(part), Some((own, then, whole))) if (*own, *then) == (agent, at) => {
                whole.join(*part);
            }
            (Fact::Undone(undone), _) => undos.push((agent, at, *undone)),
            _ => {}
        }
    }

    for (agent, at, Undone { is_redo, is_restore, edits, files, .. }) in undos {
        let position = files.first().and_then(|file| file.position).unwrap_or(position_of(at));
        let by = Author::Undo(Undo { agent, at, position, is_redo, is_restore });
        for file in files {
            let reverts = file.paths().filter_map(|path| edits.get(path)).flatten().cloned();
            let reverts = reverts.collect();
            let step = Step::new(by.clone(), at, file.position.unwrap_or(position), "", file);
            steps.push(Step { reverts, ..step });
        }
    }
    steps
}

fn by_file(mut steps: Vec<Step>) -> Vec<Chain> {
    steps.sort_by_key(|step| step.position);
    let mut chains: Vec<Chain> = Vec::new();
    // The chains that end at each path. The last has displaced the others.
    let mut at_path: HashMap<String, Vec<usize>> = HashMap::new();
    for mut step in steps {
        let here = at_path.entry(step.file.source().to_owned()).or_default();
        let fits = |index: &usize| chains[*index].last().file.after == step.file.before;
        let place = here.iter().rposition(fits).filter(|place| {
            // A file that was overwritten stays gone, unless an undo brings it back.
            place + 1 == here.len() || matches!(step.by, Author::Undo(_))
        });
        let index = match place {
            Some(place) => here.remove(place),
            None => here.pop().unwrap_or(chains.len()),
        };
        if index == chains.len() {
            chains.push(Chain { steps: Vec::new(), is_displaced: false });
        }
        at_path.entry(step.file.path.clone()).or_default().push(index);

        let earlier = &mut chains[index].steps;
        if let Author::Undo(undo) = step.by {
            let ids: HashSet<_> = step.reverts.iter().collect();
            for reverted in earlier.iter_mut().filter(|earlier| ids.contains(&earlier.id)) {
                reverted.undone_by = (!undo.is_redo).then_some(undo);
            }
            for (id, hunk) in step.reverted_hunks() {
                for reverted in earlier.iter_mut().filter(|earlier| earlier.id == id) {
                    if undo.is_redo {
                        reverted.undone_hunks.remove(&hunk);
                    } else {
                        reverted.undone_hunks.insert(hunk, undo);
                    }
                }
            }
            if undo.is_restore
                && step.file.before.is_none()
                && let Some(deletion) =
                    earlier.last_mut().filter(|last| last.file.kind == EditKind::Deleted)
            {
                deletion.undone_by = Some(undo);
            }
            step.root = earlier.last().map(|last| last.root.clone()).unwrap_or_default();
        }
        earlier.push(step);
    }

    for here in at_path.values() {
        for &index in here.iter().rev().skip(1) {
            chains[index].is_displaced = true;
        }
    }
    chains
}
