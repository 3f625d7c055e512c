//! Tells a deliberate key from typed-ahead or pasted text.
//!
//! The view can change under a person who is typing to the parent. So a key that acts counts
//! only after a pause, on something that has been on screen for a moment.

use std::time::Duration;

use subagents_core::time::Time;

const PAUSE: Duration = Duration::from_millis(400);
const CONFIRM_PAUSE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Guard {
    /// When the agent and its request, if any, were first drawn.
    shown: Option<Time>,
    typed: Option<Time>,
}

impl Guard {
    /// What a key would act on has changed, and has not been drawn yet.
    pub fn reset(&mut self) {
        self.shown = None;
    }

    pub fn drawn(&mut self, now: Time) {
        self.shown.get_or_insert(now);
    }

    pub fn typed(&mut self, now: Time) {
        self.typed = Some(now);
    }

    pub fn is_deliberate(&self, now: Time) -> bool {
        let was_on_screen = self.shown.is_some_and(|at| now.since(at) >= PAUSE);
        let follows_pause = self.typed.is_none_or(|at| now.since(at) >= PAUSE);
        was_on_screen && follows_pause
    }
}

/// Whether a person could have read a prompt before confirming it.
pub fn could_be_read(opened: Time, now: Time) -> bool {
    now.since(opened) >= CONFIRM_PAUSE
}
