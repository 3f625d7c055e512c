//! `watch` down a pipe: the agents' events.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use subagents_core::AgentId;
use subagents_core::event::Event;

use super::Scope;
use crate::monitor;
use crate::reports::lines::{Printer, Style};
use crate::store::journal::Cursor;
use crate::system::System;

/// How long a child's events wait for the child to get a row.
const ROW_DUE_WITHIN: Duration = Duration::from_secs(10);

/// Prints the events so far of the agents in scope, and then, unless `once`, each new event.
pub fn print(system: System, scope: &Scope, style: Style, once: bool) -> Result<()> {
    let (mut monitor, wakeup) = super::follow(system)?;
    let mut printer = Printer::new(style);
    let mut cursor = Cursor::default();
    let mut unprinted = Vec::new();
    loop {
        monitor.refresh(|_| {})?;
        let all = if once { monitor::agents(system)? } else { monitor.agents() };
        let agents = scope.of(&all);
        let shown: HashSet<AgentId> = agents.iter().map(|agent| agent.id).collect();

        // A child's events can come before its row, so recent events are kept for a while.
        let recently = system.now() - ROW_DUE_WITHIN;
        let is_wanted = |event: &Event| event.at >= recently || shown.contains(&event.id());
        unprinted.extend(monitor.live.journal.events(&mut cursor, is_wanted)?);
        unprinted.retain(is_wanted);

        let ready = unprinted.extract_if(.., |event| shown.contains(&event.id())).collect();
        printer.print(ready, &agents)?;
        if once {
            return Ok(());
        }
        wakeup.wait(super::longest_sleep(&monitor));
    }
}
