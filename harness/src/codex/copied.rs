//! The copy of its parent's history with which the rollout of a child or a fork may begin.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use subagents_core::Time;

use crate::transcripts;
use crate::values::{label, str_of};

/// A copy is written all at once, and its lines are dated by that.
const PAUSE: Duration = Duration::from_secs(1);

/// Older releases do not say where the copy ends. It begins with the parent's `session_meta`, and
/// lasts until the first turn that is younger than the thread.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UnmarkedCopy {
    thread: Option<String>,
    is_open: bool,
    /// The time of the copy's last line so far. None once a turn has shown that turns can be dated.
    written_at: Option<Time>,
}

impl UnmarkedCopy {
    /// Takes each line in turn. Returns whether it is part of the copy.
    pub fn has(&mut self, line: &Value) -> bool {
        let event = &line["payload"];
        if line["type"] == "session_meta" {
            let id = label(&event["id"]);
            // Some releases repeat the thread's own `session_meta`.
            if self.thread.is_none() {
                self.thread = id;
            } else if self.thread != id && !self.is_open {
                self.is_open = true;
                self.written_at = transcripts::time(line);
            }
        }
        if self.is_open && self.ends_at(line) {
            self.is_open = false;
        }
        self.is_open
    }

    fn ends_at(&mut self, line: &Value) -> bool {
        let turn = str_of(&line["payload"]["turn_id"]);
        let thread = self.thread.as_deref().unwrap_or_default();
        if sorts_by_time(turn) && sorts_by_time(thread) {
            self.written_at = None;
            return turn > thread;
        }
        let (Some(before), Some(now)) = (self.written_at, transcripts::time(line)) else {
            return false;
        };
        self.written_at = Some(now);
        now.since(before) > PAUSE
    }
}

/// Whether an id is a UUID of version 7.
fn sorts_by_time(id: &str) -> bool {
    id.len() == 36 && id.as_bytes()[14] == b'7'
}
