//! The commits that a reference has named, by git's own log of it.

use anyhow::Result;
use subagents_core::Time;

use super::program::Git;

pub struct RefMove {
    /// The commit that it named from then on.
    pub id: String,
    /// The start of the second in which it moved.
    pub at: Time,
    /// Such as `reset: moving to HEAD~1`.
    pub reason: String,
}

impl Git {
    /// The latest moves, newest first. Fails if there is no such reference.
    pub fn reflog(&self, reference: &str) -> Result<Vec<RefMove>> {
        let options = ["-g", "-n200", "--no-show-signature", "--date=unix", "--format=%H %gd %gs"];
        let answer = self.ask(&[&["log"], &options[..], &[reference, "--"]].concat(), &[])?;
        Ok(String::from_utf8_lossy(&answer).lines().filter_map(parse).collect())
    }
}

/// `ID NAME@{SECONDS} REASON`.
fn parse(line: &str) -> Option<RefMove> {
    let (id, rest) = line.split_once(' ')?;
    let (seconds, reason) = rest.split_once("@{")?.1.split_once('}')?;
    let at = Time::from_millis(seconds.parse::<i64>().ok()?.checked_mul(1000)?);
    Some(RefMove { id: id.to_owned(), at, reason: reason.trim_start().to_owned() })
}
