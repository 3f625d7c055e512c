//! Moments, and durations as people read them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Microseconds since the Unix epoch: fine enough to order hooks, and exact in JavaScript.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Time(pub i64);

impl Time {
    pub fn from_secs(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1_000_000))
    }

    pub fn from_millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1000))
    }

    pub fn from_system(time: std::time::SystemTime) -> Self {
        Self(0) + time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default()
    }

    /// The next moment that a `Time` can tell apart. Events are ordered by their times alone, so
    /// this is the time for an event that must come after another, with no real time between them.
    pub fn just_after(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    /// This time, and then each next moment: for events that must keep their order.
    pub fn and_moments_after(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |moment| Some(moment.just_after()))
    }

    /// The counterpart of [`Time::just_after`], for an event that must come before another.
    pub fn just_before(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    /// Zero if `earlier` is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).max(0).unsigned_abs())
    }
}

fn micros(span: Duration) -> i64 {
    i64::try_from(span.as_micros()).unwrap_or(i64::MAX)
}

impl std::ops::Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(micros(span)))
    }
}

impl std::ops::Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(micros(span)))
    }
}

/// One unit: `41s`, `12m`, `3h`, `2d`.
pub fn brief(span: Duration) -> String {
    match span.as_secs() {
        s @ 0..60 => format!("{s}s"),
        s @ 60..3600 => format!("{}m", s / 60),
        s @ 3600..86_400 => format!("{}h", s / 3600),
        s => format!("{}d", s / 86_400),
    }
}

/// Two units: `41s`, `2m 04s`, `3h 10m`.
pub fn precise(span: Duration) -> String {
    match span.as_secs() {
        s @ 0..60 => format!("{s}s"),
        s @ 60..3600 => format!("{}m {:02}s", s / 60, s % 60),
        s => format!("{}h {:02}m", s / 3600, s / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_in_their_largest_units() {
        let read = |s| (brief(Duration::from_secs(s)), precise(Duration::from_secs(s)));
        assert_eq!(read(59), ("59s".into(), "59s".into()));
        assert_eq!(read(124), ("2m".into(), "2m 04s".into()));
        assert_eq!(read(90_000), ("1d".into(), "25h 00m".into()));
    }

    #[test]
    fn a_later_moment_is_no_time_ago() {
        assert_eq!(Time(5).since(Time(9)), Duration::ZERO);
        assert_eq!(Time(i64::MIN).since(Time(i64::MAX)), Duration::ZERO);
    }
}
