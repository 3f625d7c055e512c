//! `viewer`: what runs in a parent's place. The relay says which child it shows.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use subagents_core::wire::{Order, RelayMessage, Reply};
use subagents_core::{Agent, AgentId};
use subagents_history::Prices;
use subagents_viewer::{Changes, Header, Intent, Options, Screen, Update, Updates};

use super::changes::Undoing;
use super::offer;
use super::updater::{Host, Updater};
use crate::changes::Scope;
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

/// Held during an undo or a redo. Leaving the view waits for this lock, so as not to cut one short.
static WRITING_FILES: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

/// The viewer's connection to the relay.
#[derive(Clone)]
struct RelayLink {
    system: System,
    server: Server,
    pane: u32,
    viewer: u32,
}

/// A viewer in a pane, which offers every action.
struct PaneHost {
    config: Config,
}

/// `server_pid` is the Zellij server that opened this viewer, and `pane` the pane that it stands
/// in for.
pub fn run(system: System, config: Config, server_pid: u32, pane: u32) -> Result<()> {
    let server =
        Server::above().context("only the sidebar opens this; try `zellij-subagents watch`")?;
    if server.process.pid != server_pid {
        return become_shell(system, server_pid, pane);
    }
    let viewer = pane::here().pane.context("this is not a pane")?;
    let link = RelayLink { server, pane, viewer, system };

    // Nothing is shown, and no action offered, until the relay has confirmed this view.
    let mut replies = link.connect(None)?;
    let (monitor, wakeup) = super::follow(system)?;
    let first = next_child(&mut replies)?;

    wait_for_size();
    let mut screen = Screen::open(Options { ascii: config.sidebar.ascii, ..Options::default() })?;
    let updates = screen.updates();
    let updater = Updater::new(system, monitor, updates.clone(), PaneHost { config });
    let subject = updater.open(first)?;
    updater.start(wakeup);

    let controller = Controller { link, updater, updates };
    let follower = controller.clone();
    std::thread::spawn(move || follower.follow(replies));
    screen.view(subject, |intent| {
        let agent = controller.updater.agent();
        let controller = controller.clone();
        std::thread::spawn(move || controller.handle(intent, agent));
    })?;
    drop(WRITING_FILES.lock());
    Ok(())
}

/// Zellij saves the pane that is on the screen, so a resurrected session has a viewer where its
/// parent was. The parent's process did not survive the restart.
fn become_shell(system: System, server_pid: u32, pane: u32) -> Result<()> {
    println!(
        "This pane showed a subagent when the session was saved. Here is a shell in its place."
    );
    if let Some(main) = saved_agent(system, server_pid, pane)
        && let Ok(resume) = Resume::of(&main)
    {
        if let Some(cwd) = &main.cwd {
            let _ = std::env::set_current_dir(cwd);
        }
        println!("To resume {}:\n  {}", main.label(), resume.line());
    }
    let shell = std::env::var_os("SHELL").unwrap_or_else(|| "sh".into());
    Err(Command::new(shell).exec()).context("cannot start a shell")
}

/// The main agent that a pane of an earlier server had.
fn saved_agent(system: System, server_pid: u32, pane: u32) -> Option<Agent> {
    let sessions = store::panes::sessions(system);
    let session = sessions.iter().find(|session| session.server.pid == server_pid)?;
    let saved = session.panes.iter().find(|saved| saved.id == pane)?;
    monitor::update_history(system).ok()?.history.agent(saved.agent).ok()?
}

