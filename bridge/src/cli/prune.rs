//! `prune`: applies the retention settings now.

use anyhow::Result;
use subagents_core::text::plural;
use subagents_history::Pruned;

use crate::changes::spool;
use crate::config::Config;
use crate::reports::table;
use crate::store::reviews;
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
        if !settings.content && !self.dry_run {
            stored.history.erase_content()?;
            spool::erase_copies(system)?;
            reviews::erase_quotes(system)?;
        }

        let mut lines = self.report(&pruned, settings.max_age_days, settings.max_size_mb);
        if !settings.content {
            let erased = if self.dry_run { "Would erase" } else { "Erased" };
            lines.push(format!(
                "{erased} all recorded prompts, replies and results, and the texts that `diff`, `undo` and `redo` need."
            ));
        }
        table::print_lines(&lines)
    }

    fn report(&self, pruned: &Pruned, max_age_days: u64, max_size_mb: u64) -> Vec<String> {
        let removed = if self.dry_run { "Would remove" } else { "Removed" };
        let mut lines = vec![format!(
            "{removed} {} older than {} and {} to stay within {max_size_mb} MB, about {:.1} MB in all. Kept {}.",
            plural(pruned.too_old, "agent"),
            plural(max_age_days as usize, "day"),
            pruned.over_size,
            pruned.bytes as f64 / 1e6,
            pruned.kept,
        )];
        if pruned.too_old + pruned.over_size > 0 {
            lines.push("What they spent stays in `usage`.".to_owned());
        }
        if pruned.spared > 0 {
            lines.push(format!(
                "Spared {} for up to a week: the clock has leapt ahead since the history was last \
                 in use, and may be wrong.",
                plural(pruned.spared, "older agent")
            ));
        }
        if pruned.shortened > 0 {
            lines.push(format!(
                "{removed} the oldest output of {} that had more than a share.",
                plural(pruned.shortened, "agent")
            ));
        }
        lines
    }
}

pub fn compact(system: System) -> Result<()> {
    relay::end_outdated();
    // Nobody waits for this, so it runs at a low priority.
    process::lower_priority();
    ingest::identity::remove_old_files(system);
    monitor::compact(system, Config::load(system).map(|config| config.history.retention()))
}
