//! `watch`: the tree in any terminal, or its events down a pipe.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use subagents_core::event::Event;
use subagents_core::{Agent, AgentId};
use subagents_history::Prices;
use subagents_viewer::{Board, Header, Intent, Options, Page, Screen, Update, Updates};

use super::review::Reviewer;
use super::updater::{Host, Updater};
use crate::monitor;
use crate::reports::lines::{Printer, Style};
use crate::reports::table;
use crate::store::journal::Cursor;
use crate::system::{System, terminal};
use crate::views::Scope;

/// How long a child's events wait for the child to get a row.
const ROW_DUE_WITHIN: Duration = Duration::from_secs(10);

/// Prints the events so far of the agents in scope, and then, unless `once`, each new event.
pub fn stream(system: System, scope: &Scope, style: Style, once: bool) -> Result<()> {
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

/// One frame of the tree.
pub fn frame(system: System, scope: &Scope) -> Result<String> {
    let board = board(scope, &monitor::agents(system)?);
    Ok(board.text(table::columns(), system.now()))
}

fn options(scope: &Scope) -> Options {
    let ascii = scope.config.sidebar.ascii;
    Options { ascii, back_label: "Back to the tree".into(), ..Options::default() }
}

fn board(scope: &Scope, agents: &[Agent]) -> Board {
    let mut board = Board::new(options(scope), scope.config.silent_after());
    board.show(scope.of(agents));
    board
}

/// A viewer that `watch` opens from its tree.
struct WatchHost {
    scope: Scope,
    updates: Updates,
}

impl Host for WatchHost {
    /// `watch` only reads, so it offers no action.
    fn add_controls(&self, _header: &mut Header, _family: &[Agent], _prices: Option<&Prices>) {}

    fn agents_changed(&self, agents: &[Agent]) {
        self.updates.send_tree(self.scope.of(agents));
    }
}

/// Shows the live tree, from which a person opens views.
pub fn interact(system: System, scope: Scope) -> Result<()> {
    let (monitor, wakeup) = super::follow(system)?;
    let mut board = board(&scope, &monitor.agents());
    terminal::read_keys_from_screen();
    let mut screen = Screen::open(options(&scope))?;

    let updates = screen.updates();
    let host = WatchHost { scope, updates: updates.clone() };
    let updater = Updater::new(system, monitor, updates.clone(), host);
    updater.start(wakeup);

    while let Some(id) = screen.pick(&mut board)? {
        screen.show(Page::Agent(Box::new(updater.open(id)?)), |intent| {
            if intent == Intent::Back && updater.close() {
                updates.send(Update::Quit);
            } else if intent == Intent::Review {
                let why = "`watch` only reads. To act, run `zellij-subagents review`.".to_owned();
                updater.review(Reviewer::Reads { why });
            }
        })?;
    }
    Ok(())
}
