//! What a past agent's calls need beyond their facts: a time each, and the mark of a cancel.

use std::collections::{HashMap, HashSet};

use subagents_core::Time;

/// How our hooks' reason begins when they deny the calls of a cancelled child.
const CANCELLED: &str = "The user cancelled this subagent.";
/// A harness may put this much of its own before that reason.
const PREAMBLE_BYTES: usize = 160;

/// The registry takes two calls with one time for one call, and a harness dates whole batches alike.
#[derive(Default)]
pub struct CallTimes {
    taken: HashSet<Time>,
    latest_by_id: HashMap<String, Start>,
}

struct Start {
    stated: Time,
    given: Time,
}

impl CallTimes {
    /// The first free moment from the stated one on. None if the call is written a second time.
    pub fn start(&mut self, id: &str, stated: Time) -> Option<Time> {
        if self.latest_by_id.get(id).is_some_and(|known| known.stated == stated) {
            return None;
        }
        let given = stated.and_moments_after().find(|moment| self.taken.insert(*moment))?;
        self.latest_by_id.insert(id.to_owned(), Start { stated, given });
        Some(given)
    }

    /// A call never ends before its start.
    pub fn end(&self, id: &str, stated: Time) -> Time {
        self.latest_by_id.get(id).map_or(stated, |start| stated.max(start.given))
    }
}

/// Whether a call's result is our denial. One that has the words in quotes only cites it.
pub fn tells_of_cancel(result: &str) -> bool {
    let head = &result[..result.floor_char_boundary(PREAMBLE_BYTES + CANCELLED.len())];
    head.split_once(CANCELLED).is_some_and(|(before, _)| !before.ends_with(['"', '`']))
}

#[cfg(test)]
mod tests {
    use subagents_core::wire::Order;

    use super::*;
    use crate::hooks::reply::refusal;

    #[test]
    fn the_denial_that_hooks_send_is_known_and_a_quotation_is_not() {
        let denial = refusal(&[Order::Cancel]).unwrap();
        assert!(tells_of_cancel(&format!("Blocked by a hook: {denial}")));
        assert!(!tells_of_cancel(&format!("reply.rs:7: let why = \"{denial}\";")));
    }
}
