//! An agent's changes as the viewer takes them.

use std::collections::BTreeSet;
use std::slice;

use anyhow::Result;
use subagents_core::Agent;
use subagents_viewer::{ChangedFile, Changes, Offer};

use crate::changes::undo::unfinished::{self, Note};
use crate::changes::undo::{Plan, last_undo};
use crate::control::undo;
use crate::system::System;
use crate::{changes, monitor, reports};

/// Of more files, a conflict is found only once the undo is confirmed.
const FILES_TRIED: usize = 30;

pub fn of(system: System, agent: &Agent, may_undo: bool, ascii: bool) -> Result<Changes> {
    let (history, agents) = (monitor::update_history(system)?.history, slice::from_ref(agent));
    let own = changes::Changes::of(&history, agents, &[])?;
    let unfinished = unfinished::of_agent(system, &history, agent.id)?;
    let is_tried = may_undo && own.files.len() <= FILES_TRIED && undo::check(agents).is_ok();
    let file = |file: &changes::FileChange| {
        let kind = if file.is_undone { "undone" } else { file.kind.word() };
        let paths: Vec<_> = file.paths.iter().map(Into::into).collect();
        let tried = (is_tried && !file.is_undone)
            .then(|| Plan::undo(&history, agents, &paths, &unfinished));
        Ok(ChangedFile {
            obstacle: tried.and_then(Result::err).map(|why| format!("{why:#}")),
            title: file.title(),
            summary: format!("{kind}  {}", file.lines.text(ascii)),
            note: reports::changes::notes(&history, file)?,
            hunks: file.hunks(),
            undo_writes: file.paths.iter().filter(|_| !file.is_undone).cloned().collect(),
        })
    };
    let mut redo_writes: BTreeSet<_> = unfinished.iter().flat_map(Note::paths).cloned().collect();
    if let Some((_, undone)) = last_undo(&history, agent.id)? {
        redo_writes.extend(undone.files.iter().flat_map(|file| file.paths()).cloned());
    }
    Ok(Changes {
        files: own.files.iter().map(file).collect::<Result<_>>()?,
        note: own.gap.unwrap_or_default(),
        undo: match undo::check(agents) {
            _ if !may_undo => Offer::Hidden,
            Ok(()) => Offer::Available,
            Err(why) => Offer::Unavailable(why.to_string()),
        },
        redo_writes: Vec::from_iter(redo_writes),
    })
}
