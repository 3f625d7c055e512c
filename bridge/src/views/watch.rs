//! `watch`: the tree in any terminal, or its events down a pipe.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use subagents_core::event::Event;
use subagents_core::{Agent, AgentId};
use subagents_viewer::{Board, Changes, Intent, Options, Screen, Update, Updates};

use super::updater::{Host, Updater};
use crate::monitor;
use crate::reports::lines::{Printer, Style};
use crate::reports::table;
use crate::store::journal::Cursor;
use crate::system::{System, terminal};
use crate::views::Scope;

const ROW_DUE_WITHIN: Duration = Duration::from_secs(10);

/// The events so far of the agents on show, and then each new one.
pub fn stream(system: System, scope: &Scope, style: Style, once: bool) -> Result<()> {
    let ((mut monitor, wakeup), mut printer) = (super::follow(system)?, Printer::new(style));
    let (mut cursor, mut held) = (Cursor::default(), Vec::new());
    loop {
        monitor.refresh(|_| {})?;
        let agents = scope.of(&if once { monitor::agents(system)? } else { monitor.agents() });
        let shown: HashSet<AgentId> = agents.iter().map(|agent| agent.id).collect();
        // What is said of a child before it has a row is held until it has one.
        let lately = system.now() - ROW_DUE_WITHIN;
        let wanted = |event: &Event| event.at >= lately || shown.contains(&event.id());
        held.extend(monitor.present.journal.events(&mut cursor, wanted)?);
        held.retain(wanted);
        printer
            .print(held.extract_if(.., |event| shown.contains(&event.id())).collect(), &agents)?;
        if once {
            return Ok(());
        }
        wakeup.wait(!monitor.groups.is_empty());
    }
}

/// One frame of the tree.
pub fn frame(system: System, scope: &Scope) -> Result<String> {
    Ok(board(scope, &monitor::agents(system)?).0.text(table::columns(), system.now()))
}

fn board(scope: &Scope, agents: &[Agent]) -> (Board, Options) {
    let ascii = scope.config.sidebar.ascii;
    let options = Options { ascii, back_label: "Back to the tree".into(), ..Options::default() };
    let mut board = Board::new(options.clone(), scope.config.silent_after());
    board.show(scope.of(agents));
    (board, options)
}

struct Watcher {
    scope: Scope,
    updates: Updates,
}

impl Host for Watcher {
    fn changes(&self, system: System, agent: &Agent) -> Result<Changes> {
        super::changes::of(system, agent, false, self.scope.config.sidebar.ascii)
    }

    fn agents_changed(&self, agents: &[Agent]) {
        self.updates.send_tree(self.scope.of(agents));
    }
}

pub fn interact(system: System, scope: Scope) -> Result<()> {
    let (monitor, wakeup) = super::follow(system)?;
    let (mut board, options) = board(&scope, &monitor.agents());
    terminal::read_keys_from_screen();
    let mut screen = Screen::open(options)?;
    let updates = screen.updates();
    let updater =
        Updater::new(system, monitor, updates.clone(), Watcher { scope, updates: updates.clone() });
    updater.start(wakeup);
    while let Some(id) = screen.pick(&mut board)? {
        screen.view(updater.open(id)?, |intent| {
            if intent == Intent::Back && updater.close() {
                updates.send(Update::Quit);
            } else if intent == Intent::ShowChanges {
                updater.show_changes();
            }
        })?;
    }
    Ok(())
}
