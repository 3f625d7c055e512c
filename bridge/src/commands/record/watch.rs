//! `watch`: the tree in any terminal, or its events down a pipe.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Result;
use subagents_core::event::Event;
use subagents_core::id::AgentId;
use subagents_core::tree::Agent;
use subagents_viewer::{Board, Intent, Options, Screen, Update, Updates};

use crate::config::Config;
use crate::journal::Cursor;
use crate::record::feed::{Feed, Host};
use crate::record::follow::{Bell, Follower};
use crate::record::lines::{Printer, Style};
use crate::record::scope::Scope;
use crate::record::table;
use crate::{clock, lookup};

const ROW_DUE_WITHIN: Duration = Duration::from_secs(10);

/// Show the tree of agents as it changes. Enter views one, and q quits.
///
/// Piped, it prints one line per event instead. It needs no Zellij and changes nothing.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents watch
  zellij-subagents watch --json | jq 'select(.type == \"end\")'")]
pub struct Watch {
    /// Only these agents and their descendants
    ids: Vec<String>,
    /// Print one frame, or with --json the events so far, and exit
    #[arg(long)]
    once: bool,
    /// Print events as NDJSON, merged in time order
    #[arg(long)]
    json: bool,
}

impl Watch {
    pub fn run(self) -> Result<()> {
        let (mut follower, bell) = Follower::start()?;
        let named = self.ids.iter().map(|id| Ok(lookup::find(&follower.agents, id)?.id));
        let scope =
            Scope { ids: named.collect::<Result<_>>()?, config: Config::load_or_complain() };
        let can_draw = io::stdout().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        if self.json || !(self.once || can_draw) {
            return self.stream(follower, &bell, &scope);
        }
        let ascii = scope.config.sidebar.ascii;
        let options =
            Options { ascii, back_label: "Back to the tree".into(), ..Options::default() };
        let mut board = Board::new(options.clone(), scope.config.silent_after());
        if self.once {
            follower.refresh_fully()?;
        }
        board.show(scope.of(&follower.agents));
        if !self.once {
            return interact(follower, bell, scope, board, options);
        }
        table::print(&board.text(table::columns(), clock::now()))
    }

    /// The events so far of the agents on show, and then each new one.
    fn stream(&self, mut follower: Follower, bell: &Bell, scope: &Scope) -> Result<()> {
        let mut printer = Printer::new(if self.json { Style::Json } else { Style::Plain });
        let (mut cursor, mut held) = (Cursor::default(), Vec::new());
        loop {
            follower.refresh_fully()?;
            let agents = scope.of(&follower.agents);
            let shown: HashSet<AgentId> = agents.iter().map(|agent| agent.id).collect();
            // What is said of a child before it has a row is held until it has one.
            let lately = clock::now() - ROW_DUE_WITHIN;
            let wanted = |event: &Event| event.at >= lately || shown.contains(&event.id());
            held.extend(follower.read(&mut cursor, wanted)?);
            held.retain(wanted);
            printer.print(
                held.extract_if(.., |event| shown.contains(&event.id())).collect(),
                &agents,
            )?;
            if self.once {
                return Ok(());
            }
            bell.wait(!follower.agents.is_empty());
        }
    }
}

struct Watcher {
    scope: Scope,
    updates: Updates,
}

impl Host for Watcher {
    fn agents_changed(&self, agents: &[Agent]) {
        self.updates.send_tree(self.scope.of(agents));
    }
}

fn interact(
    follower: Follower,
    bell: Bell,
    scope: Scope,
    mut board: Board,
    options: Options,
) -> Result<()> {
    let mut screen = Screen::open(options)?;
    let updates = screen.updates();
    let feed = Feed::new(follower, updates.clone(), Watcher { scope, updates: updates.clone() });
    feed.start(bell);
    while let Some(id) = screen.pick(&mut board)? {
        screen.view(feed.open(id)?, |intent| {
            if intent == Intent::Back && feed.close() {
                updates.send(Update::Quit);
            }
        })?;
    }
    Ok(())
}
