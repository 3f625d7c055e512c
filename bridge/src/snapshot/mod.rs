//! Snapshots: a reporter says what is, and we work out what changed.

mod changes;
mod document;
mod stream;

use anyhow::{Context, Result};
use subagents_core::event::Origin;
use subagents_core::registry::GroupId;
use subagents_core::tree::Agent;

pub use self::changes::check_limits;
pub use self::document::{Child, Snapshot, parse};
pub use self::stream::Documents;
use crate::origin::{self, Told};
use crate::present::Present;
use crate::{adapters, clock, files, paths};

/// One source of children under the pane that this process runs in.
pub struct Reporter {
    pub from: Origin,
    present: Present,
    located: bool,
}

impl Reporter {
    pub fn new(harness: &str, source: &str) -> Result<Self> {
        Self::of(origin::from_env(harness, source, true))
    }

    pub fn of(from: Origin) -> Result<Self> {
        Ok(Self { from, present: Present::load()?, located: false })
    }

    pub fn submit(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.update(|from, pane| changes::between(from, pane, snapshot, clock::now()))
    }

    /// Records the facts that `decide` draws from the pane's agents as they are now.
    pub fn update(
        &mut self,
        decide: impl FnOnce(&Origin, &[Agent]) -> Result<Vec<Told>>,
    ) -> Result<()> {
        let cannot_write = || format!("cannot write the journal in {}", paths::journal().display());
        // Two reporters must not both decide from the same past.
        let turn = files::open_append(&paths::journal().join("report.lock"));
        let turn = turn.with_context(cannot_write)?;
        turn.lock()?;
        self.present.catch_up(|_, _| {})?;
        let pane = self.present.registry.group(GroupId::of(&self.from));
        let mut facts = decide(&self.from, &pane)?;
        if !facts.is_empty() && !std::mem::replace(&mut self.located, true) {
            facts.extend(origin::locate(adapters::find(&self.from.harness)));
        }
        let events = origin::stamp(clock::now(), &self.from, facts);
        self.present.journal.append(&events).with_context(cannot_write)?;
        drop(turn);
        let _ = self.present.save_if_due();
        Ok(())
    }
}
