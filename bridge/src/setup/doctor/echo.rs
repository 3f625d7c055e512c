//! Sends a test event along the route that a harness's reports take.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use subagents_core::event::Origin;

use crate::store::Present;
use crate::system::System;

pub fn through(system: System, command: &str) -> Result<()> {
    let (mut present, sent) =
        (Present::load(system)?, format!("{}{}", Origin::TEST_PREFIX, system.now().0));
    let mut shell = Command::new("/bin/sh");
    let mut child =
        shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    let _ = writeln!(child.stdin.take().context("no stdin")?, "{sent}");
    child.wait()?;
    let mut arrived = false;
    present.catch_up(|event, _| arrived |= event.from.root == sent)?;
    let folder = present.journal.folder().display();
    ensure!(arrived, "a test event sent through `{command}` did not reach the journal in {folder}");
    Ok(())
}
