//! Text in columns, aligned by display width.

use std::io::{self, Write};

use anyhow::Result;
use subagents_core::text;

pub(crate) const UNLIMITED: usize = usize::MAX;
const GAP: &str = "  ";
/// In a narrow terminal, other columns shrink before the last gets less than this.
const LAST_COLUMN_NEEDS: usize = 20;

/// Lays out rows as lines. The columns numbered in `right_aligned` are aligned that way. An empty
/// column takes no room.
pub fn lay_out(rows: &[Vec<String>], right_aligned: &[usize]) -> Vec<String> {
    let widths = widths(rows);
    let spaces = " ".repeat(with_gaps(&widths));
    let mut lines = Vec::with_capacity(rows.len());
    for row in rows {
        let mut line = String::with_capacity(spaces.len());
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            if width == 0 {
                continue;
            }
            let padding = &spaces[..width - text::width(cell)];
            if right_aligned.contains(&column) {
                line.extend([padding, cell, GAP]);
            } else {
                line.extend([cell, padding, GAP]);
            }
        }
        line.truncate(line.trim_end().len());
        lines.push(line);
    }
    lines
}

/// Like `lay_out`, within `room`: the `expendable` columns go in turn, and then long lines are cut.
pub(crate) fn lay_out_within(
    room: usize,
    mut rows: Vec<Vec<String>>,
    right_aligned: &[usize],
    expendable: &[usize],
) -> Vec<String> {
    for &column in expendable {
        let mut widths = widths(&rows);
        let last = widths.pop().unwrap_or(0).min(LAST_COLUMN_NEEDS);
        if with_gaps(&widths) + last <= room {
            break;
        }
        for cell in rows.iter_mut().filter_map(|row| row.get_mut(column)) {
            cell.clear();
        }
    }
    lay_out(&rows, right_aligned).iter().map(|line| text::fit(line, room, "...")).collect()
}

/// The room that columns of these widths take, with a gap after each.
pub(crate) fn with_gaps(widths: &[usize]) -> usize {
    widths.iter().filter(|width| **width > 0).map(|width| width + GAP.len()).sum()
}

/// The width of each column's widest cell.
pub(crate) fn widths(rows: &[Vec<String>]) -> Vec<usize> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; columns];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = text::width(cell).max(*width);
        }
    }
    widths
}

/// Unlike `print!`, this gives a closed pipe back as an error.
pub fn print(text: &str) -> Result<()> {
    Ok(io::stdout().lock().write_all(text.as_bytes())?)
}

/// Prints these lines, of which there is at least one.
pub fn print_lines(lines: &[String]) -> Result<()> {
    print(&(lines.join("\n") + "\n"))
}

/// How wide a table may be. Nothing is cut for a pipe.
pub(crate) fn room() -> usize {
    subagents_viewer::terminal_columns().unwrap_or(UNLIMITED)
}

/// The terminal's width, or a usual width for a pipe.
pub fn columns() -> usize {
    subagents_viewer::terminal_columns().unwrap_or(100)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_table_gives_up_columns_in_turn_and_cuts_what_is_still_too_long() {
        let rows =
            [["ID", "TOKENS", "HARNESS", "NAME"], ["a", "5k", "pi", "Review the migration plan"]];
        let rows = rows.map(|row| row.map(String::from).to_vec()).to_vec();
        let last_line = |room| lay_out_within(room, rows.clone(), &[1], &[1, 2]).remove(1);
        assert_eq!(last_line(46), "a       5k  pi       Review the migration plan");
        assert_eq!(last_line(40), "a   pi       Review the migration plan");
        assert_eq!(last_line(24), "a   Review the migrat...");
    }
}
