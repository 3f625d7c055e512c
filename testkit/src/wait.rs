//! Waiting for a condition, never for a time.

use std::time::{Duration, Instant};

/// Only there so that a broken test ends. Nothing asserts on speed.
fn patience() -> Duration {
    let chosen = std::env::var("TEST_PATIENCE").ok().and_then(|seconds| seconds.parse().ok());
    Duration::from_secs(chosen.unwrap_or(120))
}

/// Polls until `probe` succeeds. If it never does, panics with its last complaint.
#[track_caller]
pub fn until<T>(mut probe: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + patience();
    loop {
        match probe() {
            Ok(found) => return found,
            Err(complaint) => assert!(Instant::now() < deadline, "gave up waiting: {complaint}"),
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Polls until `holds` is true. `what` names the condition.
#[track_caller]
pub fn that(what: &str, mut holds: impl FnMut() -> bool) {
    until(|| if holds() { Ok(()) } else { Err(what.to_owned()) });
}
