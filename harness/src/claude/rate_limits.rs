//! A subscription's windows, as mods are given them. Never seen: an API key has none.

use serde_json::Value;
use serde_json::value::RawValue;
use subagents_core::event::{Fact, RateLimit};
use subagents_core::{limits, text};

use crate::values::str_of;

pub fn fact(windows: &RawValue) -> Option<Fact> {
    let windows: Vec<Value> = serde_json::from_str(windows.get()).ok()?;
    let limits = windows.iter().filter_map(rate_limit).take(limits::RATE_LIMITS);
    Some(Fact::RateLimits(limits.collect()))
}

fn rate_limit(window: &Value) -> Option<RateLimit> {
    let name = str_of(&window["kind"]).replace("five_hour", "5h").replace("seven_day", "7d");
    Some(RateLimit {
        window: text::label(&name.replace('_', " ")),
        used_percent: window["percentUsed"].as_f64()? as u8,
        resets_at: crate::parse_rfc3339(str_of(&window["resetsAt"])),
    })
}
