//! `import`: past sessions, from the harnesses' own files.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use subagents_core::Time;
use subagents_core::text::plural;
use subagents_harness::Adapter;

use super::{filter, setup};
use crate::config::Config;
use crate::ingest::import::{self, Options, Outcome};
use crate::reports::table;
use crate::store::HistoryStore;
use crate::system::System;
use crate::system::terminal::{self, Answer};

/// Put past sessions on record, from the harnesses' own files.
///
/// It changes none of those files, and adds nothing twice, so run it again after an interrupt or
/// whenever you like. Of a session that is past the history's bounds, it takes only the spending.
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  zellij-subagents import
  zellij-subagents import claude codex --since 2w --dry-run")]
pub struct Import {
    /// The harnesses to read [default: all]
    #[arg(value_name = "HARNESS")]
    harnesses: Vec<String>,
    /// Sessions at work since then: 2h, 3d, today, yesterday, 2026-01-05 or 2026-01-05T10:00
    #[arg(long, value_name = "WHEN", value_parser = filter::parse_time)]
    since: Option<Time>,
    /// Say what would be imported, and store nothing
    #[arg(long)]
    dry_run: bool,
}

impl Import {
    pub fn run(self, system: System) -> Result<ExitCode> {
        let adapters = self.adapters()?;
        let config = Config::load(system)?;
        let mut stored = super::history(system)?;
        let options = Options {
            since: self.since,
            retention: config.history.retention(),
            dry_run: self.dry_run,
        };
        let outcome = import::run(system, &mut stored, &adapters, &options)?;

        for (session, gap) in &outcome.gaps {
            terminal::complain(&anyhow!("{session}: {gap}"));
        }
        for path in &outcome.strays {
            terminal::complain(&anyhow!("{}: it belongs to no session", path.display()));
        }
        for error in &outcome.unreadable {
            terminal::complain(error);
        }
        table::print_lines(&self.report(&outcome, &config))?;
        Ok(if outcome.unreadable.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// The named harnesses, or all if none is named.
    fn adapters(&self) -> Result<Vec<&'static Adapter>> {
        let named = setup::find_adapters(&self.harnesses)?;
        if let Some(adapter) = named.iter().find(|adapter| adapter.importer.is_none()) {
            bail!("the sessions of {} cannot be imported", adapter.title);
        }
        let mut adapters = subagents_harness::ALL.to_vec();
        if !named.is_empty() {
            adapters.retain(|adapter| named.iter().any(|named| named.name == adapter.name));
        }
        Ok(adapters)
    }

    fn report(&self, outcome: &Outcome, config: &Config) -> Vec<String> {
        let mut lines = Vec::new();
        let imported = if self.dry_run { "would import" } else { "imported" };
        for (title, counts) in &outcome.imported {
            let sessions = plural(counts.sessions, "session");
            lines.push(format!(
                "{title}: {imported} {sessions}, with {}.",
                plural(counts.agents, "agent")
            ));
        }
        if lines.is_empty() {
            lines.push("There is nothing new to import.".to_owned());
        }

        if outcome.on_record > 0 {
            let sessions = plural(outcome.on_record, "session");
            lines.push(format!("Left out {sessions} already on record."));
        }
        if outcome.empty > 0 {
            let sessions = plural(outcome.empty, "session");
            lines.push(format!("Left out {sessions} in which nothing was said or done."));
        }
        let took = if self.dry_run { "Would take" } else { "Took" };
        if outcome.too_old > 0 {
            let sessions = plural(outcome.too_old, "session");
            let days = plural(config.history.max_age_days as usize, "day");
            lines.push(format!(
                "{took} only the spending of {sessions} older than {days} (`max_age_days` under `[history]`)."
            ));
        }
        if outcome.over_size > 0 {
            let sessions = plural(outcome.over_size, "session");
            let megabytes = config.history.max_size_mb;
            lines.push(format!(
                "{took} only the spending of {sessions} to stay within {megabytes} MB (`max_size_mb` under `[history]`)."
            ));
        }
        let lacking: HashSet<_> = outcome.gaps.iter().map(|(session, _)| session).collect();
        if !lacking.is_empty() {
            let sessions = plural(lacking.len(), "session");
            lines.push(format!("The totals lack a part of {sessions}, named above."));
        }
        if !outcome.strays.is_empty() {
            lines.push(format!(
                "Did not read {}, named above.",
                plural(outcome.strays.len(), "file")
            ));
        }
        if !outcome.unreadable.is_empty() {
            let files = plural(outcome.unreadable.len(), "file");
            lines.push(format!("Could not read {files} in full."));
        }

        if !self.dry_run && !outcome.imported.is_empty() {
            lines.push(
                "See them with `zellij-subagents history` and `zellij-subagents usage`.".into(),
            );
        }
        lines
    }
}

/// Offers an import at the end of `setup`. Imports only if a person at a terminal says so.
pub fn offer(system: System, adapters: &[&'static Adapter], may_ask: bool) -> Result<()> {
    let count = count_new_sessions(system, adapters);
    if count == 0 {
        return Ok(());
    }

    let sessions = plural(count, "past session");
    let mut out = io::stdout();
    if may_ask && io::stdin().is_terminal() {
        write!(out, "Put your {sessions} on record now? [y/N] ")?;
        out.flush()?;
        if terminal::read_answer(Answer::No)? == Answer::Yes {
            let harnesses = adapters
                .iter()
                .filter(|adapter| adapter.importer.is_some())
                .map(|adapter| adapter.name.to_owned())
                .collect();
            Import { harnesses, ..Import::default() }.run(system)?;
            return Ok(());
        }
    }
    Ok(writeln!(out, "`zellij-subagents import` puts your {sessions} on record.")?)
}

fn count_new_sessions(system: System, adapters: &[&'static Adapter]) -> usize {
    let stored = HistoryStore::existing(system);
    let found = import::find(system, adapters).into_iter().flatten();
    match &stored {
        Some(stored) => found.filter(|session| session.is_news(stored).unwrap_or(false)).count(),
        None => found.count(),
    }
}
