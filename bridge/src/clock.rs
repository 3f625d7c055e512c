//! The one place that reads the time.

use std::time::SystemTime;

use subagents_core::time::Time;

pub fn now() -> Time {
    Time::from_system(SystemTime::now())
}

/// `2026-01-05T10:02:11.204Z`.
pub fn rfc3339(time: Time) -> String {
    format!("{:.3}", jiff::Timestamp::from_microsecond(time.0).unwrap_or_default())
}

pub fn parse_rfc3339(text: &str) -> Option<Time> {
    text.parse::<jiff::Timestamp>().ok().map(|stamp| Time(stamp.as_microsecond()))
}
