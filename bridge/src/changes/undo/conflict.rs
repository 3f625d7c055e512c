//! Says which lines stand in the way of an undo, and who changed them.

use std::collections::BTreeSet;

use anyhow::Result;
use subagents_core::AgentId;
use subagents_history::History;

use crate::changes::diff::{self, Region};
use crate::changes::record::{FileLog, Step, Texts};
use crate::changes::{Content, blame, bytes};

const REGIONS_NAMED: usize = 5;
const NOBODY_ON_RECORD: &str = "a person or a command";

/// The run turned `before` into `after`, and the file is now `present`.
pub fn describe(
    history: &History,
    (log, run): (&FileLog, &Step),
    (before, after): &Texts,
    present: &Option<Content>,
) -> Result<String> {
    let later = log.steps.iter().filter(|it| it.order > run.order && it.edit.is_some());
    let later: BTreeSet<_> = later
        .filter(|it| it.agent != run.agent && !it.is_undone)
        .map(|it| Some(it.agent))
        .collect();
    let undos = log.steps.iter().filter(|it| it.order > run.order && it.edit.is_none());
    let mut undone_since = BTreeSet::new();
    for step in undos.filter(|it| run.edit.is_none() && it.agent != run.agent) {
        // An undo and its redo cancel out.
        if !undone_since.remove(&Some(step.agent)) {
            undone_since.insert(Some(step.agent));
        }
    }
    if !undone_since.is_empty() {
        return Ok(format!(
            "it changed with the undo of {}; redo that first",
            names(history, undone_since)?
        ));
    }
    if present.is_none() || after.is_none() {
        let verb = if present.is_none() { "deleted" } else { "created again" };
        return Ok(format!("it was {verb} since, by {}", names(history, later)?));
    }
    let own = diff::regions(bytes(after), bytes(before));
    // A merge takes changes that only touch for a conflict, as git does.
    let meets = |theirs: &Region| {
        own.iter().any(|it| it.old.start <= theirs.old.end && theirs.old.start <= it.old.end)
    };
    let (mut regions, apart): (Vec<_>, Vec<_>) =
        diff::regions(bytes(after), bytes(present)).into_iter().partition(meets);
    if regions.is_empty() {
        regions = apart;
    }
    let authors = blame::of_log(history, log, bytes(present))?;
    let mut who = BTreeSet::new();
    for region in &regions {
        who.extend(authors[region.new.clone()].iter().map(|author| author.map(|it| it.0)));
        // Lines that are gone have no author.
        who.extend(later.iter().filter(|_| region.new.is_empty()));
    }
    let mut lines: Vec<_> =
        regions.iter().take(REGIONS_NAMED).map(|it| blame::numbered(&it.new)).collect();
    lines.extend((regions.len() > REGIONS_NAMED).then(|| "more".to_owned()));
    lines.extend(regions.is_empty().then(|| "its mode".to_owned()));
    // Each would otherwise be told to wait for the other's undo.
    let last_own =
        log.steps.iter().rfind(|it| it.agent == run.agent && it.edit.is_some() && !it.is_undone);
    let took_turns =
        who.iter().any(Option::is_some) && last_own.is_some_and(|it| it.order > run.order);
    let hint =
        if took_turns { ". They took turns: `undo PARENT --tree PATH` takes out both" } else { "" };
    Ok(format!("{} changed since, by {}{hint}", lines.join(", "), names(history, who)?))
}

fn names(history: &History, agents: BTreeSet<Option<AgentId>>) -> Result<String> {
    let mut names = Vec::new();
    for id in agents.iter().flatten() {
        let name = history.agent(*id)?.map_or("an agent".to_owned(), |agent| agent.name);
        names.push(format!("{name} ({})", id.short()));
    }
    names.extend((names.is_empty() || agents.contains(&None)).then(|| NOBODY_ON_RECORD.to_owned()));
    Ok(names.join(" and "))
}
