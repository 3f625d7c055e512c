//! `viewer`: what runs in a parent's place. The relay says which child it shows.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use subagents_core::wire::{Order, Reply, Request};
use subagents_core::{Agent, AgentId};
use subagents_history::Prices;
use subagents_viewer::{Header, Intent, Offer, Options, Screen, Update, Updates};

use super::updater::{Host, Updater};
use crate::config::Config;
use crate::control::{connection, orders};
use crate::monitor::{self, warnings};
use crate::relay::client;
use crate::system::{System, process};
use crate::zellij::{Server, pane};

const REJOIN_EVERY: Duration = Duration::from_millis(200);

/// The viewer's connection to the relay.
#[derive(Clone)]
struct RelayLink {
    system: System,
    server: Server,
    pane: u32,
    viewer: u32,
}

struct Controls {
    config: Config,
}

/// `pid` is that of the server which opened it, and `pane` the one that it stands in for.
pub fn run(system: System, config: Config, pid: u32, pane: u32) -> Result<()> {
    let server =
        Server::above().context("only the sidebar opens this; try `zellij-subagents watch`")?;
    if server.process.pid != pid {
        return become_shell();
    }
    let viewer = pane::here().pane.context("this is not a pane")?;
    let link = RelayLink { server, pane, viewer, system };
    // Nothing is shown, and no action offered, until the relay has confirmed this view.
    let mut replies = link.connect(None)?;
    let (monitor, wakeup) = super::follow(system)?;
    let first = next_child(&mut replies)?;

    await_place();
    let mut screen = Screen::open(Options { ascii: config.sidebar.ascii, ..Options::default() })?;
    let updates = screen.updates();
    let updater = Updater::new(system, monitor, updates.clone(), Controls { config });
    let subject = updater.open(first)?;
    updater.start(wakeup);
    let shared = (link.clone(), updater.clone(), updates.clone());
    std::thread::spawn(move || shared.0.follow(replies, &shared.1, &shared.2));
    screen.view(subject, |intent| {
        let (link, agent, updates) = (link.clone(), updater.agent(), updates.clone());
        std::thread::spawn(move || link.carry_out(intent, agent, &updates));
    })?;
    Ok(())
}

/// Zellij saves the pane that is on the screen, so a resurrected session has a viewer where
/// its parent was. The parent's process is gone, as all are; its folder is ours.
fn become_shell() -> Result<()> {
    println!(
        "This pane showed a subagent when the session was saved. Here is a shell in its place."
    );
    let shell = std::env::var_os("SHELL").unwrap_or_else(|| "sh".into());
    Err(Command::new(shell).exec()).context("cannot start a shell")
}

/// Zellij drops what a pane prints before it has a place, and so a size.
fn await_place() {
    let unplaced = (0..2000).take_while(|_| subagents_viewer::terminal_columns().is_none());
    unplaced.for_each(|_| std::thread::sleep(Duration::from_millis(1)));
}

fn next_child(replies: &mut BufReader<UnixStream>) -> Result<AgentId> {
    let mut line = String::new();
    ensure!(replies.read_line(&mut line)? > 0, "the relay went away");
    match serde_json::from_str(&line)? {
        Reply::Show(id) => Ok(id),
        Reply::Refused(why) => bail!("refused: {why}"),
        _ => bail!("the relay is of another version"),
    }
}

impl RelayLink {
    fn connect(&self, agent: Option<AgentId>) -> Result<BufReader<UnixStream>> {
        let request = Request::Viewing { pane: self.pane, viewer: self.viewer, agent };
        client::send(&self.server, request, None).context("the relay does not answer")
    }

    /// Shows each child that the relay names, and finds the next relay if this one is killed.
    fn follow(&self, mut replies: BufReader<UnixStream>, updater: &Updater, updates: &Updates) {
        while !process::is_gone(self.server.process) {
            let shown = updater.agent().map(|agent| agent.id);
            match next_child(&mut replies) {
                Ok(id) if updater.agent().is_some_and(|agent| agent.id == id) => {}
                Ok(id) => {
                    if let Err(error) = updater.switch(id) {
                        updates.send(Update::Message(format!("{error:#}")));
                    }
                }
                Err(_) => {
                    std::thread::sleep(REJOIN_EVERY);
                    replies = self.connect(shown).unwrap_or(replies);
                }
            }
        }
        updates.send(Update::Quit);
    }

    fn carry_out(&self, intent: Intent, agent: Option<Agent>, updates: &Updates) {
        let order = match intent {
            Intent::Back => {
                // With no relay to ask, we quit, and the sidebar then restores the parent.
                let reply = client::ask(&self.server, Request::Back(Some(self.pane)), None);
                if !matches!(reply, Ok(Reply::Done(_))) {
                    updates.send(Update::Quit);
                }
                return;
            }
            Intent::Answer { key, allow } => Order::Answer { key, allow, text: None },
            Intent::Steer(text) => Order::Steer { text },
            Intent::Cancel => Order::Cancel,
        };
        let Some(agent) = agent else { return };
        let outcome = monitor::agents(self.system)
            .and_then(|agents| orders::send(self.system, &agents, agent.id, order, "the viewer"));
        updates.send(Update::Message(outcome.unwrap_or_else(|error| format!("{error:#}"))));
    }
}

impl Host for Controls {
    fn add_controls(&self, header: &mut Header, agent: &Agent, prices: Option<&Prices>) {
        let offer = |can: Result<()>| {
            can.map_or_else(|why| Offer::Unavailable(why.to_string()), |()| Offer::Available)
        };
        if agent.is_live() {
            (header.steer, header.cancel) =
                (offer(connection::can_steer(agent)), offer(connection::can_cancel(agent)));
        }
        header.request.iter_mut().for_each(|it| it.answer = offer(connection::can_answer(agent)));
        header.warnings.extend(warnings::of(agent, &self.config, prices));
    }
}
