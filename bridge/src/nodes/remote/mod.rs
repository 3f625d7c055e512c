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
use super::protocol::{self, Ask, Batch, Hello};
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

struct Pull {
    since: Instant,
    views: Vec<(AgentId, u64)>,
    is_urgent: bool,
}

pub fn serve(system: System) -> Result<()> {
    files::create_dir(&system.paths.journal())
        .with_context(|| format!("cannot make {}", system.paths.journal().display()))?;
    let program = process::own_program().to_string_lossy().into_owned();
    say(&Hello { link: protocol::VERSION, version: env!("CARGO_PKG_VERSION").into(), program })?;
    let (sender, inputs) = mpsc::channel();
    let host = sender.clone();
    thread::spawn(move || _ = host.send(Input::HungUp(listen(&host))));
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
        let ask =
            serde_json::from_slice(&line).context("the host's line is not of this protocol")?;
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
    let (mut monitor, changes) = (Monitor::new(system, Mode::Record)?, sender.clone());
    monitor.watch(move || _ = changes.send(Input::Changed));
    let (mut open, mut taken, mut refusal) = (None::<Pull>, Vec::new(), None);
    let (began, mut answered_at) = (Instant::now(), None::<Instant>);
    loop {
        monitor.refresh(|_| {})?;
        if let Some(pull) = &open {
            let mut batch = backlog.next(&monitor)?;
            batch.pieces = transcripts::pieces(system, &pull.views, &mut monitor);
            (batch.taken, batch.refusal) = (std::mem::take(&mut taken), refusal.take());
            if batch.has_news() || pull.is_urgent || pull.since.elapsed() >= protocol::KEEP_ALIVE {
                let held = pull.since.elapsed().as_micros() as u64;
                say(&Batch { held, now: system.now(), ..batch })?;
                (open, answered_at) = (None, Some(Instant::now()));
            }
        }
        let left = match &open {
            Some(pull) => protocol::KEEP_ALIVE.saturating_sub(pull.since.elapsed()),
            None => protocol::DEAD_AFTER
                .checked_sub(answered_at.unwrap_or(began).elapsed())
                .context("the host has gone silent")?,
        };
        for input in inputs.recv_timeout(left).into_iter().chain(inputs.try_iter()) {
            match input {
                Input::Asked(Ask::Pull { views }) => {
                    let is_urgent = answered_at.is_none();
                    open = Some(Pull { since: Instant::now(), views, is_urgent });
                }
                Input::Asked(Ask::Hurry) => open.iter_mut().for_each(|pull| pull.is_urgent = true),
                Input::Asked(Ask::Order(envelope)) => {
                    let refused = orders::deliver(system, envelope, sender.clone()).err();
                    refusal = refused.map(|why| format!("{why:#}")).or(refusal);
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
    let listed = monitor.groups.values().flatten().find(|agent| agent.id == id).cloned();
    let past = || HistoryStore::existing(system)?.history.agent(id).ok()?;
    listed.or_else(past).filter(Agent::is_local)
}

fn say(message: &impl serde::Serialize) -> io::Result<()> {
    files::write_json_line(io::stdout().lock(), message)
}
