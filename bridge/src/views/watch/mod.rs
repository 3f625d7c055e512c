//! `watch` at a terminal: the sidebar's own `App`, with this process as its host and its relay.

mod holds;
mod host;
mod list;
mod past;
mod session;

use std::sync::mpsc::{self, Sender};

use anyhow::Result;
use subagents_core::wire::{RelayMessage, Reply};
use subagents_core::{Agent, AgentId};
use subagents_history::Prices;
use subagents_viewer::{Header, Options, Screen, Update, Updates};

use self::session::Session;
use super::updater::{Host, Updater};
use super::{Actor, Scope, controls};
use crate::config::Config;
use crate::relay::outcomes::Outcomes;
use crate::system::{System, terminal};

/// What other threads tell the screen's.
enum Signal {
    Agents(Vec<Agent>),
    /// The history's agents for these words.
    Found(String, Result<past::Found>),
    Counted(Outcomes),
    Replied(RelayMessage, Box<Reply>),
}

#[derive(Clone)]
struct Signals {
    sender: Sender<Signal>,
    screen: Updates,
}

impl Signals {
    fn send(&self, signal: Signal) {
        let _ = self.sender.send(signal);
        self.screen.send(Update::Wake);
    }
}

struct ViewHost {
    config: Config,
    actor: Actor,
    signals: Signals,
}

impl Host for ViewHost {
    fn add_controls(&self, header: &mut Header, family: &[Agent], prices: Option<&Prices>) {
        controls::add(header, family, &self.actor, &self.config, prices);
    }

    fn agents_changed(&self, agents: &[Agent]) {
        self.signals.send(Signal::Agents(agents.to_vec()));
    }
}

/// `first_view` is shown at once.
pub fn run(system: System, scope: Scope, actor: Actor, first_view: Option<AgentId>) -> Result<()> {
    let (monitor, wakeup) = super::follow(system)?;
    terminal::read_keys_from_screen();
    let ascii = scope.config.sidebar.ascii;
    let mut screen = Screen::open(Options {
        ascii,
        back_label: "Back to the list".into(),
        ..Options::default()
    })?;

    let (sender, inbox) = mpsc::channel();
    let signals = Signals { sender, screen: screen.updates() };
    signals.send(Signal::Agents(monitor.agents()));
    let host =
        ViewHost { config: scope.config.clone(), actor: actor.clone(), signals: signals.clone() };
    let updater = Updater::new(system, monitor, screen.updates(), host);
    updater.start(wakeup);

    let mut session = Session::new(system, scope, actor, updater, signals, inbox);
    if let Some(id) = first_view {
        session.open(id);
    }
    screen.watch(&mut session)?;
    super::review::wait_for_writes();
    Ok(())
}
