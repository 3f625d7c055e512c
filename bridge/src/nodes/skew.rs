//! The difference between a node's clock and ours.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use subagents_core::Time;

// How far the skew may be off before it is corrected, in microseconds. Lowering it can reorder
// events, so that waits for more evidence than raising it does.
const BEHIND_BY: i64 = 20_000;
const AHEAD_BY: i64 = 500_000;

/// The microseconds to add to a node's stamps. It stays put until it is shown to be wrong, so
/// that an event which is pulled twice is the same event both times.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Skew(pub i64);

impl Skew {
    /// The node's clock read `theirs` at some moment between our `earliest` and `latest`.
    pub fn correct(&mut self, theirs: Time, earliest: Time, latest: Time) {
        let least = earliest.min(latest).0.saturating_sub(theirs.0);
        let most = latest.0.saturating_sub(theirs.0);
        if self.0.saturating_add(BEHIND_BY) < least {
            self.0 = least;
        } else if self.0.saturating_sub(AHEAD_BY) > most {
            self.0 = most;
        }
    }

    /// None for a stamp from the future.
    pub fn to_our_time(self, theirs: Time, now: Time) -> Option<Time> {
        let at = Time(theirs.0.saturating_add(self.0).max(0));
        (at <= now + Duration::from_micros(AHEAD_BY.unsigned_abs())).then_some(at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_moves_only_when_a_round_trip_contradicts_it() {
        let at = Time::from_secs;
        let mut skew = Skew::default();
        skew.correct(at(101), at(100), at(109));
        assert_eq!(skew, Skew(0));
        skew.correct(at(3800), at(199), at(200));
        assert_eq!(skew.to_our_time(at(3790), at(200)), Some(at(190)));
        assert_eq!(skew.to_our_time(at(3900), at(200)), None);
        skew.correct(at(50), at(300), at(301));
        assert_eq!(skew.to_our_time(at(40), at(301)), Some(at(290)));
    }
}
