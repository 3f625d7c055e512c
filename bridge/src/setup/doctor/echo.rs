//! A test event. It takes a harness's way into the journal, and makes no row.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use subagents_core::event::{About, Fact};

use crate::journal::Journal;
use crate::present::Present;
use crate::{clock, origin};

pub(super) const MARK: &str = "zellij-subagents-test:";

/// Records the payload if it is a test event. Says whether it was.
pub fn answer(harness: &str, payload: &[u8]) -> Result<bool> {
    if !payload.starts_with(MARK.as_bytes()) {
        return Ok(false);
    }
    let root = String::from_utf8_lossy(payload);
    origin::check_id(&root)?;
    let from = origin::from_env(harness, root.trim(), true);
    Journal::default().append(&origin::stamp(
        clock::now(),
        &from,
        [(None, Fact::Describe(About::default()))],
    ))?;
    Ok(true)
}

/// Sends one through a shell command, as a harness would.
pub fn through(command: &str) -> Result<()> {
    let (mut present, sent) = (Present::load()?, format!("{MARK}{}", clock::now().0));
    let mut shell = Command::new("/bin/sh");
    let mut child =
        shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    let _ = writeln!(child.stdin.take().context("no stdin")?, "{sent}");
    child.wait()?;
    let mut arrived = false;
    present.catch_up(|event, _| arrived |= event.from.root == sent)?;
    ensure!(
        arrived,
        "a test event sent through `{command}` did not reach the journal in {}",
        present.journal.folder().display()
    );
    Ok(())
}
