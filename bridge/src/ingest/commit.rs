//! The one way by which an adapter's facts are stored.

use std::io;
use std::mem::take;

use subagents_core::Time;
use subagents_core::event::Origin;
use subagents_harness::check_id;
use subagents_harness::facts::Facts;

use crate::changes::spool;
use crate::control::mailbox;
use crate::ingest::identity::Identity;
use crate::store::{Journal, problems, requests};
use crate::system::System;

/// Commits facts from a reporter that lives on, and so has nobody to give an error to. What goes
/// wrong is counted for `doctor`.
pub fn record(system: System, facts: &mut Facts, from: &Origin) {
    if let Err(error) = commit(system, system.now(), &mut Identity::fixed(from), facts) {
        problems::count(system, &from.harness, &format!("cannot write the journal: {error}"));
    }
}

/// Takes everything but the `failure` out of `facts`, and stores it. An error is the journal's,
/// and does not keep the edits from being stored.
pub fn commit(
    system: System,
    at: Time,
    identity: &mut Identity,
    facts: &mut Facts,
) -> io::Result<()> {
    let harness = identity.main.harness.clone();
    count_unknown(system, &harness, facts);
    drop_invalid_children(system, &harness, facts);

    // A request must be readable by the time that its question shows.
    for request in take(&mut facts.requests) {
        let agent = request.agent.as_deref();
        let id = identity.origin_of(agent).id(agent);
        requests::keep(system, id, &request.key, &request.in_full, &request.choices);
    }

    let events = identity.events(at, take(&mut facts.items));
    let appended = Journal::new(system).append_and_compact(&events);
    mailbox::expire_for_ended(system, &events);
    requests::discard_for_ended(system, &events);

    let calls = take(&mut facts.file_calls)
        .into_iter()
        .map(|call| (identity.origin_of(call.agent.as_deref()).clone(), call));
    spool::note_work(system, &events);
    spool::calls::note_all(system, at, &events, calls.collect());
    spool::note_ends(system, &events);
    appended
}

pub fn count_unknown(system: System, harness: &str, facts: &mut Facts) {
    for unknown in take(&mut facts.unknown) {
        problems::count_unknown(system, harness, &unknown);
    }
}

fn drop_invalid_children(system: System, harness: &str, facts: &mut Facts) {
    facts.items.retain(|(child, _)| {
        let Some(Err(error)) = child.as_deref().map(check_id) else { return true };
        problems::count(system, harness, &format!("refused a child: {error}"));
        false
    });
    facts.file_calls.retain(|call| call.agent.as_deref().is_none_or(|id| check_id(id).is_ok()));
}
