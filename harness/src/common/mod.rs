//! What every adapter is built from.

mod adapter;
pub(crate) mod database;
pub mod dialogs;
pub mod edits;
mod environment;
pub mod facts;
pub(crate) mod hooks;
pub mod past;
pub mod payload;
pub mod settings;
pub(crate) mod snapshots;
pub mod transcripts;
pub mod values;

use anyhow::ensure;
use subagents_core::{Time, limits};

pub use self::adapter::*;
pub use self::environment::{Environment, Notes};
pub use self::hooks::{Follows, Hold, HookReport, OrderPoint};

pub fn parse_rfc3339(text: &str) -> Option<Time> {
    text.parse::<jiff::Timestamp>().ok().map(|stamp| Time(stamp.as_microsecond()))
}

/// Checks a harness's id for a conversation or a child.
pub fn check_id(id: &str) -> anyhow::Result<()> {
    let most = limits::ID_CHARS;
    ensure!(!id.is_empty(), "an id cannot be empty");
    ensure!(id.chars().nth(most).is_none(), "an id is longer than {most} characters");
    Ok(())
}
