//! `viewer`: what runs in a parent's place. The relay says which child it shows.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use subagents_core::wire::{Order, Reply, Request};
use subagents_core::{Agent, AgentId};
use subagents_history::Prices;
use subagents_viewer::{Changes, Header, Intent, Offer, Options, Screen, Update, Updates};

use super::updater::{Host, Updater};
use crate::config::Config;
use crate::control::client;
use crate::control::resume::Resume;
use crate::control::undo::{self, Wanted};
use crate::control::{connection, orders};
use crate::monitor::{self, warnings};
use crate::store;
use crate::system::{System, process};
use crate::zellij::{Server, pane};

const BY: &str = "the viewer";
const REJOIN_EVERY: Duration = Duration::from_millis(200);

/// Held during an undo or a redo. Leaving the view waits for it, or it would be cut short.
static WRITING_FILES: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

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
        return become_shell(system, pid, pane);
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
        let updater = updater.clone();
        std::thread::spawn(move || {
            let is_about_files =
                matches!(intent, Intent::ShowChanges | Intent::Undo(_) | Intent::Redo(_));
            link.carry_out(intent, agent, &updates);
            is_about_files.then(|| updater.show_changes());
        });
    })?;
    drop(WRITING_FILES.lock());
    Ok(())
}

/// Zellij saves the pane that is on the screen, so a resurrected session has a viewer where
/// its parent was. The parent's process is gone, as all are.
fn become_shell(system: System, server: u32, pane: u32) -> Result<()> {
    println!(
        "This pane showed a subagent when the session was saved. Here is a shell in its place."
    );
    let session = store::panes::sessions(system).into_iter().find(|it| it.server.pid == server);
    let saved = session.and_then(|session| session.panes.into_iter().find(|it| it.id == pane));
    let main =
        saved.and_then(|it| monitor::update_history(system).ok()?.history.agent(it.agent).ok()?);
    if let Some((main, resume)) =
        main.as_ref().and_then(|main| Some((main, Resume::of(main).ok()?)))
    {
        let _ = main.cwd.as_ref().map(std::env::set_current_dir);
        println!("To resume {}:\n  {}", main.label(), resume.line());
    }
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
        if intent == Intent::Back {
            drop(WRITING_FILES.lock());
            // With no relay to ask, we quit, and the sidebar then restores the parent.
            let reply = client::ask(&self.server, Request::Back(Some(self.pane)), None);
            if !matches!(reply, Ok(Reply::Done(_))) {
                updates.send(Update::Quit);
            }
        }
        let (Some(agent), system) = (agent, self.system) else { return };
        let send = |order| orders::send(system, &monitor::agents(system)?, agent.id, order, BY);
        let outcome = match intent {
            Intent::Back | Intent::ShowChanges => return,
            Intent::Answer { key, allow } => send(Order::answer(key, allow, None)),
            Intent::Choose { key, always, chosen } => send(Order::choice(key, always, chosen)),
            Intent::Steer(text) => send(Order::Steer { text }),
            Intent::Cancel => send(Order::Cancel),
            Intent::Undo(shown) => write_files(
                system,
                &agent,
                &Wanted::Undo(shown.iter().map(Into::into).collect()),
                &shown,
            ),
            Intent::Redo(shown) => write_files(system, &agent, &Wanted::Redo, &shown),
        };
        updates.send(Update::Message(outcome.unwrap_or_else(|error| format!("{error:#}"))));
    }
}

/// It writes no path but those that the person was `shown`.
fn write_files(system: System, agent: &Agent, wanted: &Wanted, shown: &[String]) -> Result<String> {
    let _writing = WRITING_FILES.lock();
    let mut stored = monitor::update_history(system)?;
    let agents = std::slice::from_ref(agent);
    undo::check(agents)?;
    let plan = undo::plan(system, &mut stored, agents, wanted)?;
    let shown: BTreeSet<_> = shown.iter().map(String::as_str).collect();
    ensure!(
        plan.listing().all(|(_, path)| shown.contains(path)),
        "It would write more than the files shown, so nothing was changed. Use the command."
    );
    undo::carry_out(system, &mut stored, agent, &plan, BY, &AtomicBool::new(false))
}

impl Host for Controls {
    fn changes(&self, system: System, agent: &Agent) -> Result<Changes> {
        super::changes::of(system, agent, true, self.config.sidebar.ascii)
    }

    fn add_controls(&self, header: &mut Header, family: &[Agent], prices: Option<&Prices>) {
        let agent = &family[0];
        let offer = |can: Result<()>| {
            can.map_or_else(|why| Offer::Unavailable(why.to_string()), |()| Offer::Available)
        };
        if agent.is_live() {
            (header.steer, header.cancel) =
                (offer(connection::can_steer(agent)), offer(connection::can_cancel(family)));
        }
        header.request.iter_mut().for_each(|it| it.answer = offer(connection::can_answer(agent)));
        header.warnings.extend(connection::warning(agent));
        header
            .warnings
            .extend(warnings::of(agent, &self.config, prices).into_iter().map(|it| it.text));
    }
}
