//! `prune`: applies the retention settings now.

use std::fmt::Write;

use anyhow::Result;
use subagents_core::text::plural;

use crate::config::Config;
use crate::reports::table;
use crate::system::{System, process};
use crate::{ingest, monitor, relay};

/// Remove the agents that are past the history's age or size bound. What they spent stays in `usage`.
///
/// With `content = false` under `[history]` in the configuration, this also erases the prompts,
/// replies and results that were recorded earlier.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  zellij-subagents prune --max-age-days 7 --dry-run")]
pub struct Prune {
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// In place of the configured bound
    #[arg(long, value_name = "DAYS")]
    max_age_days: Option<u64>,
    /// In place of the configured bound
    #[arg(long, value_name = "MB")]
    max_size_mb: Option<u64>,
}

impl Prune {
    pub fn run(self, system: System) -> Result<()> {
        let mut settings = Config::load(system)?.history;
        let mut stored = monitor::update_history(system)?;
        if !self.dry_run {
            stored.empty_journal()?;
        }
        settings.max_age_days = self.max_age_days.unwrap_or(settings.max_age_days);
        settings.max_size_mb = self.max_size_mb.unwrap_or(settings.max_size_mb);
        let pruned = stored.prune(settings.retention(), self.dry_run)?;
        let (remove, erase) =
            if self.dry_run { ("Would remove", "Would erase") } else { ("Removed", "Erased") };
        let mut report = format!(
            "{remove} {} older than {} and {} to stay within {} MB, about {:.1} MB in all. Kept {}.\n",
            plural(pruned.too_old, "agent"),
            plural(settings.max_age_days as usize, "day"),
            pruned.over_size,
            settings.max_size_mb,
            pruned.bytes as f64 / 1e6,
            pruned.kept,
        );
        if pruned.too_old + pruned.over_size > 0 {
            writeln!(report, "What they spent stays in `usage`.")?;
        }
        if pruned.spared > 0 {
            writeln!(
                report,
                "Spared {} for up to a week: the clock has leapt ahead since the history was last \
                 in use, and may be wrong.",
                plural(pruned.spared, "older agent")
            )?;
        }
        if pruned.shortened > 0 {
            writeln!(
                report,
                "{remove} the oldest output of {} that had more than a share.",
                plural(pruned.shortened, "agent")
            )?;
        }
        if !settings.content {
            if !self.dry_run {
                stored.history.erase_content()?;
                crate::changes::spool::erase_copies(system)?;
            }
            writeln!(
                report,
                "{erase} all recorded prompts, replies and results, and the texts that `diff`, `undo` and `redo` need."
            )?;
        }
        table::print(&report)
    }
}

pub fn compact(system: System) -> Result<()> {
    relay::end_outdated();
    // Nobody waits for this, so it gives way to whoever is typing.
    process::lower_priority();
    ingest::identity::remove_old_files(system);
    monitor::compact(system, Config::load(system).map(|it| it.history.retention()))
}
