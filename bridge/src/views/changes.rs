//! An agent's changes as the viewer takes them.

use std::collections::BTreeSet;
use std::slice;

use anyhow::Result;
use subagents_core::Agent;
use subagents_history::History;
use subagents_viewer::{ChangedFile, Changes, Offer};

use crate::changes::undo::unfinished::{self, Note};
use crate::changes::undo::{Plan, last_undo};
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
    let net = changes::Changes::of(&history, agents, &[])?;
    let unfinished = unfinished::of_agent(system, &history, agent.id)?;
    let undo = match undoing {
        Undoing::Offered => super::offer(undo::check(agents)),
        Undoing::Hidden => Offer::Hidden,
    };

    let mut redo_writes: BTreeSet<_> = unfinished.iter().flat_map(Note::paths).cloned().collect();
    if let Some((_, undone)) = last_undo(&history, agent.id)? {
        redo_writes.extend(undone.files.iter().flat_map(|file| file.paths()).cloned());
    }

    let tries_undo = matches!(undo, Offer::Available) && net.files.len() <= FILES_TRIED;
    let mut files = Vec::new();
    for file in &net.files {
        let mut obstacle = None;
        if tries_undo && !file.is_undone {
            let paths: Vec<_> = file.paths.iter().map(Into::into).collect();
            let plan = Plan::undo(&history, agents, &paths, &unfinished);
            obstacle = plan.err().map(|why| format!("{why:#}"));
        }
        files.push(ChangedFile { obstacle, ..changed_file(&history, file, ascii)? });
    }

    Ok(Changes {
        files,
        note: net.gap.unwrap_or_default(),
        undo,
        redo_writes: Vec::from_iter(redo_writes),
    })
}

fn changed_file(history: &History, file: &changes::FileChange, ascii: bool) -> Result<ChangedFile> {
    let kind = if file.is_undone { "undone" } else { file.kind.as_str() };
    let undo_writes =
        if file.is_undone { Vec::new() } else { file.paths.iter().cloned().collect() };
    Ok(ChangedFile {
        obstacle: None,
        title: file.title(),
        summary: format!("{kind}  {}", file.lines.text(ascii)),
        note: reports::changes::notes(history, file)?,
        hunks: file.hunks(),
        undo_writes,
    })
}
