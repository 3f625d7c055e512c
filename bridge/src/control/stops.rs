//! What follows from a cancel that has reached a child, and stopping one through its harness's server.

use subagents_core::Agent;
use subagents_core::event::{Connection, Ending, Fact, Origin};
use subagents_core::wire::Order;

use crate::control::connection;
use crate::control::mailbox::{self, Envelope};
use crate::store::Journal;
use crate::system::System;

pub fn ending() -> Fact {
    Fact::End { status: Ending::Cancelled, reason: Some("cancelled by a person".to_owned()) }
}

/// Leaves a cancel's notice for the parent's next step.
pub fn tell_parent(system: System, parents_origin: &Origin, cancel: &Envelope) {
    let Some(text) = cancel.notice.clone() else { return };
    let parent = cancel.parent.as_deref();
    let _ = mailbox::post(
        system,
        &Envelope::new(system, parents_origin, parent, Order::Steer { text }),
    );
}

/// Whether the server stopped the child. None if there is no such way to it from this machine.
pub fn interrupt(system: System, child: &Agent, cancel: &Envelope) -> Option<bool> {
    let adapter = connection::adapter(child)?;
    let interrupt = adapter.interrupt.filter(|_| child.is_local() && child.source_id.is_some())?;
    let outcome = interrupt(child, cancel.notice.as_deref().filter(|_| cancel.parent.is_none()));
    let fact = match outcome {
        Ok(_) => ending(),
        Err(_) => {
            Fact::Connected(Connection { cancel_waits: true, ..connection::of_harness(adapter) })
        }
    };
    // Dated before the harness's own record of the end, which does not say who caused it.
    let events = [child.event(cancel.at, fact)];
    let _ = Journal::new(system).append(&events);
    mailbox::expire_for_ended(system, &events);
    if let Ok(false) = outcome {
        tell_parent(system, &child.origin, cancel);
    }
    Some(outcome.is_ok())
}
