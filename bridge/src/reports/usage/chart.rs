//! The sums as a table with bars.

use subagents_core::text;
use subagents_history::{Cost, Prices};

use super::{Report, Sum, Sums};
use crate::reports::summary::{self, Column};
use crate::reports::table;

const BAR_COLUMNS: usize = 24;
const LEAST_BAR_COLUMNS: usize = 4;
/// A key gets the first of these widths that leaves room for bars. A session's id fits the widest.
const KEY_COLUMNS: [usize; 7] = [36, 32, 28, 24, 20, 16, 12];
const FIGURE_HEADINGS: [&str; 4] = ["AGENTS", "TOKENS", "COST", "CHILDREN"];

pub fn lines(report: &Report, prices: &Prices, ascii: bool) -> Vec<String> {
    let keys = report.by.len();
    let mut rows = rows(report);
    let widths = table::widths(&rows);
    let key_columns = KEY_COLUMNS
        .into_iter()
        .find(|columns| room_for_bars(&widths, keys, *columns) >= LEAST_BAR_COLUMNS)
        .unwrap_or(KEY_COLUMNS[KEY_COLUMNS.len() - 1]);
    for key in rows.iter_mut().flat_map(|row| &mut row[..keys]) {
        *key = text::fit(key, key_columns, "...");
    }
    let figure_columns = Vec::from_iter(keys..keys + FIGURE_HEADINGS.len());
    let mut lines = table::lay_out(&rows, &figure_columns);

    let bar_columns = room_for_bars(&widths, keys, key_columns).min(BAR_COLUMNS);
    add_bars(&mut lines[1..], report, bar_columns, ascii);

    let costs = report.rows.iter().map(|row| row.sums.all.cost).chain([report.total.all.cost]);
    lines.extend(summary::cost_note(costs, prices));
    if report.total.all.cost.partial {
        lines.push("`zellij-subagents doctor` names the models that have no price.".into());
    }
    lines
}

/// The heading, a row for each of the report's, and the total.
fn rows(report: &Report) -> Vec<Vec<String>> {
    let mut heading: Vec<_> = report.by.iter().map(|key| key.name().to_uppercase()).collect();
    heading.extend(FIGURE_HEADINGS.map(String::from));
    let mut rows = vec![heading];

    let column = Column::of(report.rows.iter().map(|row| row.sums.all.cost).collect());
    for (row, cost) in report.rows.iter().zip(&column.costs) {
        let keys = report.by.iter().map(|key| text::label(row.key[key].as_deref().unwrap_or("-")));
        rows.push(keys.chain(figures(&row.sums, column.cell(*cost))).collect());
    }

    let total = ["Total", ""].map(String::from).into_iter().take(report.by.len());
    let cost = column.costs.iter().fold(Cost::default(), |sum, cost| sum + *cost);
    rows.push(total.chain(figures(&report.total, column.cell(cost))).collect());
    rows
}

fn figures(sums: &Sums, cost: String) -> [String; 4] {
    [
        sums.all.agents.to_string(),
        text::count(sums.all.tokens.total()),
        cost,
        childrens_percent(sums).map_or("-".into(), |percent| format!("{percent:.0}%")),
    ]
}

/// The children's share of the cost, or of the tokens if no cost is known.
fn childrens_percent(sums: &Sums) -> Option<f64> {
    let (part, whole) = match sums.all.cost.usd {
        Some(whole) => (sums.childrens_usd()?, whole),
        None => (tokens(&sums.children), tokens(&sums.all)),
    };
    (whole > 0.0).then(|| 100.0 * part / whole)
}

fn tokens(sum: &Sum) -> f64 {
    sum.tokens.total() as f64
}

/// The room beside the table, once its first `keys` columns are cut to `key_columns`.
fn room_for_bars(widths: &[usize], keys: usize, key_columns: usize) -> usize {
    let mut widths = widths.to_vec();
    for width in &mut widths[..keys] {
        *width = key_columns.min(*width);
    }
    table::room().saturating_sub(table::with_gaps(&widths))
}

/// Adds a bar to the line of each of the report's rows. The longest bar takes all `columns`.
fn add_bars(lines: &mut [String], report: &Report, columns: usize, ascii: bool) {
    // Bars show the cost, if any is known, and otherwise the tokens.
    let has_cost = report.total.all.cost.usd.is_some_and(|usd| usd > 0.0);
    let mut sizes = Vec::new();
    for sum in report.rows.iter().map(|row| &row.sums.all) {
        sizes.push(if has_cost { sum.cost.usd.unwrap_or(0.0) } else { tokens(sum) });
    }

    let largest = sizes.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let scale = columns as f64 / largest;
    for (line, size) in lines.iter_mut().zip(sizes) {
        line.extend(["  ", &bar(size * scale, ascii)]);
        line.truncate(line.trim_end().len());
    }
}

fn bar(columns: f64, ascii: bool) -> String {
    if ascii {
        return "#".repeat(columns.round() as usize);
    }
    let eighths = (columns * 8.0 - 1e-6).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
