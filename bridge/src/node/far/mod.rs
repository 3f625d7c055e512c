//! The node's end of a link: it answers the host's pulls, and ends when the host is gone.

mod backlog;
mod observer;
mod orders;
mod transcripts;

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use subagents_core::id::AgentId;
use subagents_core::time::Time;

use self::backlog::Backlog;
use self::observer::Observer;
use self::transcripts::Transcripts;
use super::protocol::{self, Ask, Batch, Hello};
use super::transport;
use crate::relay::{Signal, write_line};
use crate::{clock, files, paths};

#[expect(clippy::large_enum_variant, reason = "one is handled at a time")]
enum News {
    Asked(Ask),
    Taken(Time),
    HungUp(Result<()>),
}

/// Brings news to the main loop, which sleeps on the same signals as a relay does.
#[derive(Clone)]
struct Bell {
    news: Sender<News>,
    signals: Sender<Signal>,
}

impl Bell {
    fn ring(&self, news: News) {
        let _ = (self.news.send(news), self.signals.send(Signal::Changed));
    }
}

struct Pull {
    since: Instant,
    views: Vec<(AgentId, u64)>,
    is_urgent: bool,
}

pub fn serve() -> Result<()> {
    files::create_dir(&paths::journal())
        .with_context(|| format!("cannot make {}", paths::journal().display()))?;
    let program = transport::own_program().to_string_lossy().into_owned();
    say(&Hello { link: protocol::VERSION, version: env!("CARGO_PKG_VERSION").into(), program })?;
    let ((news, inbox), (signals, woken)) = (mpsc::channel(), mpsc::channel());
    let bell = Bell { news, signals };
    let listener = bell.clone();
    thread::spawn(move || listener.ring(News::HungUp(listen(&listener))));
    match inbox.recv_timeout(protocol::DEAD_AFTER) {
        Ok(News::Asked(Ask::Resume { name, cursor, newest })) => {
            answer_pulls(Backlog::new(name, cursor, newest), &bell, &inbox, &woken)
        }
        Ok(News::HungUp(outcome)) => outcome,
        _ => bail!("this is for a host to run; see `zellij-subagents node add --help`"),
    }
}

fn listen(bell: &Bell) -> Result<()> {
    let mut input = io::stdin().lock();
    while let Some(line) = protocol::read_line(&mut input)? {
        bell.ring(News::Asked(
            serde_json::from_slice(&line).context("the host's line is not of this protocol")?,
        ));
    }
    Ok(())
}

fn answer_pulls(
    mut backlog: Backlog,
    bell: &Bell,
    inbox: &Receiver<News>,
    woken: &Receiver<Signal>,
) -> Result<()> {
    let (mut observer, mut transcripts) =
        (Observer::start(bell.signals.clone())?, Transcripts::new(bell.signals.clone()));
    let (mut open, mut taken, mut refusal) = (None::<Pull>, Vec::new(), None);
    let (began, mut answered_at) = (Instant::now(), None::<Instant>);
    loop {
        for news in inbox.try_iter() {
            match news {
                News::Asked(Ask::Pull { views }) => {
                    open = Some(Pull {
                        since: Instant::now(),
                        views,
                        is_urgent: answered_at.is_none(),
                    });
                }
                News::Asked(Ask::Hurry) => open.iter_mut().for_each(|pull| pull.is_urgent = true),
                News::Asked(Ask::Order(letter)) => {
                    refusal = orders::hand_on(letter, bell)
                        .err()
                        .map(|why| format!("{why:#}"))
                        .or(refusal);
                }
                News::Asked(Ask::Resume { .. }) => bail!("the host resumed twice"),
                News::Taken(stamp) => taken.push(stamp),
                News::HungUp(outcome) => return outcome,
            }
        }
        observer.look()?;
        if let Some(pull) = &open {
            let mut batch = backlog.next(&observer)?;
            batch.pieces = transcripts.pieces(&pull.views, &observer);
            (batch.taken, batch.refusal) = (std::mem::take(&mut taken), refusal.take());
            if batch.has_news() || pull.is_urgent || pull.since.elapsed() >= protocol::KEEP_ALIVE {
                say(&Batch {
                    held: pull.since.elapsed().as_micros() as u64,
                    now: clock::now(),
                    ..batch
                })?;
                (open, answered_at) = (None, Some(Instant::now()));
            }
        }
        let left = match &open {
            Some(pull) => protocol::KEEP_ALIVE.saturating_sub(pull.since.elapsed()),
            None => protocol::DEAD_AFTER
                .checked_sub(answered_at.unwrap_or(began).elapsed())
                .context("the host has gone silent")?,
        };
        for signal in woken.recv_timeout(left).into_iter().chain(woken.try_iter()) {
            if let Signal::Died(process) = signal {
                observer.bury(process);
            }
        }
    }
}

fn say(message: &impl serde::Serialize) -> io::Result<()> {
    write_line(io::stdout().lock(), message)
}
