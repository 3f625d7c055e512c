//! Agents' uncommitted work that git or a deletion threw away. Where another agent did that, an event
//! raises a warning, and a second event ends it.

mod copies;
mod losses;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use subagents_core::event::{Discarded, Discarder, Fact};
use subagents_core::{AgentId, limits};
use subagents_history::{History, OpenDiscard, STEP_ROOM};

pub(super) use self::copies::Copies;
pub(super) use self::losses::to_restore;
use super::chain::{self, Step, Woven};
use super::disk;
use super::paths::to_text;
use crate::store::{HistoryStore, Journal};
use crate::system::System;

/// The files in which one agent has lost work to one other.
pub struct Loss {
    pub agent: AgentId,
    /// Absolute.
    pub paths: BTreeSet<String>,
    /// None if it is not sure which agent it was.
    pub by: Option<AgentId>,
}

/// A change during an agent's call that throws away what is at that path.
pub(super) struct Suspicion {
    pub path: String,
    pub position: i64,
    /// If git made the change, it was this call's git.
    pub is_sure: bool,
}

/// What the agents of a checkout are warned of. It is one query, unless such a file has changed since.
pub fn in_checkout(history: &History, root: &Path) -> Result<Vec<Loss>> {
    let (changed, unchanged): (Vec<_>, Vec<_>) =
        history.discards_below(&to_text(root))?.into_iter().partition(|open| {
            disk::changed_at(open.path.as_ref()).is_none_or(|time| time > open.since)
        });
    let (still_lost, _) = split_by_loss(history, changed)?;

    let mut paths: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for open in unchanged.into_iter().chain(still_lost) {
        paths.entry((open.agent, open.by)).or_default().insert(open.path);
    }
    Ok(paths.into_iter().map(|((agent, by), paths)| Loss { agent, paths, by }).collect())
}

/// Warns the agents whose work went with these changes during a call of `caller`.
pub(super) fn warn(
    system: System,
    stored: &mut HistoryStore,
    caller: AgentId,
    suspicions: &[Suspicion],
) -> Result<()> {
    stored.flush()?;
    let history = &stored.history;
    let name = history.agent(caller)?.map(|agent| agent.name).unwrap_or_default();
    let mut found: BTreeMap<(AgentId, bool), Discarded> = BTreeMap::new();
    let paths = suspicions.iter().map(|suspicion| suspicion.path.clone()).collect();
    for (agent, path, step) in losses_in(history, paths)? {
        let is_this =
            |one: &&Suspicion| (one.position..one.position + STEP_ROOM).contains(&step.position);
        let Some(suspicion) = suspicions.iter().find(is_this) else { continue };
        let is_sure = match step.by {
            chain::Author::Agent(id) if id == caller => true,
            chain::Author::Git => suspicion.is_sure,
            chain::Author::Maybe(_) => suspicion.is_sure && step.discarders.contains(&caller),
            _ => continue,
        };
        let discarded = found.entry((agent, is_sure)).or_insert_with(|| Discarded {
            by: is_sure.then(|| Discarder { id: caller, name: name.clone() }),
            since: step.position,
            ..Discarded::default()
        });
        discarded.since = discarded.since.min(step.position);
        discarded.paths.push(path);
    }
    record(system, stored, found.into_iter().map(|((agent, _), discarded)| (agent, discarded)))
}

/// Ends the warnings about those of these files in which the work is back.
pub(super) fn end_warnings(
    system: System,
    stored: &mut HistoryStore,
    paths: &[&str],
) -> Result<()> {
    if stored.history.discards_of(paths)?.is_empty() {
        return Ok(());
    }
    stored.flush()?;
    let (_, back) = split_by_loss(&stored.history, stored.history.discards_of(paths)?)?;
    let mut found: BTreeMap<AgentId, Discarded> = BTreeMap::new();
    for OpenDiscard { agent, path, .. } in back {
        let discarded = found.entry(agent).or_default();
        discarded.is_back = true;
        discarded.paths.push(path);
    }
    record(system, stored, found)
}

/// Those whose work is still lost, and the others.
fn split_by_loss(
    history: &History,
    all: Vec<OpenDiscard>,
) -> Result<(Vec<OpenDiscard>, Vec<OpenDiscard>)> {
    let losses = losses_in(history, all.iter().map(|open| open.path.clone()).collect())?;
    Ok(all.into_iter().partition(|open| {
        losses.iter().any(|(agent, path, step)| {
            (*agent, path) == (open.agent, &open.path) && step.position >= open.since
        })
    }))
}

/// Each agent that has lost work in one of these files, the file's path then, and the step that did it.
fn losses_in(history: &History, paths: BTreeSet<String>) -> Result<Vec<(AgentId, String, Step)>> {
    let mut copies = Copies::default();
    let mut found = Vec::new();
    for chain in chain::of_paths(history, None, paths)? {
        if !chain.is_displaced && chain.steps.iter().any(|step| step.by.agent().is_some()) {
            let woven = Woven::up_to(history, &chain, &chain.read())?;
            for (agent, step) in losses::to_warn_of(&woven, &mut copies)? {
                found.push((agent, step.file.path.clone(), step.clone()));
            }
        }
    }
    Ok(found)
}

fn record(
    system: System,
    stored: &mut HistoryStore,
    facts: impl IntoIterator<Item = (AgentId, Discarded)>,
) -> Result<()> {
    let at = system.now();
    let mut events = Vec::new();
    for (agent, discarded) in facts {
        let Some(agent) = stored.history.agent(agent)? else { continue };
        for paths in discarded.paths.chunks(limits::EDITED_FILES) {
            let part = Discarded { paths: paths.to_vec(), ..discarded.clone() };
            events.push(agent.event(at, Fact::Discarded(Box::new(part))));
        }
    }
    if events.is_empty() {
        return Ok(());
    }
    Journal::new(system).append(&events)?;
    stored.flush()
}
