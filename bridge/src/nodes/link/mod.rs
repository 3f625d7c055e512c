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
const LAST_RETRY: Duration = Duration::from_secs(30);
/// A link that lasted this long was not a failed attempt.
const STEADY_AFTER: Duration = Duration::from_secs(5);
/// A node that never catches up is not waited for beyond this.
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
            let outcome = self.converse();
            if self.shared.is_stopped() {
                return self.store.let_go();
            }
            if self.store.state.phase == Phase::Online && began.elapsed() > STEADY_AFTER {
                pause = FIRST_RETRY;
            }
            self.store.went_down(outcome.err());
            self.shared.pause(pause);
            pause = (pause * 2).min(LAST_RETRY);
        }
    }

    /// Returns `Ok` only when it is stopped.
    fn converse(&mut self) -> Result<()> {
        if self.shared.is_stopped() {
            return Ok(());
        }
        let mut connection = Connection::to_bridge(&self.store.state.command)?;
        self.shared.set_waker(connection.waker());
        let hello = connection.greeting(|| self.shared.is_stopped())?.usable()?;
        self.store.state.version = Some(text::label(&hello.version));
        connection.ask(&self.store.resume())?;

        let system = self.store.system;
        let (connected, mut posted) = (Instant::now(), Vec::new());
        loop {
            let (views, asked_at) = (self.shared.pending().views, system.now());
            connection
                .ask(&Ask::Pull { views: views.iter().filter_map(Wanted::progress).collect() })?;
            let Some(line) = self.await_batch(&mut connection, &views, &mut posted)? else {
                return Ok(());
            };
            let batch: Batch =
                serde_json::from_slice(&line).context("it sent a line that is not a batch")?;
            let caught_up = !batch.more || connected.elapsed() > CATCH_UP_WITHIN;
            self.store.keep(&batch, asked_at, caught_up)?;
            for piece in &batch.pieces {
                views
                    .iter()
                    .try_for_each(|it| it.take(piece))
                    .context("cannot copy a transcript")?;
            }
            if !posted.is_empty() {
                let is_taken = |it: &Envelope| posted.contains(it) && batch.taken.contains(&it.at);
                mailbox::settle(system, None, is_taken, &Receipt::Delivered);
            }
            if let Some(why) = &batch.refusal {
                let receipt = Receipt::Refused(text::label(why));
                mailbox::settle(system, None, |it| posted.contains(it), &receipt);
            }
            let rest = REST_PER_EVENT * batch.events.len() as u32;
            thread::sleep(rest.max(REST_PER_KILOBYTE * (line.len() / 1000) as u32).max(LEAST_REST));
        }
    }

    /// Passes orders on while it waits. None means that the link is to stop.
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
                connection.ask(&Ask::Hurry)?;
            }
            if let Some(line) = connection.next(deadline)? {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }
}
