//! One node's link, on a thread of its own: it connects, pulls, and comes back after a fault.

mod handle;
mod store;

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use subagents_core::text;

use self::handle::Desk;
pub use self::handle::{Errands, Handle};
use self::store::Store;
use super::connection::Connection;
use super::mirror::Wanted;
use super::protocol::{self, Ask, Batch};
use super::standing::Phase;
use crate::clock;
use crate::door::mailbox::{self, Letter};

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
    desk: Arc<Desk>,
    store: Store,
}

impl Link {
    fn run(mut self) {
        let mut pause = FIRST_RETRY;
        loop {
            let began = Instant::now();
            let outcome = self.converse();
            if self.desk.is_stopped() {
                return self.store.let_go();
            }
            if self.store.standing.phase == Phase::Online && began.elapsed() > STEADY_AFTER {
                pause = FIRST_RETRY;
            }
            self.store.went_down(outcome.err());
            self.desk.pause(pause);
            pause = (pause * 2).min(LAST_RETRY);
        }
    }

    /// Ends well only when told to stop.
    fn converse(&mut self) -> Result<()> {
        if self.desk.is_stopped() {
            return Ok(());
        }
        let mut connection = Connection::to_bridge(&self.store.standing.command)?;
        self.desk.ring_through(connection.nudger());
        let hello = connection.greeting(|| self.desk.is_stopped())?.usable()?;
        self.store.standing.version = Some(text::label(&hello.version));
        connection.ask(&self.store.resume())?;

        let (connected, mut posted) = (Instant::now(), Vec::new());
        loop {
            let (views, asked_at) = (self.desk.errands().views, clock::now());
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
                    .try_for_each(|view| view.take(piece))
                    .context("cannot copy a transcript")?;
            }
            for letter in posted.iter().filter(|letter| batch.taken.contains(&letter.at)) {
                mailbox::take(Some(letter.to.id(None)), |waiting| waiting == letter);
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
        posted: &mut Vec<Letter>,
    ) -> Result<Option<Vec<u8>>> {
        let deadline = Instant::now() + protocol::DEAD_AFTER;
        while !self.desk.is_stopped() {
            let errands = self.desk.errands();
            for letter in errands.letters.iter().filter(|letter| !posted.contains(letter)) {
                connection.ask(&Ask::Order(letter.clone()))?;
            }
            *posted = errands.letters;
            if errands.views != views {
                connection.ask(&Ask::Hurry)?;
            }
            if let Some(line) = connection.next(deadline)? {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }
}
