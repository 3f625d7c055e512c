//! Facts coming in: from hooks, extensions, snapshots, tasks and commands under `run`.

mod echo;
pub mod hook;
pub mod identity;
pub mod listen;
pub mod locate;
pub mod run;
pub mod snapshot;
pub mod tasks;

use subagents_core::event::Origin;
use subagents_harness::check_id;
use subagents_harness::facts::Facts;

use crate::store::journal::{Journal, stamp};
use crate::store::{problems, requests};
use crate::system::System;

/// Moves gathered facts into the journal. What cannot go there is counted for `doctor`.
pub fn record(system: System, facts: &mut Facts, from: &Origin) {
    let count = |problem: String| problems::count(system, &from.harness, &problem);
    for unknown in facts.unknown.drain(..) {
        problems::count_unknown(system, &from.harness, &unknown);
    }
    for (agent, key, in_full) in facts.requests.drain(..) {
        requests::keep(system, from.id(agent.as_deref()), &key, &in_full);
    }
    let valid = facts.items.drain(..).filter(|(agent, _)| {
        let checked = agent.as_deref().map_or(Ok(()), check_id);
        checked.map_err(|error| count(format!("refused a child: {error}"))).is_ok()
    });
    if let Err(error) = Journal::new(system).append_and_compact(&stamp(system.now(), from, valid)) {
        count(format!("cannot write the journal: {error}"));
    }
}
