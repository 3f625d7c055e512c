//! Puts the host's orders in this machine's mailbox, each only once.

use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use subagents_core::event::Origin;
use subagents_core::wire::Order;

use super::Input;
use crate::control::mailbox::{self, Envelope, Receipt};
use crate::control::{access, stops};
use crate::monitor;
use crate::system::{System, files};

/// Shorter than the host waits, so that it never reports a failure for an answer that arrived.
const TAKEN_WITHIN: Duration = Duration::from_secs(2);
/// Longer than any order stays valid.
const MARKS_KEPT: Duration = Duration::from_secs(24 * 3600);

pub fn deliver(system: System, envelope: Envelope, sender: Sender<Input>) -> Result<()> {
    let agents = monitor::agents(system)?;
    // An agent that played the host could otherwise approve its own request.
    access::refuse_agents(&agents)?;

    // The host sends an order again if the link dropped before it heard back, so each delivered
    // order leaves a mark.
    let stamp = envelope.at;
    let source_id = envelope.agent.as_deref();
    let marks = system.paths.control().join("relayed");
    let mark = marks.join(format!("{}.{}", envelope.to.id(source_id), stamp.0));
    if mark.exists() {
        let _ = sender.send(Input::Taken(stamp));
        return Ok(());
    }
    files::remove_older(&marks, MARKS_KEPT);
    let confirm = move || {
        let _ = files::replace(&mark, b"");
        let _ = sender.send(Input::Taken(stamp));
    };

    let to = Origin { node: None, ..envelope.to.clone() };
    let id = to.id(source_id);
    // The host's clock is not this machine's.
    let envelope = Envelope { at: system.now(), seen: None, to, ..envelope };
    if envelope.order == Order::Cancel
        && let Some(child) = agents.iter().find(|agent| agent.id == id)
        && stops::interrupt(system, child, &envelope) == stops::Interrupt::Stopped
    {
        confirm();
        return Ok(());
    }

    let posted = mailbox::post(system, &envelope).context("cannot post an order on the node")?;
    // Only the sender of an answer waits until the agent has it.
    if !matches!(envelope.order, Order::Answer { .. }) {
        confirm();
        return Ok(());
    }
    thread::spawn(move || {
        if mailbox::await_receipt(&posted, TAKEN_WITHIN) == Receipt::Delivered {
            confirm();
        }
    });
    Ok(())
}
