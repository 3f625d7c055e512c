//! The node's end of a link: it answers the host's pulls, and ends when the host is gone.

mod backlog;
mod orders;
mod texts;
mod transcripts;

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use subagents_core::{Agent, AgentId, Time};

use self::backlog::Backlog;
use super::protocol::{self, Ask, Batch, Hello, Refusal};
use crate::monitor::{Mode, Monitor};
use crate::store::HistoryStore;
use crate::system::{System, files, process};

#[expect(clippy::large_enum_variant, reason = "one is handled at a time")]
enum Input {
    Asked(Ask),
    /// An order with this stamp has been delivered.
    Taken(Time),
    Changed,
    HungUp(Result<()>),
}

/// A pull that has not been answered yet.
struct Pull {
    since: Instant,
    views: Vec<(AgentId, u64)>,
    /// It is answered at once, even with nothing to tell.
    is_urgent: bool,
}

pub fn serve(system: System) -> Result<()> {
    files::create_dir(&system.paths.journal())
        .with_context(|| format!("cannot make {}", system.paths.journal().display()))?;
    let program = process::own_program().to_string_lossy().into_owned();
    send(&Hello { link: protocol::VERSION, version: env!("CARGO_PKG_VERSION").into(), program })?;

    let (sender, inputs) = mpsc::channel();
    let from_host = sender.clone();
    thread::spawn(move || {
        let outcome = listen(&from_host);
        let _ = from_host.send(Input::HungUp(outcome));
    });
    match inputs.recv_timeout(protocol::DEAD_AFTER) {
        Ok(Input::Asked(Ask::Resume { name, cursor, newest })) => {
            answer_pulls(system, Backlog::new(system, name, cursor, newest), &sender, &inputs)
        }
        Ok(Input::HungUp(outcome)) => outcome,
        _ => bail!("this is for a host to run; see `zellij-subagents node add --help`"),
    }
}

fn listen(sender: &Sender<Input>) -> Result<()> {
    let mut input = io::stdin().lock();
    while let Some(line) = protocol::read_line(&mut input)? {
        let ask = protocol::parse(&line).context("the host's line is not of this protocol")?;
        let _ = sender.send(Input::Asked(ask));
    }
    Ok(())
}

fn answer_pulls(
    system: System,
    mut backlog: Backlog,
    sender: &Sender<Input>,
    inputs: &Receiver<Input>,
) -> Result<()> {
    // A node has no relay to record a dead process or a transcript's tokens.
    let mut monitor = Monitor::new(system, Mode::Record)?;
    let changes = sender.clone();
    monitor.watch(move || _ = changes.send(Input::Changed));

    let began = Instant::now();
    let mut answered_at: Option<Instant> = None;
    let mut open_pull: Option<Pull> = None;
    // What became of the host's orders since the last answer.
    let mut taken = Vec::new();
    let mut refused = Vec::new();
    loop {
        monitor.refresh(|_| {})?;
        if let Some(pull) = &open_pull {
            let mut batch = backlog.next(&monitor)?;
            batch.pieces = transcripts::pieces(system, &pull.views, &mut monitor);
            batch.taken = std::mem::take(&mut taken);
            batch.refused = std::mem::take(&mut refused);
            if batch.has_news() || pull.is_urgent || pull.since.elapsed() >= protocol::KEEP_ALIVE {
                let held = pull.since.elapsed().as_micros() as u64;
                send(&Batch { held, now: system.now(), ..batch })?;
                open_pull = None;
                answered_at = Some(Instant::now());
            }
        }

        let timeout = match &open_pull {
            Some(pull) => protocol::KEEP_ALIVE.saturating_sub(pull.since.elapsed()),
            None => protocol::DEAD_AFTER
                .checked_sub(answered_at.unwrap_or(began).elapsed())
                .context("the host has gone silent")?,
        };
        let first = inputs.recv_timeout(timeout).ok();
        for input in first.into_iter().chain(inputs.try_iter()) {
            match input {
                Input::Asked(Ask::Pull { views }) => {
                    // The first answer tells the host that the link is up.
                    let is_urgent = answered_at.is_none();
                    open_pull = Some(Pull { since: Instant::now(), views, is_urgent });
                }
                Input::Asked(Ask::Hurry) => {
                    if let Some(pull) = &mut open_pull {
                        pull.is_urgent = true;
                    }
                }
                Input::Asked(Ask::Order(envelope)) => {
                    let at = envelope.at;
                    if let Err(why) = orders::deliver(system, envelope, sender.clone()) {
                        refused.push(Refusal { at, why: format!("{why:#}") });
                    }
                }
                Input::Asked(Ask::Resume { .. }) => bail!("the host resumed twice"),
                Input::Taken(stamp) => taken.push(stamp),
                Input::Changed => {}
                Input::HungUp(outcome) => return outcome,
            }
        }
    }
}

/// An agent of this machine, however long ago it ended.
fn find(system: System, monitor: &Monitor, id: AgentId) -> Option<Agent> {
    let agent = match monitor.groups.values().flatten().find(|agent| agent.id == id) {
        Some(listed) => listed.clone(),
        None => HistoryStore::existing(system)?.history.agent(id).ok()??,
    };
    agent.is_local().then_some(agent)
}

fn send(message: &impl serde::Serialize) -> io::Result<()> {
    files::write_json_line(io::stdout().lock(), message)
}
