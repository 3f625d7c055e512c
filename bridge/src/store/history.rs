//! The history, kept up with the journal.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use subagents_core::event::Event;
use subagents_core::transcript::LineParser;
use subagents_core::{Agent, AgentId, Time};
use subagents_history::{Batch, History, Prices, Pruned, Retention};

use crate::config;
use crate::store::journal::{self, Cursor, Journal, Line};
use crate::store::{LiveRegistry, lookup};
use crate::system::{System, files, process, terminal};

/// Small enough that another process never waits long for the database.
const BATCH_EVENTS: usize = 10_000;

pub struct HistoryStore {
    system: System,
    pub history: History,
    /// Whether prompts, replies, arguments and results may be kept.
    pub keeps_content: bool,
    /// The recorder did not catch up in time, so the latest changes to files may be missing.
    pub lacks_changes: bool,
}

pub fn history_path(system: System) -> PathBuf {
    system.paths.state.join("history.db")
}

pub fn parser(harness: &str) -> Option<LineParser> {
    subagents_harness::find(harness)?.transcript
}

pub fn prices_path(system: System) -> PathBuf {
    system.paths.config().with_file_name("prices.toml")
}

pub fn prices(system: System) -> Result<Prices> {
    let path = prices_path(system);
    read_prices(&path).with_context(|| format!("cannot use the prices in {}", path.display()))
}

fn read_prices(path: &Path) -> Result<Prices> {
    let users_prices = files::if_present(fs::read_to_string(path))?.unwrap_or_default();
    Ok(Prices::new(&users_prices)?)
}

fn unusable(system: System) -> String {
    format!("cannot use the history in {}", history_path(system).display())
}

impl HistoryStore {
    pub fn open(system: System) -> Result<Self> {
        let content = config::keeps_content(system);
        files::create_dir(&system.paths.state).with_context(|| unusable(system))?;
        let history =
            History::open(&history_path(system), content).with_context(|| unusable(system))?;
        Ok(Self { system, history, keeps_content: content, lacks_changes: false })
    }

    /// Opens the history if it exists, and never creates it.
    pub fn existing(system: System) -> Option<Self> {
        if !history_path(system).exists() {
            return None;
        }
        Self::open(system).ok()
    }

    /// Takes in the journal, and copies the transcripts of agents that have ended.
    pub fn flush(&mut self) -> Result<()> {
        self.take_in_journal().with_context(|| unusable(self.system))
    }

    fn take_in_journal(&mut self) -> Result<()> {
        let journal = Journal::new(self.system);
        let now = self.system.now();
        self.note_time(&journal)?;
        self.history.ingest_kept_lines(process::own_build(), |line| {
            let (event, _is_damaged) = journal::parse_line(line.as_bytes());
            event
        })?;

        let mut progress = terminal::Progress::new("Recording", "events", None);
        while let Some(count) = self.history.ingest(now, |cursor| read_batch(&journal, cursor))? {
            progress.advance(count);
            if count < BATCH_EVENTS {
                break;
            }
        }
        Ok(self.history.archive(now, parser)?)
    }

    /// A new history has never seen the clock, so it relies on when the journal was begun.
    fn note_time(&mut self, journal: &Journal) -> Result<()> {
        if self.history.cursor()?.is_none()
            && let Ok(folder) = fs::metadata(journal.folder())
            && let Ok(begun) = folder.created().or_else(|_| folder.modified())
        {
            self.history.note_time(Time::from_system(begun))?;
        }
        Ok(self.history.note_time(self.system.now())?)
    }

    /// Applies the retention settings, unless that was done lately and there is room.
    pub fn prune_if_due(&mut self, retention: Retention) -> Result<()> {
        // A tenth over the bound is allowed, or a full history would be rewritten at every event.
        let is_full =
            self.history.bounded_bytes()? > retention.bytes.saturating_add(retention.bytes / 10);
        if is_full || self.history.is_due_for_pruning(self.system.now())? {
            self.prune(retention, false)?;
        }
        Ok(())
    }

    pub fn prune(&mut self, retention: Retention, dry_run: bool) -> Result<Pruned> {
        let pruned = self
            .history
            .prune(self.system.now(), retention, dry_run)
            .with_context(|| unusable(self.system))?;
        if pruned.shortened > 0 && !dry_run {
            let message =
                "dropped the oldest output of an agent that had over a tenth of `max_size_mb`";
            super::problems::count(self.system, "History", message);
        }
        Ok(pruned)
    }

    /// Deletes the journal's segments, so that what is pruned does not live on in them.
    pub fn empty_journal(&mut self) -> Result<()> {
        let mut live = LiveRegistry::load(self.system)?;
        live.journal.seal()?;
        live.catch_up(|_, _| {})?;
        live.save()?;
        self.flush()?;
        Ok(live.journal.trim_sparing(self.cursor()?.min(live.saved_cursor()), 0)?)
    }

    /// How far the journal has been taken in.
    pub fn cursor(&self) -> Result<Cursor> {
        Ok(parse_cursor(self.history.cursor()?.as_deref()))
    }

    /// An agent's events on record, and where in the journal to read on from.
    pub fn events(&self, id: AgentId) -> Result<(Vec<Event>, Cursor)> {
        // The cursor comes first: if another process flushes in between, events only repeat.
        let cursor = self.cursor()?;
        Ok((self.history.events(id)?, cursor))
    }

    /// The agent that a person means, however long ago it ended.
    pub fn find(&self, wanted: &str) -> Result<Agent> {
        let candidates = self.history.candidates(wanted).with_context(|| unusable(self.system))?;
        if candidates.is_empty() {
            bail!("no agent has the id `{wanted}`; `zellij-subagents history` lists them");
        }
        lookup::find(&candidates, wanted).cloned()
    }

    /// The agent that a person means, followed by its descendants.
    pub fn family(&self, wanted: &str) -> Result<Vec<Agent>> {
        self.history.subtree(self.find(wanted)?.id).with_context(|| unusable(self.system))
    }
}

/// An unreadable cursor is read as the journal's start, since reading again doubles nothing.
fn parse_cursor(stored: Option<&str>) -> Cursor {
    stored.and_then(|stored| serde_json::from_str(stored).ok()).unwrap_or_default()
}

fn read_batch(journal: &Journal, cursor: Option<&str>) -> std::io::Result<Batch> {
    let mut cursor = parse_cursor(cursor);
    let mut batch = Batch { reader: process::own_build(), ..Batch::default() };
    let progress = journal.read_lines(&mut cursor, |line, _| {
        match line {
            Line::Event(event) if event.from.is_test() => {}
            Line::Event(event) => batch.events.push(event),
            Line::Newer(line) => batch.newer.push(line),
        }
        if batch.events.len() < BATCH_EVENTS {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    Ok(Batch { skipped: progress.skipped, cursor: serde_json::to_string(&cursor)?, ..batch })
}
