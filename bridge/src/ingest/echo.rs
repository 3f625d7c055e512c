//! A test event. It takes a harness's way into the journal, and makes no row.

use anyhow::Result;
use subagents_core::event::{About, Fact, Origin};
use subagents_harness::check_id;

use crate::store::Journal;
use crate::system::System;
use crate::zellij::pane;

/// Records the payload if it is a test event. Returns whether it was.
pub fn record_if_test(system: System, harness: &str, payload: &[u8]) -> Result<bool> {
    if !payload.starts_with(Origin::TEST_PREFIX.as_bytes()) {
        return Ok(false);
    }
    let root = String::from_utf8_lossy(payload);
    check_id(&root)?;
    let from = pane::children_only_origin(harness, root.trim());
    Journal::new(system).note(&from, None, Fact::Describe(About::default()))?;
    Ok(true)
}
