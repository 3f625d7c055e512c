//! Connecting Zellij and each harness to the bridge, and undoing that, without harm to the
//! user's own files.

pub mod doctor;
mod plan;
mod receipts;
mod write;

use std::path::Path;

use anyhow::Result;
use subagents_harness::Adapter;
use subagents_harness::settings::{Integration, Obstacle, Part};

pub use self::plan::{Change, Plan};
pub use self::receipts::Receipts;
use crate::system::System;

/// Every harness that has something to install.
pub fn harnesses() -> impl Iterator<Item = (&'static Adapter, &'static Integration)> {
    subagents_harness::ALL.iter().filter_map(|it| Some((*it, it.integration.as_ref()?)))
}

/// Its program is on the PATH, or it has been used here.
pub fn is_found(system: System, adapter: &Adapter, integration: &Integration) -> bool {
    (integration.home)(&system.environment()).is_dir() || is_on_path(adapter)
}

fn is_on_path(adapter: &Adapter) -> bool {
    adapter.programs.iter().any(|program| which::which(program).is_ok())
}

pub fn parts(system: System, integration: &Integration, bridge: &Path) -> Vec<Part> {
    (integration.parts)(&(integration.home)(&system.environment()), bridge)
}

pub fn obstacle(
    system: System,
    integration: &Integration,
    receipts: &Receipts,
) -> Result<Option<Obstacle>> {
    let written_at = |file: &Path| Some(receipts.get(file)?.at);
    let env = system.environment();
    (integration.obstacle)(&env, &(integration.home)(&env), &written_at)
}
