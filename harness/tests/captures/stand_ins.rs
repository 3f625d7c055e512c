//! What the bridge gives an adapter: a clock, and a place for notes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use subagents_core::Time;
use subagents_harness::Notes;

/// Later than every capture was made.
const START: Duration = Duration::from_secs(4_000_000_000);

thread_local! {
    static ELAPSED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The test's own clock, which stands still until `tick`.
pub fn system_time() -> SystemTime {
    SystemTime::UNIX_EPOCH + START + ELAPSED.get()
}

pub fn now() -> Time {
    Time::from_system(system_time())
}

pub fn tick() {
    ELAPSED.set(ELAPSED.get() + Duration::from_millis(10));
}

#[derive(Default)]
pub struct NotesInMemory(RefCell<BTreeMap<String, String>>);

impl Notes for NotesInMemory {
    fn leave(&self, key: &[&str], text: &str) {
        self.0.borrow_mut().insert(key.join("\0"), text.to_owned());
    }

    fn read(&self, key: &[&str]) -> Option<String> {
        self.0.borrow().get(&key.join("\0")).cloned()
    }

    fn remove_old(&self) {}

    fn may_hold_content(&self) -> bool {
        true
    }
}
