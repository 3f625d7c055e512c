//! `import`: past sessions, from the harnesses' own files.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use subagents_core::Time;
use subagents_core::text::plural;
use subagents_harness::Adapter;

use super::{filter, setup};
use crate::config::Config;
use crate::ingest::import::{self, Options, Outcome};
use crate::reports::table;
use crate::store::HistoryStore;
use crate::system::{System, terminal};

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
    #[arg(long, value_name = "WHEN", value_parser = filter::moment)]
    since: Option<Time>,
    /// Say what would be imported, and store nothing
    #[arg(long)]
    dry_run: bool,
}

impl Import {
    pub fn run(self, system: System) -> Result<ExitCode> {
        let named: Vec<_> =
            self.harnesses.iter().map(|name| setup::named(name)).collect::<Result<_>>()?;
        if let Some(Adapter { title, .. }) = named.iter().find(|it| it.importer.is_none()) {
            bail!("the sessions of {title} cannot be imported");
        }
        let is_wanted =
            |it: &&Adapter| named.is_empty() || named.iter().any(|named| named.name == it.name);
        let adapters: Vec<_> = subagents_harness::ALL.iter().copied().filter(is_wanted).collect();
        let (config, mut stored) = (Config::load(system)?, super::history(system)?);
        let options = Options {
            since: self.since,
            retention: config.history.retention(),
            dry_run: self.dry_run,
        };
        let outcome = import::run(system, &mut stored, import::find(system, &adapters), &options)?;
        outcome.unreadable.iter().for_each(terminal::complain);
        table::print(&(self.report(&outcome, &config).join("\n") + "\n"))?;
        Ok(if outcome.unreadable.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn report(&self, outcome: &Outcome, config: &Config) -> Vec<String> {
        let sessions = |count| plural(count, "session");
        let verb = if self.dry_run { "would import" } else { "imported" };
        let imported = outcome.imported.iter();
        let mut lines: Vec<_> = imported
            .map(|(title, (count, agents))| {
                format!("{title}: {verb} {}, with {}.", sessions(*count), plural(*agents, "agent"))
            })
            .collect();
        lines.extend(lines.is_empty().then(|| "There is nothing new to import.".to_owned()));
        let (days, megabytes) =
            (plural(config.history.max_age_days as usize, "day"), config.history.max_size_mb);
        if outcome.on_record > 0 {
            lines.push(format!("Left out {} already on record.", sessions(outcome.on_record)));
        }
        let took = if self.dry_run { "Would take" } else { "Took" };
        if outcome.too_old > 0 {
            lines.push(format!(
                "{took} only the spending of {} older than {days} (`max_age_days` under `[history]`).",
                sessions(outcome.too_old)
            ));
        }
        if outcome.over_size > 0 {
            lines.push(format!(
                "{took} only the spending of {} to stay within {megabytes} MB (`max_size_mb` under `[history]`).",
                sessions(outcome.over_size)
            ));
        }
        if !outcome.unreadable.is_empty() {
            lines.push(format!(
                "Could not read {} in full.",
                plural(outcome.unreadable.len(), "file")
            ));
        }
        if !self.dry_run && !outcome.imported.is_empty() {
            lines.push(
                "See them with `zellij-subagents history` and `zellij-subagents usage`.".into(),
            );
        }
        lines
    }
}

/// For the end of `setup`. It imports only if a person at a terminal says so.
pub fn offer(system: System, adapters: &[&'static Adapter], may_ask: bool) -> Result<()> {
    let stored = HistoryStore::existing(system);
    let found = import::find(system, adapters).into_iter().flatten();
    let count = found
        .filter(|found| stored.as_ref().is_none_or(|it| found.is_news(it).unwrap_or(false)))
        .count();
    let (sessions, mut out) = (plural(count, "past session"), io::stdout());
    if count == 0 {
        return Ok(());
    }
    if may_ask && io::stdin().is_terminal() {
        write!(out, "Put your {sessions} on record now? [y/N] ")?;
        out.flush()?;
        if terminal::read_yes(false)? == Some(true) {
            let harnesses = adapters
                .iter()
                .filter(|it| it.importer.is_some())
                .map(|it| it.name.to_owned())
                .collect();
            return Import { harnesses, ..Import::default() }.run(system).map(drop);
        }
    }
    Ok(writeln!(out, "`zellij-subagents import` puts your {sessions} on record.")?)
}
