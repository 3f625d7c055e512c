//! `viewer`: what runs in a parent's place. The relay says what it shows: a child, or the review.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use subagents_core::Agent;
use subagents_core::wire::{RelayMessage, Reply, Reviewed, Subject};
use subagents_history::Prices;
use subagents_viewer::{Header, Intent, News, Options, Page, Screen, Update, Updates};

use super::updater::{Host, Updater};
use super::{Actor, controls, review};
use crate::changes::root_of;
use crate::config::Config;
use crate::control::client;
use crate::control::resume::Resume;
use crate::monitor;
use crate::store;
use crate::system::{System, process};
use crate::zellij::{Server, pane};

const BY: &str = "the viewer";
const REJOIN_EVERY: Duration = Duration::from_millis(200);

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
    let first = next_wanted(&mut replies)?;

    wait_for_size();
    let mut screen = Screen::open(Options { ascii: config.sidebar.ascii, ..Options::default() })?;
    let updates = screen.updates();
    let updater = Updater::new(system, monitor, updates.clone(), PaneHost { config });
    let controller = Controller { link, updater, updates };
    let page = match &first {
        Subject::Child(id) => Page::Agent(Box::new(controller.updater.open(*id)?)),
        Subject::Review(reviewed) => controller.review(reviewed)?,
    };
    controller.updater.start(wakeup);

    let follower = controller.clone();
    std::thread::spawn(move || follower.follow(replies, first));
    screen.show(page, |intent| {
        if intent == Intent::Back {
            let controller = controller.clone();
            std::thread::spawn(move || controller.go_back());
        } else {
            controls::carry_out(system, &controller.updater, &actor(), intent);
        }
    })?;
    review::wait_for_writes();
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

fn next_wanted(replies: &mut BufReader<UnixStream>) -> Result<Subject> {
    let mut line = String::new();
    ensure!(replies.read_line(&mut line)? > 0, "the relay went away");
    match serde_json::from_str(&line)? {
        Reply::Show(id) => Ok(Subject::Child(id)),
        Reply::Review(reviewed) => Ok(Subject::Review(reviewed)),
        Reply::Refused(why) => bail!("refused: {why}"),
        _ => bail!("the relay is of another version"),
    }
}

impl RelayLink {
    fn connect(&self, shown: Option<Subject>) -> Result<BufReader<UnixStream>> {
        let (agent, review) = match shown {
            Some(Subject::Child(id)) => (Some(id), None),
            Some(Subject::Review(reviewed)) => (None, Some(reviewed)),
            None => (None, None),
        };
        let request = RelayMessage::Viewing { pane: self.pane, viewer: self.viewer, agent, review };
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
    /// Shows all that the relay names, and finds the next relay if this one is killed.
    fn follow(&self, mut replies: BufReader<UnixStream>, mut shown: Subject) {
        // A new relay first repeats what it was told.
        let mut is_rejoining = false;
        while !process::is_gone(self.link.server.process) {
            let wanted = next_wanted(&mut replies);
            let was_rejoining = std::mem::replace(&mut is_rejoining, wanted.is_err());
            match wanted {
                Ok(wanted) if wanted == shown && was_rejoining => {}
                Ok(wanted) if wanted == shown => _ = self.updates.send(Update::CloseReview),
                Ok(wanted) => match self.switch(&wanted) {
                    Ok(()) => shown = wanted,
                    Err(error) => _ = self.updates.tell(News::Message(format!("{error:#}"))),
                },
                Err(_) => {
                    std::thread::sleep(REJOIN_EVERY);
                    replies = self.link.connect(Some(shown.clone())).unwrap_or(replies);
                }
            }
        }
        self.updates.send(Update::Quit);
    }

    fn switch(&self, wanted: &Subject) -> Result<()> {
        match wanted {
            Subject::Child(id) => self.updater.switch(*id)?,
            Subject::Review(reviewed) => {
                self.updates.send(Update::Show(self.review(reviewed)?));
                self.updater.close();
            }
        }
        Ok(())
    }

    fn review(&self, Reviewed { agent, folder }: &Reviewed) -> Result<Page> {
        let folder =
            folder.as_ref().map_or_else(std::env::current_dir, |folder| Ok(folder.into()))?;
        let subject = review::Subject { root: root_of(&folder), agent: *agent };
        Ok(Page::Review(review::open(self.link.system, subject, actor(), self.updates.clone())))
    }

    fn go_back(&self) {
        review::wait_for_writes();
        // With no relay to ask, we quit, and the sidebar then restores the parent.
        let reply = client::ask(&self.link.server, RelayMessage::Back(Some(self.link.pane)), None);
        if !matches!(reply, Ok(Reply::Done(_))) {
            self.updates.send(Update::Quit);
        }
    }
}

/// Only a person can type into a pane.
fn actor() -> Actor {
    Actor::Acts { by: BY.to_owned() }
}

impl Host for PaneHost {
    fn add_controls(&self, header: &mut Header, family: &[Agent], prices: Option<&Prices>) {
        controls::add(header, family, &actor(), &self.config, prices);
    }

    /// The sidebar shows the tree, so this viewer has none to update.
    fn agents_changed(&self, _agents: &[Agent]) {}
}
