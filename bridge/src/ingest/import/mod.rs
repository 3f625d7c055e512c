//! Puts past sessions into the history. Every core reads, and one thread writes. The newest go
//! first, so that a full history has their content. Spending is taken from sessions of any age.

mod checkouts;
mod session;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use subagents_core::Time;
use subagents_harness::Adapter;
use subagents_harness::past::gaps::Gap;
use subagents_harness::past::{Importer, Session};
use subagents_history::{Imported, OnRecord, Retention};

use self::session::Converted;
use crate::adapters;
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
    /// By the harness's title.
    pub imported: BTreeMap<&'static str, Counts>,
    pub on_record: usize,
    /// Of the imported sessions, those of which only the spending was taken, by the reason.
    pub too_old: usize,
    pub over_size: usize,
    /// Those in which nothing was said, or nothing but a copy of another session.
    pub empty: usize,
    /// What each session's files lack, by its title and id.
    pub gaps: Vec<(String, Gap)>,
    pub unreadable: Vec<anyhow::Error>,
    /// The files that look like transcripts, and belong to no session.
    pub strays: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Counts {
    pub sessions: usize,
    pub agents: usize,
}

pub fn find(system: System, adapters: &[&'static Adapter]) -> Vec<Result<Found>> {
    let mut found = Vec::new();
    for &adapter in adapters {
        let Some(importer) = adapter.importer else { continue };
        // Two readings of one session would replace each other. The other's file is a stray.
        let mut ids = HashSet::new();
        let mut sessions = (importer.list)(&adapters::environment(system));
        sessions.sort_by_key(|session| Reverse(session.as_ref().ok().map(|one| one.written_at)));
        for session in sessions {
            if session.as_ref().is_ok_and(|session| !ids.insert(session.id.clone())) {
                continue;
            }
            found.push(session.map(|session| Found { adapter, importer, session }));
        }
    }
    found
}

/// Notes the files in the harnesses' folders that no session has and no error names.
fn note_strays(system: System, adapters: &[&Adapter], found: &[Result<Found>], into: &mut Outcome) {
    let sessions = found.iter().flatten().map(|found| &found.session);
    let claimed: HashSet<_> =
        sessions.flat_map(|session| session.others.iter().chain([&session.path])).collect();
    let errors: Vec<_> = found.iter().filter_map(|found| found.as_ref().err()).collect();
    for importer in adapters.iter().filter_map(|adapter| adapter.importer) {
        let walk = (importer.transcripts)(&adapters::environment(system));
        into.unreadable.extend(walk.errors);
        for path in walk.files.into_iter().filter(|path| !claimed.contains(path)) {
            let name = path.display().to_string();
            if !errors.iter().any(|error| error.to_string().starts_with(&name)) {
                into.strays.push(path);
            }
        }
    }
}

impl Found {
    /// Whether the history lacks some of the session's spending.
    pub fn is_news(&self, stored: &HistoryStore) -> Result<bool> {
        Ok(matches!(self.lack(stored)?, Lack::Everything | Lack::LatestPart))
    }

    fn lack(&self, stored: &HistoryStore) -> Result<Lack> {
        let written_at = self.session.written_at;
        Ok(match stored.history.on_record(self.adapter.name, &self.session.id)? {
            OnRecord::No => Lack::Everything,
            OnRecord::Imported(as_of) if as_of < written_at => Lack::LatestPart,
            OnRecord::SpendingOnly(as_of) if as_of < written_at => Lack::Everything,
            OnRecord::SpendingOnly(_) => Lack::Content,
            OnRecord::Imported(_) | OnRecord::Reported => Lack::Nothing,
        })
    }
}

/// What the history lacks of a session.
#[derive(Clone, Copy, PartialEq)]
enum Lack {
    Nothing,
    Content,
    LatestPart,
    /// Its content, and some or all of its spending.
    Everything,
}

struct Wanted {
    found: Found,
    lack: Lack,
}

pub fn run(
    system: System,
    stored: &mut HistoryStore,
    adapters: &[&'static Adapter],
    options: &Options,
) -> Result<Outcome> {
    let content = stored.keeps_content;
    let mut writer = Writer {
        oldest_kept: stored.history.oldest_kept(system.now(), options.retention.age)?,
        used: stored.history.bounded_bytes()?,
        stored,
        options,
        batch: Vec::new(),
        batch_bytes: 0,
        outcome: Outcome::default(),
    };
    let found = find(system, adapters);
    note_strays(system, adapters, &found, &mut writer.outcome);
    let wanted = writer.choose(found)?;

    let mut progress = terminal::Progress::new("Importing", "sessions", Some(wanted.len()));
    let home = &system.paths.home;
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        // The readers take the sessions in turn and are heard in turn, which keeps the order.
        let mut readers = Vec::new();
        for first in 0..cores {
            let (sender, results) = mpsc::sync_channel(1);
            let share = wanted.iter().skip(first).step_by(cores);
            scope.spawn(move || {
                for wanted in share {
                    if sender.send(session::read(&wanted.found, home, content)).is_err() {
                        break;
                    }
                }
            });
            readers.push(results);
        }

        let results = readers.iter().cycle().map_while(|reader| reader.recv().ok());
        for (wanted, read) in wanted.iter().zip(results) {
            progress.advance(1);
            match read {
                Ok(read) => writer.take(wanted, read)?,
                Err(error) => writer.outcome.unreadable.push(error),
            }
        }
        writer.flush()
    })?;

    if !options.dry_run {
        writer.stored.history.finish_import()?;
    }
    Ok(writer.outcome)
}

