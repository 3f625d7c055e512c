//! Snapshots: a reporter says what is, and we work out what changed.

mod changes;
mod document;
mod stream;

use anyhow::{Context, Result};
use subagents_core::Agent;
use subagents_core::event::{About, Fact, Origin};
use subagents_core::registry::GroupId;
use subagents_harness::AgentFact;

pub use self::changes::check_limits;
pub use self::document::{Child, Snapshot, parse};
pub use self::stream::Documents;
use crate::ingest::locate;
use crate::store::LiveRegistry;
use crate::store::journal::stamp;
use crate::system::{System, files};
use crate::zellij::pane;

/// One source of children under the pane that this process runs in.
pub struct Reporter {
    system: System,
    pub from: Origin,
    live: LiveRegistry,
    located: bool,
}

impl Reporter {
    pub fn new(system: System, harness: &str, source: &str) -> Result<Self> {
        Self::of(system, pane::children_only_origin(harness, source))
    }

    pub fn of(system: System, from: Origin) -> Result<Self> {
        Ok(Self { system, from, live: LiveRegistry::load(system)?, located: false })
    }

    pub fn submit(&mut self, snapshot: &Snapshot) -> Result<()> {
        let system = self.system;
        self.update(|from, pane| changes::between(from, pane, snapshot, system.now()))
    }

    /// Records the facts that `decide` draws from the pane's agents as they are now.
    pub fn update(
        &mut self,
        decide: impl FnOnce(&Origin, &[Agent]) -> Result<Vec<AgentFact>>,
    ) -> Result<()> {
        // Two reporters must not both decide from the same past.
        let lock = files::open_append(&self.system.paths.journal().join("report.lock"));
        let lock = lock.with_context(|| self.cannot_write())?;
        lock.lock()?;

        self.live.catch_up(|_, _| {})?;
        let pane = self.live.registry.group(GroupId::of(&self.from));
        let mut facts = decide(&self.from, &pane)?;
        if !facts.is_empty() && !self.located {
            self.located = true;
            facts.extend(locate::reporter(subagents_harness::find(&self.from.harness)));
            facts.push((None, Fact::Describe(About { cwd: locate::cwd(), ..About::default() })));
        }

        let events = stamp(self.system.now(), &self.from, facts);
        self.live.journal.check_room().with_context(|| self.cannot_write())?;
        self.live.journal.append_and_compact(&events).with_context(|| self.cannot_write())?;
        drop(lock);

        self.live.save_if_due();
        Ok(())
    }

    fn cannot_write(&self) -> String {
        format!("cannot write the journal in {}", self.system.paths.journal().display())
    }
}
