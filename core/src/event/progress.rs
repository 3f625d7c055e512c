//! How far an agent is through its plan, and through its account's allowance.

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// The steps of the list that an agent keeps for itself.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Plan {
    pub done: u32,
    pub total: u32,
}

impl std::fmt::Display for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}/{}", self.done, self.total)
    }
}

/// One window of a provider's rate limit.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct RateLimit {
    /// The window's length, such as `5h`, or else the harness's name for it.
    pub window: String,
    pub used_percent: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Time>,
}

impl RateLimit {
    /// When the last of the windows that are used up at `now` resets.
    pub fn blocked_until(windows: &[Self], now: Time) -> Option<Time> {
        let full = windows.iter().filter(|window| window.used_percent >= 100);
        full.filter_map(|window| window.resets_at).max().filter(|at| *at > now)
    }
}
