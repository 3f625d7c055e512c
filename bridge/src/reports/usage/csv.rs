//! The sums as comma-separated values. What is not known is empty.

use std::io::Write;

use anyhow::Result;
use subagents_core::event::Tokens;

use super::{Report, Sums};

const FIGURES: &str = "agents input output cache_read cache_write cost_usd estimated partial child_agents child_tokens child_cost_usd";

pub fn write(report: &Report, mut out: impl Write) -> Result<()> {
    let mut csv = ::csv::Writer::from_writer(Vec::new());
    csv.write_record(
        report.by.iter().map(|key| key.word()).chain(FIGURES.split(' ').map(String::from)),
    )?;
    for row in &report.rows {
        let keys = report.by.iter().map(|key| as_text(row.key[key].as_deref().unwrap_or_default()));
        csv.write_record(keys.chain(figures(&row.sums)))?;
    }
    Ok(out.write_all(&csv.into_inner()?)?)
}

/// A spreadsheet runs a cell that begins with one of these signs.
fn as_text(value: &str) -> String {
    let value = subagents_core::text::label(value);
    if value.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
        format!("'{value}")
    } else {
        value
    }
}

fn figures(Sums { all, children }: &Sums) -> Vec<String> {
    let Tokens { input, output, cache_read, cache_write } = all.tokens;
    let counts = [input, output, cache_read, cache_write]
        .map(|it| it.map(|it| it.to_string()).unwrap_or_default());
    let usd = |usd: Option<f64>| usd.map(|usd| format!("{usd:.6}")).unwrap_or_default();
    let cost = [usd(all.cost.usd), all.cost.estimated.to_string(), all.cost.partial.to_string()];
    let of_children = children.cost.usd.or((children.agents == 0).then_some(0.0));
    let below =
        [children.agents.to_string(), children.tokens.total().to_string(), usd(of_children)];
    [&[all.agents.to_string()][..], &counts, &cost, &below].concat()
}
