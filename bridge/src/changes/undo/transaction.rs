//! Writes a plan, all or nothing.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, ensure};
use subagents_core::event::{Event, Fact, Undone};
use subagents_core::{Time, text};

use super::Plan;
use super::plan::Rewrite;
use super::unfinished::{self, Note, NotedFile};
use crate::changes::discarded;
use crate::changes::disk::Content;
use crate::changes::spool::{self, note};
use crate::store::{HistoryStore, Journal};
use crate::system::{System, files};

const UNCHANGED: &str = "nothing was changed";

/// The undo lock. Only its holder may write working files.
pub struct UndoLock<'a> {
    system: System,
    stored: &'a mut HistoryStore,
    _lock: File,
}

impl<'a> UndoLock<'a> {
    pub fn acquire(system: System, stored: &'a mut HistoryStore) -> Result<Self> {
        let lock = files::open_append(&system.paths.control().join("undo-turn.lock"))?;
        lock.lock()?;
        stored.flush()?;
        Ok(Self { system, stored, _lock: lock })
    }

    /// Writes the plan. Once `interrupted` is set, puts back what was written and fails.
    pub fn write(&mut self, plan: &Plan, by: &str, interrupted: &AtomicBool) -> Result<()> {
        let rewrites = plan.files.iter().map(|(path, file)| {
            let NotedFile { old, new, .. } = noted_file(path, file);
            note::Rewrite { path: path.into(), old, new }
        });
        spool::sync(self.system, self.stored).context(UNCHANGED)?;
        spool::require_synced(self.stored)?;
        spool::expect_undo(self.system, rewrites.collect()).context(UNCHANGED)?;
        let outcome = self.write_and_record(plan, by, interrupted);
        // This also tells the recorder that the undo is over.
        let _ = spool::sync(self.system, self.stored);
        outcome
    }

    fn write_and_record(&mut self, plan: &Plan, by: &str, interrupted: &AtomicBool) -> Result<()> {
        let at = self.system.now();
        let undone = plan.to_fact(by, self.stored.history.next_position(at).context(UNCHANGED)?);
        self.prepare(plan, at, &undone).context(UNCHANGED)?;

        let mut written = Vec::new();
        let outcome = write_files(plan, interrupted, &mut written)
            .and_then(|()| self.record(plan, at, undone.clone()));
        if let Err(error) = outcome {
            return Err(self.roll_back(plan, at, &written, error));
        }
        self.remove_notes(|note| note.agent == plan.agent.id)
            .and_then(|()| Ok(self.stored.history.set_heads(&undone.files)?))
            .and_then(|()| self.stored.flush())
            .and_then(|()| {
                let paths = Vec::from_iter(plan.changed_paths());
                discarded::end_warnings(self.system, self.stored, &paths)
            })
            .context("the files were written, but the history could not be updated")
    }

    /// Checks that the plan still holds, and stores all that a recovery would need.
    fn prepare(&mut self, plan: &Plan, at: Time, undone: &Undone) -> Result<()> {
        ensure!(
            self.stored.keeps_content,
            "with `content = false`, what is taken out could not be kept"
        );
        // A person may have taken long to agree.
        for (path, file) in &plan.files {
            let name = text::label(path);
            let current = file.root.read(path).with_context(|| format!("cannot read {name}"))?;
            ensure!(current == file.old, "{name} has changed since it was listed");
        }

        let files: Vec<_> = plan.files.iter().map(|(path, file)| noted_file(path, file)).collect();
        let recorded = undone.files.iter().flat_map(|file| file.versions());
        let versions = files.iter().flat_map(|file| file.old.iter().chain(&file.new));
        let owner = plan.agent.event(at, Fact::Alive);
        self.stored.history.keep_versions(&owner, recorded.chain(versions), plan.texts())?;

        let mut notes = unfinished::all(self.system, &self.stored.history)?;
        for note in notes.iter().filter(|note| note.agent == plan.agent.id) {
            for file in &note.files {
                let _ = file.root.remove_draft(&file.path);
            }
        }
        notes.push(Note {
            agent: plan.agent.id,
            at,
            direction: plan.direction,
            recorded_files: undone.files.len(),
            files,
        });
        unfinished::save(self.system, notes)
    }

    fn record(&self, plan: &Plan, at: Time, undone: Undone) -> Result<()> {
        let events: Vec<Event> = undone
            .into_parts()
            .into_iter()
            .map(|part| plan.agent.event(at, Fact::Undone(Box::new(part))))
            .collect();
        Journal::new(self.system).append(&events).context("cannot write the journal")?;
        Ok(())
    }

    /// Puts back the files that were written, and returns the error with what became of them.
    fn roll_back(
        &self,
        plan: &Plan,
        at: Time,
        written: &[&str],
        error: anyhow::Error,
    ) -> anyhow::Error {
        let mut stuck = Vec::new();
        for path in written.iter().rev() {
            let file = &plan.files[*path];
            if file.root.replace(path, &file.new, &file.old).is_err() {
                stuck.push(text::label(path));
            }
        }
        if stuck.is_empty() {
            let _ = self.remove_notes(|note| note.agent == plan.agent.id && note.at == at);
            return error.context(UNCHANGED);
        }
        anyhow!(
            "{error:#}. These files were written and could not be put back: {}. `{} {}` tries again",
            stuck.join(", "),
            plan.direction.opposite().command(),
            plan.agent.id.short(),
        )
    }

    fn remove_notes(&self, is_settled: impl Fn(&Note) -> bool) -> Result<()> {
        let mut notes = unfinished::all(self.system, &self.stored.history)?;
        notes.retain(|note| !is_settled(note));
        unfinished::save(self.system, notes)
    }
}

fn noted_file(path: &str, file: &Rewrite) -> NotedFile {
    NotedFile {
        root: file.root.clone(),
        path: path.to_owned(),
        old: file.old.as_ref().map(Content::version),
        new: file.new.as_ref().map(Content::version),
    }
}

fn write_files<'p>(
    plan: &'p Plan,
    interrupted: &AtomicBool,
    written: &mut Vec<&'p str>,
) -> Result<()> {
    for (path, file) in &plan.files {
        ensure!(!interrupted.load(Ordering::SeqCst), "it was interrupted");
        let replaced = file.root.replace(path, &file.old, &file.new);
        replaced.with_context(|| format!("cannot write {}", text::label(path)))?;
        written.push(path);
    }
    Ok(())
}
