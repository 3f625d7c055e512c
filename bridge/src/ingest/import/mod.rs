//! Puts past sessions on record. Every core reads, and one thread writes. The newest go first, so
//! that a full history or an interrupt leaves out the oldest.

mod session;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use subagents_core::Time;
use subagents_harness::Adapter;
use subagents_harness::past::{Importer, Session};
use subagents_history::{Imported, OnRecord, Retention};

use crate::store::HistoryStore;
use crate::system::{System, terminal};

/// Small enough that another process never waits long for the database.
const BATCH_BYTES: usize = 4 << 20;

pub struct Found {
    adapter: &'static Adapter,
    importer: Importer,
    session: Session,
}

pub struct Options {
    pub since: Option<Time>,
    pub retention: Retention,
    pub dry_run: bool,
}

/// The counts are of sessions.
#[derive(Default)]
pub struct Outcome {
    /// By the harness's title: its sessions, and their agents.
    pub imported: BTreeMap<&'static str, (usize, usize)>,
    pub on_record: usize,
    pub too_old: usize,
    pub over_size: usize,
    pub unreadable: Vec<anyhow::Error>,
}

pub fn find(system: System, adapters: &[&'static Adapter]) -> Vec<Result<Found>> {
    let of = |&adapter: &&'static Adapter| {
        let listed = |importer: Importer| {
            let found =
                move |session: Result<Session>| Ok(Found { adapter, importer, session: session? });
            (importer.list)(&system.environment()).into_iter().map(found)
        };
        adapter.importer.into_iter().flat_map(listed).collect::<Vec<_>>()
    };
    adapters.iter().flat_map(of).collect()
}

impl Found {
    /// Whether the history lacks some of it.
    pub fn is_news(&self, stored: &HistoryStore) -> Result<bool> {
        Ok(match stored.history.on_record(self.adapter.name, &self.session.id)? {
            OnRecord::No => true,
            OnRecord::Imported(as_of) => as_of < self.session.written_at,
            OnRecord::Reported => false,
        })
    }

    pub fn written_at(&self) -> Time {
        self.session.written_at
    }
}

impl Options {
    /// Whether a session that ended then is wanted. One that only retention keeps out is counted.
    fn admit(&self, now: Time, ended: Time, outcome: &mut Outcome) -> bool {
        let (is_asked_for, is_kept) =
            (Some(ended) >= self.since, ended >= now - self.retention.age);
        outcome.too_old += usize::from(is_asked_for && !is_kept);
        is_asked_for && is_kept
    }
}

pub fn run(
    system: System,
    stored: &mut HistoryStore,
    found: Vec<Result<Found>>,
    options: &Options,
) -> Result<Outcome> {
    let (mut outcome, mut wanted, now) = (Outcome::default(), Vec::new(), system.now());
    for found in found {
        match found {
            Err(error) => outcome.unreadable.push(error),
            Ok(found) if !found.is_news(stored)? => {
                outcome.on_record += usize::from(Some(found.written_at()) >= options.since);
            }
            Ok(found) => {
                wanted
                    .extend(options.admit(now, found.written_at(), &mut outcome).then_some(found));
            }
        }
    }
    wanted.sort_by_key(|found| std::cmp::Reverse(found.written_at()));
    let mut progress = terminal::Progress::new("Importing", "sessions", Some(wanted.len()));
    let (home, content) = (&system.paths.home, stored.content);
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let mut writer =
        Writer { used: stored.history.bytes()?, stored, options, batch: Vec::new(), bytes: 0 };
    thread::scope(|scope| {
        // The readers take the sessions in turn and are heard in turn, which keeps the order.
        let start_reader = |first| {
            let (sender, results) = mpsc::sync_channel(1);
            let own = wanted.iter().skip(first).step_by(cores);
            let read = |found: &Found| (found.adapter.title, session::read(found, home, content));
            scope.spawn(move || own.map(read).try_for_each(|result| sender.send(result).ok()));
            results
        };
        let readers: Vec<_> = (0..cores).map(start_reader).collect();
        let results = readers.iter().cycle().map_while(|reader| reader.recv().ok());
        for (done, (title, read)) in results.enumerate() {
            if writer.used >= options.retention.bytes {
                outcome.over_size = wanted.len() - done;
                break;
            }
            progress.advance(1);
            let read =
                read.unwrap_or_else(|error| session::Read { imported: None, damage: vec![error] });
            outcome.unreadable.extend(read.damage);
            if let Some((imported, _)) =
                read.imported.filter(|(_, ended)| options.admit(now, *ended, &mut outcome))
            {
                let (sessions, agents) = outcome.imported.entry(title).or_default();
                (*sessions, *agents) = (*sessions + 1, *agents + imported.agents.len());
                writer.add(imported)?;
            }
        }
        writer.flush()
    })?;
    Ok(outcome)
}

struct Writer<'a> {
    stored: &'a mut HistoryStore,
    options: &'a Options,
    batch: Vec<Imported>,
    bytes: usize,
    /// The room that the history takes, without the batch.
    used: u64,
}

impl Writer<'_> {
    fn add(&mut self, session: Imported) -> Result<()> {
        self.bytes += session.bytes();
        self.batch.push(session);
        let may_fill = self.used + self.bytes as u64 >= self.options.retention.bytes;
        if self.bytes >= BATCH_BYTES || may_fill { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let (batch, bytes) = (std::mem::take(&mut self.batch), std::mem::take(&mut self.bytes));
        if self.options.dry_run {
            self.used += bytes as u64;
        } else {
            self.stored.history.import(batch)?;
            self.used = self.stored.history.bytes()?;
        }
        Ok(())
    }
}
