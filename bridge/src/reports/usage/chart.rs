//! The sums as a table with bars.

use subagents_core::text;
use subagents_history::Prices;

use super::{Report, Sum, Sums};
use crate::reports::{summary, table};

const BAR_COLUMNS: usize = 24;
const LEAST_BAR_COLUMNS: usize = 4;
/// A key gets the first of these that leaves room for bars. A session's id fits in the widest.
const KEY_COLUMNS: [usize; 7] = [36, 32, 28, 24, 20, 16, 12];

pub fn lines(report: &Report, prices: &Prices, ascii: bool) -> Vec<String> {
    // Bars are of the cost, if any is known, and else of the tokens.
    let has_cost = report.total.all.cost.usd.is_some_and(|usd| usd > 0.0);
    let size = |it: &Sum| if has_cost { it.cost.usd } else { Some(it.tokens.total() as f64) };
    let figures = |Sums { all, children }: &Sums| {
        let size = |it: &Sum| {
            if all.cost.usd.is_some() { it.cost.usd } else { Some(it.tokens.total() as f64) }
        };
        let part = size(children).or((children.agents == 0).then_some(0.0));
        let share = part
            .zip(size(all).filter(|whole| *whole > 0.0))
            .map(|(part, whole)| format!("{:.0}%", 100.0 * part / whole));
        [
            all.agents.to_string(),
            text::count(all.tokens.total()),
            all.cost.to_string(),
            share.unwrap_or("-".into()),
        ]
    };
    let keys = report.by.len();
    let heading = report.by.iter().map(|key| key.word().to_uppercase());
    let heading = heading.chain(["AGENTS", "TOKENS", "COST", "CHILDREN"].map(String::from));
    let mut rows = vec![Vec::from_iter(heading)];
    for row in &report.rows {
        let value = |key| text::label(row.key[key].as_deref().unwrap_or("-"));
        rows.push(report.by.iter().map(value).chain(figures(&row.sums)).collect());
    }
    let total = ["Total", ""].map(String::from).into_iter().take(keys);
    rows.push(total.chain(figures(&report.total)).collect());

    let widths = table::widths(&rows);
    let room_for_bars = |key_columns: usize| {
        let mut widths = widths.clone();
        widths[..keys].iter_mut().for_each(|width| *width = key_columns.min(*width));
        table::room().saturating_sub(table::with_gaps(&widths))
    };
    let key_columns = KEY_COLUMNS.into_iter().find(|it| room_for_bars(*it) >= LEAST_BAR_COLUMNS);
    let key_columns = key_columns.unwrap_or(KEY_COLUMNS[KEY_COLUMNS.len() - 1]);
    for key in rows.iter_mut().flat_map(|row| &mut row[..keys]) {
        *key = text::fit(key, key_columns, "...");
    }
    let mut lines = table::lay_out(&rows, &Vec::from_iter(keys..keys + 4));

    let sizes: Vec<_> = report.rows.iter().map(|row| size(&row.sums.all).unwrap_or(0.0)).collect();
    let scale = room_for_bars(key_columns).min(BAR_COLUMNS) as f64
        / sizes.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    for (line, size) in lines[1..].iter_mut().zip(sizes) {
        line.extend(["  ", &bar(size * scale, ascii)]);
        line.truncate(line.trim_end().len());
    }
    let costs = report.rows.iter().map(|row| row.sums.all.cost).chain([report.total.all.cost]);
    lines.extend(summary::cost_note(costs, prices));
    if report.total.all.cost.partial {
        lines.push("`zellij-subagents doctor` names the models that have no price.".into());
    }
    lines
}

fn bar(columns: f64, ascii: bool) -> String {
    if ascii {
        return "#".repeat(columns.round() as usize);
    }
    let eighths = (columns * 8.0 - 1e-6).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