struct Writer<'a> {
    stored: &'a mut HistoryStore,
    options: &'a Options,
    oldest_kept: Time,
    /// The room that the history takes, without the batch.
    used: u64,
    batch: Vec<Imported>,
    batch_bytes: usize,
    outcome: Outcome,
}

impl Writer<'_> {
    /// The sessions that are worth reading, the newest first.
    fn choose(&mut self, found: Vec<Result<Found>>) -> Result<Vec<Wanted>> {
        let mut wanted = Vec::new();
        for found in found {
            let found = match found {
                Ok(found) => found,
                Err(error) => {
                    self.outcome.unreadable.push(error);
                    continue;
                }
            };
            let written_at = found.session.written_at;
            if Some(written_at) < self.options.since {
                continue;
            }
            let may_keep_content = written_at >= self.oldest_kept && !self.is_full();
            match found.lack(self.stored)? {
                Lack::Nothing => self.outcome.on_record += 1,
                Lack::Content if !may_keep_content => self.outcome.on_record += 1,
                lack => wanted.push(Wanted { found, lack }),
            }
        }
        wanted.sort_by_key(|wanted| Reverse(wanted.found.session.written_at));
        Ok(wanted)
    }

    fn is_full(&self) -> bool {
        self.used >= self.options.retention.bytes
    }

    fn take(&mut self, wanted: &Wanted, read: session::Read) -> Result<()> {
        self.outcome.unreadable.extend(read.damage);
        if read.converted.as_ref().is_some_and(|read| Some(read.ended) < self.options.since) {
            return Ok(());
        }
        let Found { adapter, session: listed, .. } = &wanted.found;
        for gap in read.gaps {
            self.outcome.gaps.push((format!("{} session {}", adapter.title, listed.id), gap));
        }
        let Some(Converted { mut session, ended }) = read.converted else {
            self.outcome.empty += 1;
            return Ok(());
        };

        let is_too_old = ended < self.oldest_kept;
        // Content that is in the history already is left to `prune`, which takes the oldest first.
        let is_over_size = self.is_full() && wanted.lack != Lack::LatestPart;
        if is_too_old || is_over_size {
            if wanted.lack == Lack::Content {
                self.outcome.on_record += 1;
                return Ok(());
            }
            if is_too_old {
                self.outcome.too_old += 1;
            } else {
                self.outcome.over_size += 1;
            }
            session = session.spending_only();
        }

        let counts = self.outcome.imported.entry(wanted.found.adapter.title).or_default();
        counts.sessions += 1;
        counts.agents += session.agents.len();
        self.add(session)
    }

    fn add(&mut self, session: Imported) -> Result<()> {
        self.batch_bytes += session.bytes();
        self.batch.push(session);
        let may_fill =
            !self.is_full() && self.used + self.batch_bytes as u64 >= self.options.retention.bytes;
        if self.batch_bytes >= BATCH_BYTES || may_fill { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        let bytes = std::mem::take(&mut self.batch_bytes);
        if self.options.dry_run {
            self.used += bytes as u64;
        } else {
            self.stored.history.import(batch)?;
            self.used = self.stored.history.bounded_bytes()?;
        }
        Ok(())
    }
}
