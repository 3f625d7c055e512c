//! `export`: the only command that can send the history anywhere.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use subagents_core::AgentId;
use subagents_history::{Order, Prices};

use super::filter::Choice;
use crate::reports::otlp::{Collector, with_resource};
use crate::reports::sharing::{Content, Sharing};
use crate::reports::{export, output};
use crate::store::{self, HistoryStore};
use crate::system::System;

/// Write the record as NDJSON or as OpenTelemetry traces.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  zellij-subagents export --since 1w -o week.ndjson
  zellij-subagents export k3f9a2 --endpoint http://localhost:4318")]
pub struct Export {
    /// These agents and their descendants; without any, every agent
    ids: Vec<String>,
    #[command(flatten)]
    choice: Choice,
    /// [default: ndjson, or otlp with --endpoint]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// The file to write; - is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Send OTLP/JSON over HTTP to this collector [default: as the OTEL_EXPORTER_OTLP_* variables say]
    #[arg(long, value_name = "URL", conflicts_with = "output")]
    #[expect(clippy::option_option, reason = "clap's form for an option whose value is optional")]
    endpoint: Option<Option<String>>,
    /// A header to send, as NAME: VALUE
    #[arg(long, requires = "endpoint")]
    header: Vec<String>,
    /// Include prompts, replies, tool arguments and results [default for ndjson]
    #[arg(long)]
    content: bool,
    /// Leave them out, with tasks, paths and branches [default for otlp]
    #[arg(long, conflicts_with = "content")]
    no_content: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Ndjson,
    Otlp,
}

impl Export {
    pub fn run(self, system: System) -> Result<()> {
        let collector = self.endpoint.map(|url| Collector::new(url, &self.header)).transpose()?;
        let default_format = if collector.is_some() { Format::Otlp } else { Format::Ndjson };
        let format = self.format.unwrap_or(default_format);
        ensure!(
            collector.is_none() || format == Format::Otlp,
            "an endpoint takes only `--format otlp`"
        );

        let prices = store::prices(system)?;
        let stored = super::history(system)?;
        let wants_content = self.content || (format == Format::Ndjson && !self.no_content);
        let content = if wants_content { Content::Masked } else { Content::LeftOut };
        let ids = chosen(&stored, &self.ids, self.choice)?;
        let sharing = Sharing::new(system, &stored, &ids, content)?;
        let export = export::Export { sharing, prices: &prices, ids };

        let now = system.now();
        match (collector, format) {
            (Some(collector), _) => export.otlp(|request| {
                collector.send(&with_resource(request)).context("the export stopped short")
            }),
            (None, Format::Otlp) => output::write(&self.output, |out| {
                export.otlp(|request| Ok(writeln!(out, "{}", with_resource(request))?))
            }),
            (None, Format::Ndjson) => output::write(&self.output, |out| export.ndjson(now, out)),
        }
    }
}

/// The agents that pass the filter: oldest first, or, if some are `named`, each of those followed
/// by its descendants.
fn chosen(stored: &HistoryStore, named: &[String], choice: Choice) -> Result<Vec<AgentId>> {
    let filter =
        subagents_history::Filter { includes_stand_ins: true, ..choice.filter(Vec::new()) };
    let mut passing = stored.history.list(&filter, Order::Start, usize::MAX, &Prices::new("")?)?;
    if named.is_empty() {
        passing.reverse();
        return Ok(passing);
    }

    let mut unlisted: HashSet<AgentId> = passing.into_iter().collect();
    let mut ids = Vec::new();
    for name in named {
        for agent in stored.family(name)? {
            if unlisted.remove(&agent.id) {
                ids.push(agent.id);
            }
        }
    }
    Ok(ids)
}
