//! The one place that reads the time.

use std::time::{Duration, Instant, SystemTime};

use subagents_core::Time;

pub fn now() -> Time {
    Time::from_system(SystemTime::now())
}

/// `2026-01-05T10:02:11.204Z`.
pub fn rfc3339(time: Time) -> String {
    format!("{:.3}", jiff::Timestamp::from_microsecond(time.0).unwrap_or_default())
}

/// Checks every few milliseconds, until the condition holds or the time is up.
pub fn wait_until(limit: Duration, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() && began.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(3));
    }
}