/// Zellij drops what a pane prints before the pane has been placed, which gives it a size.
fn wait_for_size() {
    for _ in 0..2000 {
        if subagents_viewer::terminal_columns().is_some() {
            return;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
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
        let request =
            RelayMessage::Viewing { pane: self.pane, viewer: self.viewer, agent, review: None };
        client::send(&self.server, request, None).context("the relay does not answer")
    }
}

/// Carries out what the relay and the person ask of a running viewer.
#[derive(Clone)]
struct Controller {
    link: RelayLink,
    updater: Updater,
    updates: Updates,
}

impl Controller {
    /// Shows each child that the relay names, and finds the next relay if this one is killed.
    fn follow(&self, mut replies: BufReader<UnixStream>) {
        while !process::is_gone(self.link.server.process) {
            let shown = self.updater.agent().map(|agent| agent.id);
            match next_child(&mut replies) {
                Ok(id) if self.updater.agent().is_some_and(|agent| agent.id == id) => {}
                Ok(id) => {
                    if let Err(error) = self.updater.switch(id) {
                        self.updates.send(Update::Message(format!("{error:#}")));
                    }
                }
                Err(_) => {
                    std::thread::sleep(REJOIN_EVERY);
                    replies = self.link.connect(shown).unwrap_or(replies);
                }
            }
        }
        self.updates.send(Update::Quit);
    }

    /// `agent` is the one that was on view when the person acted.
    fn handle(&self, intent: Intent, agent: Option<Agent>) {
        if intent == Intent::Back {
            self.go_back();
            return;
        }
        let is_about_files =
            matches!(intent, Intent::ShowChanges | Intent::Undo(_) | Intent::Redo(_));
        if let Some(agent) = agent {
            self.act(intent, &agent);
        }
        if is_about_files {
            self.updater.show_changes();
        }
    }

    fn go_back(&self) {
        drop(WRITING_FILES.lock());
        // With no relay to ask, we quit, and the sidebar then restores the parent.
        let reply = client::ask(&self.link.server, RelayMessage::Back(Some(self.link.pane)), None);
        if !matches!(reply, Ok(Reply::Done(_))) {
            self.updates.send(Update::Quit);
        }
    }

    /// Acts on the agent, and tells the person what came of it.
    fn act(&self, intent: Intent, agent: &Agent) {
        let system = self.link.system;
        let outcome = match intent {
            Intent::Back | Intent::ShowChanges => return,
            Intent::Answer { key, allow } => send(system, agent, Order::answer(key, allow, None)),
            Intent::Choose { key, always, chosen } => {
                send(system, agent, Order::choice(key, always, chosen))
            }
            Intent::Steer(text) => send(system, agent, Order::Steer { text }),
            Intent::Cancel => send(system, agent, Order::Cancel),
            Intent::Undo(shown) => {
                let wanted = Wanted::Undo(Scope::of_paths(&shown));
                write_files(system, agent, &wanted, &shown)
            }
            Intent::Redo(shown) => write_files(system, agent, &Wanted::Redo, &shown),
        };
        self.updates.send(Update::Message(outcome.unwrap_or_else(|error| format!("{error:#}"))));
    }
}

fn send(system: System, agent: &Agent, order: Order) -> Result<String> {
    orders::send(system, &monitor::agents(system)?, agent.id, order, BY)
}

/// Undoes or redoes, but writes only paths that the person was `shown`.
fn write_files(system: System, agent: &Agent, wanted: &Wanted, shown: &[String]) -> Result<String> {
    let _writing = WRITING_FILES.lock();
    let mut stored = monitor::update_history(system)?;
    let agents = std::slice::from_ref(agent);
    undo::check(agents)?;
    let plan = undo::plan(system, &mut stored, agents, wanted)?;

    let shown: HashSet<_> = shown.iter().map(String::as_str).collect();
    ensure!(
        plan.listing().all(|(_, path)| shown.contains(path)),
        "It would write more than the files shown, so nothing was changed. Use the command."
    );
    undo::carry_out(system, &mut stored, agent, &plan, BY, &AtomicBool::new(false))
}

impl Host for PaneHost {
    fn changes(&self, system: System, agent: &Agent) -> Result<Changes> {
        super::changes::of(system, agent, Undoing::Offered, self.config.sidebar.ascii)
    }

    fn add_controls(&self, header: &mut Header, family: &[Agent], prices: Option<&Prices>) {
        let agent = &family[0];
        if agent.is_live() {
            header.steer = offer(connection::can_steer(agent));
            header.cancel = offer(connection::can_cancel(family));
        }
        if let Some(request) = &mut header.request {
            request.answer = offer(connection::can_answer(agent));
        }

        header.warnings.extend(connection::warning(agent));
        let warnings = warnings::of(agent, &self.config, prices);
        header.warnings.extend(warnings.into_iter().map(|warning| warning.text));
    }

    /// The sidebar shows the tree, so this viewer has none to update.
    fn agents_changed(&self, _agents: &[Agent]) {}
}
