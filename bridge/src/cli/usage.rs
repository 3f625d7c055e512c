//! `usage`: tokens and cost, summed.

use std::io;

use anyhow::{Result, anyhow, ensure};
use jiff::{ToSpan, ZonedDateTime};
use subagents_core::Time;
use subagents_core::text::plural;

use super::filter::Choice;
use crate::config::Config;
use crate::reports::table;
use crate::reports::usage::{self, Key, Report};
use crate::store;
use crate::system::{System, files, terminal};

const DEFAULT_DAYS: i32 = 30;

/// Sum up tokens and cost, for the last 30 days unless `--since` says otherwise.
///
/// Each request counts on the day when it was made, in your time zone.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents usage --since yesterday --until today
  zellij-subagents usage --by repo,model --since 2026-01-01 --csv")]
#[command(mut_arg("since", |arg| arg.help("Requests since then: 2h, 3d, today, yesterday, 2026-01-05 or 2026-01-05T10:00")))]
#[command(mut_arg("until", |arg| arg.help("Requests before then")))]
pub struct Usage {
    /// Only agents in whose name, title, branch, prompt, replies or calls all these words occur
    text: Vec<String>,
    /// What to sum by: one of these, or two with a comma between
    #[arg(
        long,
        value_name = "KEY",
        value_enum,
        value_delimiter = ',',
        ignore_case = true,
        default_value = "day"
    )]
    by: Vec<Key>,
    #[command(flatten)]
    choice: Choice,
    /// Print one JSON document
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print comma-separated values
    #[arg(long)]
    csv: bool,
}

impl Usage {
    pub fn run(mut self, system: System) -> Result<()> {
        self.by.dedup();
        ensure!(self.by.len() <= 2, "`--by` takes one key or two");
        let prices = store::prices(system)?;
        let history = super::history(system)?.history;

        let mut filter = self.choice.filter(self.text);
        let has_default_span = filter.since.is_none();
        if has_default_span {
            let first_day =
                ZonedDateTime::now().checked_sub((DEFAULT_DAYS - 1).days())?.start_of_day()?;
            filter.since = Some(Time(first_day.timestamp().as_microsecond()));
        }

        let report = Report::gather(&history, &filter, self.by, &prices)?;
        if !filter.phrases.is_empty() {
            let pruned = history.unsearchable_spenders(&filter)?;
            if pruned > 0 {
                let agents = plural(pruned, "pruned agent");
                terminal::complain(&anyhow!(
                    "this leaves out {agents}, with no text left to search"
                ));
            }
        }

        if self.json {
            Ok(files::write_json_line(io::stdout(), &report)?)
        } else if self.csv {
            usage::csv::write(&report, io::stdout().lock())
        } else if report.rows.is_empty() && has_default_span {
            table::print(&format!(
                "Nothing on record matches in the last {DEFAULT_DAYS} days. `--since` goes further back, \
                 and `zellij-subagents import` adds past sessions.\n"
            ))
        } else if report.rows.is_empty() {
            table::print("Nothing on record matches.\n")
        } else {
            let ascii = Config::load(system)?.sidebar.ascii;
            table::print_lines(&usage::chart::lines(&report, &prices, ascii))
        }
    }
}
