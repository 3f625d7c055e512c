//! Stopping a child through its harness's server, and what follows once a cancel has reached it.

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
    let steer = Envelope::new(system, parents_origin, parent, Order::Steer { text });
    let _ = mailbox::post(system, &steer);
}

/// What came of asking a harness's server to stop a child.
#[derive(PartialEq)]
pub enum Interrupt {
    Stopped,
    Failed,
    /// There is no such way to the child from this machine.
    Unavailable,
}

pub fn interrupt(system: System, child: &Agent, cancel: &Envelope) -> Interrupt {
    let Some(adapter) = connection::adapter(child) else { return Interrupt::Unavailable };
    let Some(interrupt) = adapter.interrupt else { return Interrupt::Unavailable };
    if !child.is_local() || child.is_harness_main() {
        return Interrupt::Unavailable;
    }

    let notice_for_main = if cancel.parent.is_none() { cancel.notice.as_deref() } else { None };
    let Ok(parent_was_told) = interrupt(child, notice_for_main) else {
        let through_hooks = Connection { cancel_waits: true, ..connection::of_harness(adapter) };
        record(system, child, cancel, Fact::Connected(through_hooks));
        return Interrupt::Failed;
    };
    record(system, child, cancel, ending());
    if !parent_was_told {
        tell_parent(system, &child.origin, cancel);
    }
    Interrupt::Stopped
}

fn record(system: System, child: &Agent, cancel: &Envelope, fact: Fact) {
    // Dated before the end in the harness's transcript, which does not say who caused it.
    let events = [child.event(cancel.at, fact)];
    let _ = Journal::new(system).append(&events);
    mailbox::expire_for_ended(system, &events);
}
