//! One node's link, on a thread of its own: it connects, pulls, and comes back after a fault.

mod handle;
mod store;

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use subagents_core::text;

use self::handle::Shared;
pub use self::handle::{Handle, Pending};
use self::store::Store;
use super::connection::Connection;
use super::mirror::Wanted;
use super::protocol::{self, Ask, Batch};
use super::state::Phase;
use crate::control::mailbox::{self, Envelope, Receipt};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// A link that lasted this long was not a failed attempt.
const STEADY_AFTER: Duration = Duration::from_secs(5);
/// This long after connecting, a node counts as online even if it has more events to send.
const CATCH_UP_WITHIN: Duration = Duration::from_secs(1);
/// The rest after a batch, which holds a node to 2,000 events and 4 MB a second.
const REST_PER_EVENT: Duration = Duration::from_micros(500);
const REST_PER_KILOBYTE: Duration = Duration::from_micros(250);
const LEAST_REST: Duration = Duration::from_millis(5);

struct Link {
    shared: Arc<Shared>,
    store: Store,
}

impl Link {
    fn run(mut self) {
        let mut pause = FIRST_RETRY;
        loop {
            let began = Instant::now();
            let outcome = self.connect_and_pull();
            if self.shared.is_stopped() {
                self.store.record_stop();
                return;
            }

            if self.store.state.phase == Phase::Online && began.elapsed() > STEADY_AFTER {
                pause = FIRST_RETRY;
            }
            self.store.went_down(outcome.err());
            self.shared.pause(pause);
            pause = (pause * 2).min(LONGEST_RETRY);
        }
    }

    /// Returns `Ok` only when the link is stopped.
    fn connect_and_pull(&mut self) -> Result<()> {
        if self.shared.is_stopped() {
            return Ok(());
        }
        let mut connection = Connection::to_bridge(&self.store.state.command)?;
        self.shared.set_waker(connection.waker());
        let hello = connection.greeting(|| self.shared.is_stopped())?.usable()?;
        self.store.state.version = Some(text::label(&hello.version));
        connection.ask(&self.store.resume())?;

        let system = self.store.system;
        let connected_at = Instant::now();
        // The orders that this connection has carried, and that are still in the mailbox.
        let mut posted = Vec::new();
        loop {
            let views = self.shared.pending().views;
            let asked_at = system.now();
            let progress = views.iter().filter_map(Wanted::progress).collect();
            connection.ask(&Ask::Pull { views: progress })?;
            let Some(line) = self.await_batch(&mut connection, &views, &mut posted)? else {
                return Ok(());
            };

            let batch: Batch =
                protocol::parse(&line).context("it sent a line that is not a batch")?;
            let caught_up = !batch.has_more || connected_at.elapsed() > CATCH_UP_WITHIN;
            self.store.keep(&batch, asked_at, caught_up)?;
            for piece in &batch.pieces {
                for view in &views {
                    view.append(piece).context("cannot copy a transcript")?;
                }
            }
            self.settle_orders(&batch, &posted);

            thread::sleep(rest_after(&batch, line.len()));
        }
    }

    /// Gives a receipt to each posted order that the node has taken or refused. The node names an
    /// order by its time.
    fn settle_orders(&self, batch: &Batch, posted: &[Envelope]) {
        let system = self.store.system;
        if !posted.is_empty() {
            let is_taken = |envelope: &Envelope| {
                posted.contains(envelope) && batch.taken.contains(&envelope.at)
            };
            mailbox::settle(system, None, is_taken, &Receipt::Delivered);
        }
        for order in posted {
            if let Some(refusal) = batch.refused.iter().find(|refusal| refusal.at == order.at) {
                let receipt = Receipt::Refused(text::label(&refusal.why));
                mailbox::settle(system, None, |envelope| envelope == order, &receipt);
            }
        }
    }

    /// Waits for the answer to a pull, and passes orders on meanwhile. None if the link is to stop.
    fn await_batch(
        &self,
        connection: &mut Connection,
        views: &[Wanted],
        posted: &mut Vec<Envelope>,
    ) -> Result<Option<Vec<u8>>> {
        let deadline = Instant::now() + protocol::DEAD_AFTER;
        while !self.shared.is_stopped() {
            let pending = self.shared.pending();
            for envelope in pending.envelopes.iter().filter(|envelope| !posted.contains(envelope)) {
                connection.ask(&Ask::Order(envelope.clone()))?;
            }
            *posted = pending.envelopes;
            if pending.views != views {
                // End the open pull, so that the next one can name the new views.
                connection.ask(&Ask::Hurry)?;
            }
            if let Some(line) = connection.next(deadline)? {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }
}

fn rest_after(batch: &Batch, bytes: usize) -> Duration {
    let for_events = REST_PER_EVENT * batch.events.len() as u32;
    let for_bytes = REST_PER_KILOBYTE * (bytes / 1000) as u32;
    for_events.max(for_bytes).max(LEAST_REST)
}
