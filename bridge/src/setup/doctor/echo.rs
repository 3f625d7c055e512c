//! Sends a test event along the route that a harness's reports take.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use subagents_core::event::Origin;

use crate::store::LiveRegistry;
use crate::system::System;

/// Fails unless a test event that is piped to the shell `command` reaches the journal.
pub fn through(system: System, command: &str) -> Result<()> {
    let mut live = LiveRegistry::load(system)?;
    let token = format!("{}{}", Origin::TEST_PREFIX, system.now().0);

    let mut child = Command::new("/bin/sh")
        .args(["-c", command])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()?;
    let _ = writeln!(child.stdin.take().context("no stdin")?, "{token}");
    child.wait()?;

    let mut arrived = false;
    live.catch_up(|event, _| arrived |= event.from.root == token)?;
    let folder = live.journal.folder().display();
    ensure!(arrived, "a test event sent through `{command}` did not reach the journal in {folder}");
    Ok(())
}
