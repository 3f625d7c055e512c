//! The sidebar's end of the relay: it starts a relay if none runs, and believes no other sender.

use std::time::Duration;

use subagents_core::text;
use subagents_core::time::Time;
use subagents_core::wire::{RelayMessage, Update};

use crate::host::{Host, Job};

/// Updates that overtake a welcome are held, up to this many. Past that, we greet again.
const EARLY_UPDATES: usize = 64;
/// Anyone can write to the pipe, and must not be able to make us start processes without end.
const GREET_EVERY: Duration = Duration::from_millis(500);
/// A relay that lived this long was not a failure to start.
const HEALTHY_AFTER: Duration = Duration::from_secs(5);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);

/// Where the sidebar is in one relay's stream of updates.
struct Position {
    token: String,
    seq: u64,
}

/// A greeting is a `RelayMessage::Hello`, which the relay answers with a welcome and its whole state.
#[derive(Default)]
pub struct Link {
    last_applied: Option<Position>,
    early: Vec<Update>,
    awaits_welcome: bool,
    greeted_at: Time,
    pub greeting_due: Option<Time>,
    /// When this sidebar started the relay, while that relay runs.
    relay_since: Option<Time>,
    failures: u32,
    /// Why there is no relay, once trying again has not helped.
    pub trouble: Option<String>,
}

impl Link {
    pub fn is_up(&self) -> bool {
        self.last_applied.is_some()
    }

    pub fn greet(&mut self, host: &mut impl Host) {
        let now = host.now();
        if self.awaits_welcome {
            return;
        }
        if (self.greeted_at..self.greeted_at + GREET_EVERY).contains(&now) {
            self.greeting_due = Some(self.greeted_at + GREET_EVERY);
            return;
        }
        self.awaits_welcome = true;
        self.greeted_at = now;
        self.greeting_due = None;
        host.tell(RelayMessage::Hello);
    }

    /// Returns the held updates that follow `state`.
    pub fn welcome(&mut self, state: &Update, host: &mut impl Host) -> Vec<Update> {
        self.last_applied = Some(Position { token: state.token.clone(), seq: state.seq });
        self.awaits_welcome = false;
        self.trouble = None;
        self.failures = 0;

        let mut held = Vec::new();
        for update in std::mem::take(&mut self.early) {
            if update.token == state.token {
                held.extend(self.receive(update, host));
            }
        }
        held
    }

    /// Returns the update if it is our relay's next.
    pub fn receive(&mut self, update: Update, host: &mut impl Host) -> Option<Update> {
        if self.awaits_welcome {
            self.early.drain(..self.early.len().saturating_sub(EARLY_UPDATES));
            self.early.push(update);
            return None;
        }
        if let Some(last) = &mut self.last_applied
            && last.token == update.token
        {
            if update.seq <= last.seq {
                return None;
            }
            if update.seq - 1 == last.seq {
                last.seq = update.seq;
                return Some(update);
            }
        }
        // An update was missed, or this is from another sender, which may be a new relay.
        self.greet(host);
        None
    }

    pub fn greeting_failed(&mut self, cause: &str, host: &mut impl Host) {
        self.awaits_welcome = false;
        self.retry(cause, host.now());
    }

    /// The greeting failed because no relay is listening.
    pub fn found_no_relay(&mut self, cause: &str, host: &mut impl Host) {
        self.awaits_welcome = false;
        if self.relay_since.is_none() {
            self.start_relay(host);
        } else {
            self.retry(cause, host.now());
        }
    }

    /// A relay too many is harmless: it finds the lock taken and ends.
    pub fn start_relay(&mut self, host: &mut impl Host) {
        if self.relay_since.is_none() {
            self.relay_since = Some(host.now());
            // The relay's first message prompts a greeting sooner, unless the pipe is blocked.
            self.greeting_due = Some(host.now() + 2 * GREET_EVERY);
            self.greeted_at = Time::default();
            host.run(Job::Relay);
        }
    }

    pub fn relay_ended(&mut self, status: Option<i32>, cause: &str, host: &mut impl Host) {
        let lived = self.relay_since.take().map(|since| host.now().since(since));
        if status == Some(0) || lived.is_some_and(|lived| lived > HEALTHY_AFTER) {
            self.greet(host);
        } else {
            self.retry(cause, host.now());
        }
    }

    fn retry(&mut self, cause: &str, now: Time) {
        self.failures = self.failures.saturating_add(1);
        let backoff = GREET_EVERY * (1 << self.failures.min(8)) / 4;
        self.greeting_due = Some(now + backoff.min(SLOWEST_RETRY));
        if self.failures >= 3 {
            self.trouble = Some(format!("The bridge does not run: {}", text::label(cause)));
        }
    }
}
