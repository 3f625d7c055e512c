//! `prune`: applies the retention settings now.

use std::fmt::Write;

use anyhow::Result;
use subagents_core::text::plural;

use crate::clock;
use crate::present::Present;
use crate::record::{Recorder, table};

/// Remove the agents that are past the history's age or size bound.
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
    pub fn run(self) -> Result<()> {
        let mut recorder = Recorder::up_to_date()?;
        if !self.dry_run {
            empty_journal(&mut recorder)?;
        }
        let Recorder { mut history, mut settings } = recorder;
        settings.max_age_days = self.max_age_days.unwrap_or(settings.max_age_days);
        settings.max_size_mb = self.max_size_mb.unwrap_or(settings.max_size_mb);
        let pruned = history.prune(clock::now(), settings.retention(), self.dry_run)?;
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
        if !settings.content {
            if !self.dry_run {
                history.erase_content()?;
            }
            writeln!(report, "{erase} all recorded prompts, replies and results.")?;
        }
        table::print(&report)
    }
}

/// What is pruned must not live on in the journal's old segments.
fn empty_journal(recorder: &mut Recorder) -> Result<()> {
    let mut present = Present::load()?;
    present.journal.seal()?;
    present.catch_up(|_, _| {})?;
    present.save()?;
    recorder.flush()?;
    Ok(present.journal.trim_sparing(recorder.cursor()?.min(present.saved_cursor()), 0)?)
}
