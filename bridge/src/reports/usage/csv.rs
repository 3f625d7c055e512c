//! The sums as comma-separated values. What is not known is empty.

use std::io::Write;

use anyhow::Result;

use super::{Report, Sums};

const FIGURE_HEADINGS: [&str; 11] = [
    "agents",
    "input",
    "output",
    "cache_read",
    "cache_write",
    "cost_usd",
    "estimated",
    "partial",
    "child_agents",
    "child_tokens",
    "child_cost_usd",
];

pub fn write(report: &Report, mut out: impl Write) -> Result<()> {
    let mut csv = ::csv::Writer::from_writer(Vec::new());
    let key_headings = report.by.iter().map(|key| key.name());
    csv.write_record(key_headings.chain(FIGURE_HEADINGS.map(String::from)))?;
    for row in &report.rows {
        let keys = report.by.iter().map(|key| as_text(row.key[key].as_deref().unwrap_or_default()));
        csv.write_record(keys.chain(figures(&row.sums)))?;
    }
    Ok(out.write_all(&csv.into_inner()?)?)
}

/// Quotes a value that a spreadsheet would otherwise run as a formula.
fn as_text(value: &str) -> String {
    let value = subagents_core::text::label(value);
    if value.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
        format!("'{value}")
    } else {
        value
    }
}

/// In the order of `FIGURE_HEADINGS`.
fn figures(sums: &Sums) -> [String; 11] {
    let Sums { all, children } = sums;
    [
        all.agents.to_string(),
        count(all.tokens.input),
        count(all.tokens.output),
        count(all.tokens.cache_read),
        count(all.tokens.cache_write),
        dollars(all.cost.usd),
        all.cost.estimated.to_string(),
        all.cost.partial.to_string(),
        children.agents.to_string(),
        children.tokens.total().to_string(),
        dollars(sums.childrens_usd()),
    ]
}

fn count(tokens: Option<u64>) -> String {
    tokens.map(|tokens| tokens.to_string()).unwrap_or_default()
}

fn dollars(usd: Option<f64>) -> String {
    usd.map(|usd| format!("{usd:.6}")).unwrap_or_default()
}
