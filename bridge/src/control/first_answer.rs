//! A request takes one answer, the first. People who answer at once take turns here.

use std::fs;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use subagents_core::AgentId;
use subagents_core::id::fingerprint;
use subagents_core::tree::Asked;

use crate::system::{System, files};

/// Long enough that every answer which saw the request open has had its turn.
const KEPT_FOR: Duration = Duration::from_secs(3600);

/// Runs `deliver`, unless another answer has reached this request. Whoever answers later is told
/// `yes_or_no`.
pub fn deliver_unless_answered(
    system: System,
    agent: AgentId,
    asked: &Asked,
    yes_or_no: &str,
    deliver: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let folder = system.paths.control().join("answers");
    files::remove_older(&folder, KEPT_FOR);
    // A later request can have the same key.
    let name = format!("{agent}.{:016x}.{}", fingerprint(&[asked.key.as_bytes()]), asked.at.0);
    let path = folder.join(name);
    let mut file = files::open_append(&path).context("cannot note the answer")?;
    file.lock()?;

    let earlier = fs::read_to_string(&path)?;
    ensure!(
        earlier.is_empty(),
        "Another answer came first, and it was {earlier}. Yours did nothing."
    );
    deliver()?;
    // The agent has the answer now, so a failure to note it must not read as a refusal.
    let _ = file.write_all(yes_or_no.as_bytes());
    Ok(())
}
