//! Writes a plan, all or nothing. What is about to be written is noted first, so that the next undo
//! or redo can revert one that was killed half way.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use subagents_core::event::{Fact, Version};
use subagents_core::{AgentId, Time, text};

use super::Plan;
use super::root::Root;
use crate::changes::{Content, record};
use crate::store::{HistoryStore, Journal, Versioned};
use crate::system::{System, files};

const FILE: Versioned = Versioned { name: "undo.json", version: 1 };

#[derive(Default, Serialize, Deserialize)]
struct Note {
    unfinished: Option<Unfinished>,
}

#[derive(Serialize, Deserialize)]
struct Unfinished {
    /// With `at`, it names the event that is written last.
    agent: AgentId,
    at: Time,
    files: Vec<Planned>,
}

#[derive(Serialize, Deserialize)]
struct Planned {
    root: Root,
    path: String,
    old: Option<Version>,
    new: Option<Version>,
}

/// The sole right to write working files.
pub struct Turn<'a> {
    system: System,
    stored: &'a mut HistoryStore,
    _lock: File,
}

impl<'a> Turn<'a> {
    pub fn take(system: System, stored: &'a mut HistoryStore) -> Result<Self> {
        let lock = files::open_append(&system.paths.control().join("undo-turn.lock"))?;
        lock.lock()?;
        stored.flush()?;
        Ok(Self { system, stored, _lock: lock })
    }

    /// Gives the paths that it put back. A file that somebody has written since is left alone.
    pub fn revert_unfinished(&self) -> Result<Vec<String>> {
        let Note { unfinished: Some(unfinished) } = FILE.read(self.system)? else {
            return Ok(Vec::new());
        };
        let history = &self.stored.history;
        let is_finished = (history.events(unfinished.agent)?.iter())
            .any(|event| event.at == unfinished.at && matches!(event.fact, Fact::Undone(_)));
        let mut reverted = Vec::new();
        for Planned { root, path, old, new } in unfinished.files.iter().filter(|_| !is_finished) {
            let _ = root.remove_draft(path);
            if let Some((old, new)) = record::between(history, old, new)?
                && root.read(path).is_ok_and(|present| present == new)
            {
                root.write(path, &old)
                    .with_context(|| format!("cannot put back {}", text::label(path)))?;
                reverted.push(path.clone());
            }
        }
        self.note(None).map(|()| reverted)
    }

    pub fn write(&mut self, plan: &Plan, by: &str) -> Result<()> {
        ensure!(self.stored.content, "with `content = false`, what is taken out could not be kept");
        self.revert_unfinished()?;
        let event = plan.agent.event(self.system.now(), plan.fact(by));
        self.stored.history.keep_texts(&event, plan.texts())?;
        let mut files = Vec::new();
        for (path, file) in &plan.files {
            let [old, new] = [&file.old, &file.new].map(|it| it.as_ref().map(Content::version));
            files.push(Planned { root: file.root.clone(), path: path.clone(), old, new });
        }
        self.note(Some(Unfinished { agent: event.id(), at: event.at, files }))?;
        let write = || {
            for (path, file) in &plan.files {
                let name = text::label(path);
                // A person may have taken long to agree.
                ensure!(file.root.read(path)? == file.old, "{name} has just been changed");
                file.root.write(path, &file.new).with_context(|| format!("cannot write {name}"))?;
            }
            Journal::new(self.system).append(&[event]).context("cannot write the journal")
        };
        if let Err(error) = write() {
            self.revert_unfinished()?;
            return Err(error.context("nothing was changed"));
        }
        self.stored.flush()?;
        self.note(None)
    }

    fn note(&self, unfinished: Option<Unfinished>) -> Result<()> {
        FILE.change(self.system, |note: &mut Note| {
            note.unfinished = unfinished;
            Ok(())
        })
    }
}
