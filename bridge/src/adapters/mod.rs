//! What the adapters in the `harness` crate need of this machine.

mod notes;

use subagents_harness::{Adapter, Environment};

pub use self::notes::HookNotes;
use crate::system::System;
use crate::system::process::{self, Info};

/// What an adapter may know. A hook adds the other agents, its harness's arguments and its notes.
pub fn environment(system: System) -> Environment<'static> {
    Environment {
        clock: system.clock,
        variable: |name| std::env::var_os(name),
        home: &system.paths.home,
        config_home: &system.paths.config_home,
        ..Environment::empty()
    }
}

/// The harness that started this process, directly or through a shell. None if something else did.
pub fn calling_harness(adapter: &Adapter) -> Option<Info> {
    process::ancestors().take(2).find(|info| info.runs_any(adapter.programs))
}
