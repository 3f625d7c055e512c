//! `viewer`: what runs in a parent's place. The relay says which child it shows.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use subagents_core::id::AgentId;
use subagents_core::tree::Agent;
use subagents_core::wire::{Act, Reply, Request};
use subagents_history::Prices;
use subagents_viewer::{Header, Intent, Offer, Options, Screen, Update, Updates};

use crate::config::Config;
use crate::door::act;
use crate::present::Present;
use crate::record::feed::{Feed, Host};
use crate::record::follow::Follower;
use crate::relay::Address;
use crate::{origin, process, warnings};

const REJOIN_EVERY: Duration = Duration::from_millis(200);

/// Show a child in its parent's pane. The sidebar starts it.
#[derive(clap::Args)]
pub struct Viewer {
    #[arg(long)]
    server: u32,
    #[arg(long)]
    pane: u32,
}

/// The viewer's line to the relay.
#[derive(Clone)]
struct Seat {
    address: Address,
    pane: u32,
    viewer: u32,
}

struct Controls {
    config: Config,
}

impl Viewer {
    pub fn run(self) -> Result<()> {
        let address = Address::above()
            .context("only the sidebar opens this; try `zellij-subagents watch`")?;
        if address.server.pid != self.server {
            return become_shell();
        }
        let viewer = origin::here().pane.context("ZELLIJ_PANE_ID is not set")?;
        let seat = Seat { address, pane: self.pane, viewer };
        // Nothing is shown, and no action offered, until the relay has vouched for us.
        let mut replies = seat.take(None)?;
        let config = Config::load().unwrap_or_default();
        let (follower, bell) = Follower::start()?;
        let first = next_child(&mut replies)?;

        await_place();
        let mut screen =
            Screen::open(Options { ascii: config.sidebar.ascii, ..Options::default() })?;
        let updates = screen.updates();
        let feed = Feed::new(follower, updates.clone(), Controls { config });
        let subject = feed.open(first)?;
        feed.start(bell);
        let shared = (seat.clone(), feed.clone(), updates.clone());
        std::thread::spawn(move || shared.0.follow(replies, &shared.1, &shared.2));
        screen.view(subject, |intent| {
            let (seat, agent, updates) = (seat.clone(), feed.agent(), updates.clone());
            std::thread::spawn(move || seat.carry_out(intent, agent, &updates));
        })?;
        Ok(())
    }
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

impl Seat {
    fn take(&self, agent: Option<AgentId>) -> Result<BufReader<UnixStream>> {
        let request = Request::Viewing { pane: self.pane, viewer: self.viewer, agent };
        self.address.send(request, None).context("the relay does not answer")
    }

    /// Shows each child that the relay names, and finds the next relay if this one is killed.
    fn follow(&self, mut replies: BufReader<UnixStream>, feed: &Feed, updates: &Updates) {
        while !process::is_gone(self.address.server) {
            let shown = feed.agent().map(|agent| agent.id);
            match next_child(&mut replies) {
                Ok(id) if feed.agent().is_some_and(|agent| agent.id == id) => {}
                Ok(id) => {
                    if let Err(error) = feed.switch(id) {
                        updates.send(Update::Message(format!("{error:#}")));
                    }
                }
                Err(_) => {
                    std::thread::sleep(REJOIN_EVERY);
                    replies = self.take(shown).unwrap_or(replies);
                }
            }
        }
        updates.send(Update::Quit);
    }

    fn carry_out(&self, intent: Intent, agent: Option<Agent>, updates: &Updates) {
        let act = match intent {
            Intent::Back => {
                // With no relay to ask, ending has the sidebar put the parent back.
                if !matches!(
                    self.address.ask(Request::Back(Some(self.pane)), None),
                    Ok(Reply::Done(_))
                ) {
                    updates.send(Update::Quit);
                }
                return;
            }
            Intent::Answer { key, allow } => Act::Answer { key, allow, text: None },
            Intent::Steer(text) => Act::Steer { text },
            Intent::Cancel => Act::Cancel,
        };
        let Some(agent) = agent else { return };
        let outcome = Present::agents_now()
            .and_then(|agents| act::perform(&agents, agent.id, act, "the viewer"));
        updates.send(Update::Message(outcome.unwrap_or_else(|error| format!("{error:#}"))));
    }
}

impl Host for Controls {
    fn adorn(&self, header: &mut Header, agent: &Agent, prices: Option<&Prices>) {
        let offer = |can: Result<()>| {
            can.map_or_else(|why| Offer::Unavailable(why.to_string()), |()| Offer::Available)
        };
        if agent.is_live() {
            (header.steer, header.cancel) =
                (offer(act::can_steer(agent)), offer(act::can_cancel(agent)));
        }
        header
            .request
            .iter_mut()
            .for_each(|request| request.answer = offer(act::can_answer(agent)));
        header.warnings.extend(warnings::of(agent, &self.config, prices));
    }
}
