//! The sidebar's end of the relay: it starts one when there is none, and believes only that one.

use std::time::Duration;

use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::wire::{Request, Update};

use crate::host::{Host, Job};

/// Updates that overtake a welcome are held, up to this many. Past it we ask again.
const EARLY_UPDATES: usize = 64;
/// Anyone can write to the pipe, and must not be able to make us start processes without end.
const GREET_EVERY: Duration = Duration::from_millis(500);
/// A relay that lived this long was not a failure to start.
const HEALTHY_AFTER: Duration = Duration::from_secs(5);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Link {
    /// The token and the number of the last update applied.
    joined: Option<(String, u64)>,
    early: Vec<Update>,
    greeting: bool,
    greeted_at: Time,
    /// When to greet next.
    pub due: Option<Time>,
    relay_since: Option<Time>,
    failures: u32,
    /// Why there is no relay, once trying again has not helped.
    pub trouble: Option<String>,
}

impl Link {
    pub fn is_up(&self) -> bool {
        self.joined.is_some()
    }

    pub fn greet(&mut self, host: &mut impl Host) {
        let now = host.now();
        if self.greeting {
            return;
        }
        if (self.greeted_at..self.greeted_at + GREET_EVERY).contains(&now) {
            self.due = Some(self.greeted_at + GREET_EVERY);
            return;
        }
        (self.greeting, self.greeted_at, self.due) = (true, now, None);
        host.run(Job::Tell(Request::Hello));
    }

    /// Returns the held updates that follow `state`.
    pub fn welcome(&mut self, state: &Update, host: &mut impl Host) -> Vec<Update> {
        self.joined = Some((state.token.clone(), state.seq));
        (self.greeting, self.trouble, self.failures) = (false, None, 0);
        let early = std::mem::take(&mut self.early).into_iter();
        let ours: Vec<_> = early.filter(|update| update.token == state.token).collect();
        ours.into_iter().filter_map(|update| self.receive(update, host)).collect()
    }

    /// Returns the update if it is our relay's next.
    pub fn receive(&mut self, update: Update, host: &mut impl Host) -> Option<Update> {
        if self.greeting {
            self.early.drain(..self.early.len().saturating_sub(EARLY_UPDATES));
            self.early.push(update);
            return None;
        }
        match &mut self.joined {
            Some((token, seq)) if *token == update.token && update.seq <= *seq => None,
            Some((token, seq)) if *token == update.token && update.seq - 1 == *seq => {
                *seq = update.seq;
                Some(update)
            }
            _ => {
                self.greet(host);
                None
            }
        }
    }

    pub fn greeting_failed(&mut self, no_relay: bool, cause: &str, host: &mut impl Host) {
        self.greeting = false;
        if no_relay && self.relay_since.is_none() {
            self.start_relay(host);
        } else {
            self.retry(cause, host.now());
        }
    }

    /// Starting one too many is harmless: it finds the lock taken and ends.
    pub fn start_relay(&mut self, host: &mut impl Host) {
        if self.relay_since.is_none() {
            self.relay_since = Some(host.now());
            // Its first message prompts a greeting sooner; this is for when the pipe is blocked.
            self.due = Some(host.now() + 2 * GREET_EVERY);
            self.greeted_at = Time::default();
            host.run(Job::Relay);
        }
    }

    pub fn relay_ended(&mut self, cleanly: bool, cause: &str, host: &mut impl Host) {
        let lived = self.relay_since.take().map(|since| host.now().since(since));
        if cleanly || lived.is_some_and(|lived| lived > HEALTHY_AFTER) {
            self.greet(host);
        } else {
            self.retry(cause, host.now());
        }
    }

    fn retry(&mut self, cause: &str, now: Time) {
        self.failures = self.failures.saturating_add(1);
        self.due = Some(now + (GREET_EVERY * (1 << self.failures.min(8)) / 4).min(SLOWEST_RETRY));
        if self.failures >= 3 {
            self.trouble = Some(format!("The bridge does not run: {}", text::label(cause)));
        }
    }
}
