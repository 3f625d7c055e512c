//! An agent's changes as the viewer takes them.

use std::collections::BTreeSet;
use std::slice;

use anyhow::Result;
use subagents_core::Agent;
use subagents_history::History;
use subagents_viewer::{ChangedFile, Changes, Offer};

use crate::changes::Scope;
use crate::changes::undo::unfinished::{self, Note};
use crate::changes::undo::{Plan, paths_to_redo};
use crate::control::undo;
use crate::system::System;
use crate::{changes, monitor, reports};

/// With more files than this, no undo is tried ahead, so a conflict shows only once it is
/// confirmed.
const FILES_TRIED: usize = 30;

/// Whether the screen lets a person undo and redo.
#[derive(Clone, Copy, PartialEq)]
pub enum Undoing {
    Offered,
    Hidden,
}

pub fn of(system: System, agent: &Agent, undoing: Undoing, ascii: bool) -> Result<Changes> {
    let history = monitor::update_history(system)?.history;
    let agents = slice::from_ref(agent);
    let net = changes::Changes::of(&history, agents, &Scope::default())?;
    let unfinished = unfinished::of_agent(system, &history, agent.id)?;
    let undo = match undoing {
        Undoing::Offered => super::offer(undo::check(agents)),
        Undoing::Hidden => Offer::Hidden,
    };

    let mut redo_writes: BTreeSet<_> = unfinished.iter().flat_map(Note::paths).cloned().collect();
    redo_writes.extend(paths_to_redo(&history, agent)?);

    let caveats = reports::changes::caveats(&net);
    let cautions_of = |plan: Option<Plan>| {
        plan.into_iter().flat_map(|plan| plan.cautions).chain(caveats.clone()).collect()
    };
    let try_undo = |scope: Scope| Plan::undo(&history, agents, &scope, &unfinished);
    let can_undo = matches!(undo, Offer::Available);
    let cautions: Vec<_> = cautions_of(can_undo.then(|| try_undo(Scope::default()).ok()).flatten());

    let mut files = Vec::new();
    for file in &net.files {
        let mut shown = changed_file(&history, file, ascii)?;
        if can_undo && net.files.len() <= FILES_TRIED && !file.is_undone {
            let plan = try_undo(Scope::of_paths(&file.paths));
            shown.obstacle = plan.as_ref().err().map(|why| format!("{why:#}"));
            shown.cautions = cautions_of(plan.ok());
        } else {
            shown.cautions.clone_from(&cautions);
        }
        files.push(shown);
    }
    for file in &net.maybe {
        let shown = changed_file(&history, file, ascii)?;
        let summary = format!("maybe  {}", file.lines.text(ascii));
        files.push(ChangedFile { summary, undo_writes: Vec::new(), ..shown });
    }

    Ok(Changes {
        files,
        note: net.gap.unwrap_or_default(),
        undo,
        cautions,
        redo_writes: Vec::from_iter(redo_writes),
    })
}

fn changed_file(history: &History, file: &changes::FileChange, ascii: bool) -> Result<ChangedFile> {
    let kind = if file.is_undone { "undone" } else { file.kind.as_str() };
    let undo_writes =
        if file.is_undone { Vec::new() } else { file.paths.iter().cloned().collect() };
    // A narrow screen shows only the end of a title.
    let mut notes = Vec::from_iter(file.from.as_ref().map(|from| format!("was {from}")));
    notes.extend(Some(reports::changes::notes(history, file)?).filter(|note| !note.is_empty()));
    Ok(ChangedFile {
        obstacle: None,
        cautions: Vec::new(),
        title: file.title(),
        summary: format!("{kind}  {}", file.lines.text(ascii)),
        note: notes.join("; "),
        hunks: file.hunks(),
        undo_writes,
    })
}
