//! Puts the host's orders in this machine's mailbox, each only once.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use subagents_core::event::Origin;

use super::{Bell, News};
use crate::door::access;
use crate::door::mailbox::{self, Letter, Order};
use crate::present::Present;
use crate::{files, paths};

/// Shorter than the host waits, so that it never reports a failure for an answer that arrived.
const TAKEN_WITHIN: Duration = Duration::from_secs(2);
/// Longer than any order stays valid.
const RECEIPTS_KEPT: Duration = Duration::from_secs(24 * 3600);

pub fn hand_on(letter: Letter, bell: &Bell) -> Result<()> {
    // An agent that played the host could otherwise approve its own request.
    access::refuse_agents(&Present::agents_now()?)?;
    let (stamp, agent) = (letter.at, letter.agent.as_deref());
    // The host sends an order again if the link dropped before it heard back.
    let receipts = paths::door().join("relayed");
    let receipt = receipts.join(format!("{}.{}", letter.to.id(agent), stamp.0));
    if receipt.exists() {
        bell.ring(News::Taken(stamp));
        return Ok(());
    }
    files::remove_older(&receipts, RECEIPTS_KEPT);
    let is_answer = matches!(letter.order, Order::Answer { .. });
    let posted = mailbox::post(&Origin { node: None, ..letter.to }, agent, letter.order);
    let (posted, bell) = (posted.context("cannot post an order on the node")?, bell.clone());
    let confirm = move || {
        let _ = files::replace(&receipt, b"");
        bell.ring(News::Taken(stamp));
    };
    if !is_answer {
        confirm();
        return Ok(());
    }
    thread::spawn(move || {
        if mailbox::is_taken_within(&posted, TAKEN_WITHIN) {
            confirm();
        }
    });
    Ok(())
}
