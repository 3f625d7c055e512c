//! Says which lines stand in the way of an undo, a redo or a restore, and who changed them.

use std::collections::BTreeSet;

use anyhow::Result;
use subagents_core::AgentId;
use subagents_history::History;

use super::file::Task;
use crate::changes::chain::{Author, Step};
use crate::changes::lines::Conflict;

const RANGES_NAMED: usize = 5;

pub fn of_undo(task: &Task, conflict: &Conflict) -> Result<String> {
    let steps = || conflict.steps.iter().map(|number| &task.woven.steps[*number]);
    let wanted = task.touched();
    let own: BTreeSet<_> =
        wanted.iter().filter_map(|number| task.woven.steps[*number].by.agent()).collect();
    let is_own_maybe = |step: &Step| step.by.calls().iter().any(|call| own.contains(&call.agent));
    let is_own_edit = |step: &Step| step.by.agent().is_some_and(|id| own.contains(&id));
    let blockers: BTreeSet<_> = steps().filter_map(|step| step.by.agent()).collect();
    let is_blockers = |number: usize| {
        task.woven.steps[number].by.agent().is_some_and(|id| blockers.contains(&id))
    };

    // Without the first hint, each agent's undo would be told to wait for the other's.
    let hint = if !steps().any(is_own_edit)
        && task
            .woven
            .weave
            .without(is_blockers)
            .is_err_and(|other| other.steps.iter().any(|number| wanted.contains(number)))
    {
        ". They took turns: `undo PARENT --tree PATH` takes out both"
    } else if steps().all(is_own_maybe) {
        ". `--maybe` takes that out too"
    } else {
        ""
    };
    Ok(format!(
        "{} changed since, by {}{hint}",
        list_lines(conflict),
        names(task.history, steps())?
    ))
}

pub fn of_redo(task: &Task, conflict: &Conflict) -> Result<String> {
    let steps = || conflict.steps.iter().map(|number| &task.woven.steps[*number]);
    let mut undone = Vec::new();
    for step in steps() {
        if let Author::Undo(undo) = step.by
            && !undo.is_redo
        {
            let was_taken_out = |earlier: &&Step| earlier.undos().any(|(_, by)| by == undo);
            undone.extend(task.woven.steps.iter().filter(was_taken_out));
        }
    }
    if undone.is_empty() {
        return of_restore(task, conflict);
    }
    Ok(format!("it changed with the undo of {}; redo that first", names(task.history, undone)?))
}

pub fn of_restore(task: &Task, conflict: &Conflict) -> Result<String> {
    let steps = conflict.steps.iter().map(|number| &task.woven.steps[*number]);
    Ok(format!("{} changed since, by {}", list_lines(conflict), names(task.history, steps)?))
}

/// `line 3, lines 5-7`, counted from 1.
fn list_lines(conflict: &Conflict) -> String {
    let numbers: Vec<_> = conflict.lines.iter().map(|line| line + 1).collect();
    let ranges: Vec<_> = numbers.chunk_by(|line, next| line + 1 == *next).collect();
    let mut words = Vec::new();
    for range in ranges.iter().take(RANGES_NAMED) {
        words.push(match range {
            [first, .., last] => format!("lines {first}-{last}"),
            _ => format!("line {}", range[0]),
        });
    }
    if ranges.len() > RANGES_NAMED {
        words.push("more".to_owned());
    }
    words.join(", ")
}

/// Who made these steps.
pub fn names<'a>(history: &History, steps: impl IntoIterator<Item = &'a Step>) -> Result<String> {
    let name = |id: AgentId| -> Result<String> {
        let name = history.agent(id)?.map_or("an agent".to_owned(), |agent| agent.name);
        Ok(format!("{name} ({})", id.short()))
    };
    let mut names = BTreeSet::new();
    for step in steps {
        match &step.by {
            Author::Agent(id) => _ = names.insert(name(*id)?),
            Author::Maybe(calls) => {
                for call in calls {
                    names.insert(format!("maybe {}", name(call.agent)?));
                }
            }
            Author::Git => _ = names.insert("git".to_owned()),
            Author::Undo(_) => _ = names.insert("an undo or a redo".to_owned()),
            Author::SomeoneElse | Author::Unwatched => _ = names.insert("someone else".to_owned()),
        }
    }
    Ok(Vec::from_iter(names).join(" and "))
}
