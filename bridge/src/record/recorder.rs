//! The history, kept up with the journal.

use std::fs;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use subagents_core::event::Event;
use subagents_core::id::AgentId;
use subagents_core::transcript::LineParser;
use subagents_core::tree::Agent;
use subagents_history::{Batch, History, Prices};

use super::progress::Progress;
use crate::config::{self, Config};
use crate::journal::{Cursor, Journal};
use crate::present::Present;
use crate::{adapters, clock, files, lookup, paths, setup};

/// Small enough that another process never waits long for the database.
const BATCH_EVENTS: usize = 10_000;

pub struct Recorder {
    pub history: History,
    pub settings: config::History,
}

pub fn path() -> PathBuf {
    paths::state().join("history.db")
}

pub fn parser(harness: &str) -> Option<LineParser> {
    adapters::find(harness)?.transcript
}

pub fn prices() -> Result<Prices> {
    let path = paths::config().with_file_name("prices.toml");
    let own = files::if_present(fs::read_to_string(&path)).map_err(anyhow::Error::from);
    let prices = own.and_then(|own| Ok(Prices::new(&own.unwrap_or_default())?));
    prices.with_context(|| format!("cannot use the prices in {}", path.display()))
}

fn unusable() -> String {
    format!("cannot use the history in {}", path().display())
}

impl Recorder {
    /// A configuration that cannot be read is an error here: its defaults could keep content,
    /// or remove agents, against the user's wish.
    pub fn open() -> Result<Self> {
        let settings = Config::load()?.history;
        files::create_dir(&paths::state()).with_context(unusable)?;
        let history = History::open(&path(), settings.content).with_context(unusable)?;
        Ok(Self { history, settings })
    }

    /// For a reader that must not create it, and can do without it.
    pub fn existing() -> Option<Self> {
        path().exists().then(Self::open)?.ok()
    }

    /// Opens it with everything that has happened so far in it, and deletes the part of the
    /// journal that both it and the checkpoint have passed.
    pub fn up_to_date() -> Result<Self> {
        let mut recorder = Self::open()?;
        // This appends what nobody reports, such as token counts and dead processes.
        Present::agents_now()?;
        recorder.flush()?;
        let present = Present::load()?;
        present.journal.trim(recorder.cursor()?.min(present.saved_cursor()))?;
        Ok(recorder)
    }

    /// Takes in the journal, and copies the transcripts of agents that have ended.
    pub fn flush(&mut self) -> Result<()> {
        let (journal, now) = (Journal::default(), clock::now());
        let mut progress = Progress::new("Recording", "events", None);
        while let Some(count) =
            self.history.ingest(now, |cursor| batch(&journal, cursor)).with_context(unusable)?
        {
            progress.advance(count);
            if count < BATCH_EVENTS {
                break;
            }
        }
        self.history.archive(now, parser).with_context(unusable)
    }

    /// Applies the retention settings, unless that was done lately.
    pub fn prune_if_due(&mut self) -> Result<()> {
        let now = clock::now();
        if self.history.is_due_for_pruning(now)? {
            self.history.prune(now, self.settings.retention(), false).with_context(unusable)?;
        }
        Ok(())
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
        let candidates = self.history.candidates(wanted).with_context(unusable)?;
        if candidates.is_empty() {
            bail!("no agent has the id `{wanted}`; `zellij-subagents history` lists them");
        }
        lookup::find(&candidates, wanted).cloned()
    }

    /// The agent that a person means, followed by its descendants.
    pub fn family(&self, wanted: &str) -> Result<Vec<Agent>> {
        self.history.subtree(self.find(wanted)?.id).with_context(unusable)
    }
}

/// Reading again from the start doubles nothing, so that is what an unreadable cursor does.
fn parse_cursor(stored: Option<&str>) -> Cursor {
    stored.and_then(|stored| serde_json::from_str(stored).ok()).unwrap_or_default()
}

fn batch(journal: &Journal, cursor: Option<&str>) -> std::io::Result<Batch> {
    let (mut cursor, mut events) = (parse_cursor(cursor), Vec::new());
    let progress = journal.read(&mut cursor, |event, _| {
        events.extend((!setup::doctor::is_test(&event.from)).then_some(event));
        if events.len() < BATCH_EVENTS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(Batch { events, skipped: progress.skipped, cursor: serde_json::to_string(&cursor)? })
}
