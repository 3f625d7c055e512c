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

/// The test's own clock. Like a real one, it never gives the same time twice.
pub fn system_time() -> SystemTime {
    advance(Duration::from_micros(10));
    SystemTime::UNIX_EPOCH + START + ELAPSED.get()
}

pub fn now() -> Time {
    Time::from_system(system_time())
}

/// Lets the time pass that lies between two steps of a real harness.
pub fn tick() {
    advance(Duration::from_millis(10));
}

fn advance(by: Duration) {
    ELAPSED.set(ELAPSED.get() + by);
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

    fn claim(&self, key: &[&str]) -> bool {
        self.0.borrow_mut().insert(key.join("\0"), String::new()).is_none()
    }

    fn remove_old(&self) {}

    fn may_hold_content(&self) -> bool {
        true
    }
}
