//! Facts coming in: from hooks, extensions, snapshots, tasks and commands under `run`.

mod echo;
pub mod hook;
mod hook_orders;
pub mod hooks;
pub mod identity;
pub mod import;
pub mod listen;
pub mod locate;
pub mod run;
pub mod snapshot;
pub mod tasks;

use subagents_core::event::Origin;
use subagents_harness::check_id;
use subagents_harness::facts::Facts;

use crate::changes::spool;
use crate::control::mailbox;
use crate::store::journal::{Journal, stamp};
use crate::store::{problems, requests};
use crate::system::System;

/// Moves gathered facts into the journal. What cannot go there is counted for `doctor`.
pub fn record(system: System, facts: &mut Facts, from: &Origin) {
    let count = |problem: String| problems::count(system, &from.harness, &problem);
    for unknown in facts.unknown.drain(..) {
        problems::count_unknown(system, &from.harness, &unknown);
    }
    for (agent, key, in_full, choices) in facts.requests.drain(..) {
        requests::keep(system, from.id(agent.as_deref()), &key, &in_full, &choices);
    }
    let valid = facts.items.drain(..).filter(|(agent, _)| {
        let checked = agent.as_deref().map_or(Ok(()), check_id);
        checked.map_err(|error| count(format!("refused a child: {error}"))).is_ok()
    });
    let at = system.now();
    let events = stamp(at, from, valid);
    if let Err(error) = Journal::new(system).append_and_compact(&events) {
        count(format!("cannot write the journal: {error}"));
    }
    mailbox::expire_for_ended(system, &events);
    requests::discard_for_ended(system, &events);
    let ended =
        facts.file_calls.drain(..).filter(|it| it.agent.iter().all(|id| check_id(id).is_ok()));
    spool::submit(system, at, ended.map(|call| (from.clone(), call)));
}
