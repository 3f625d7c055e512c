//! Text in columns, aligned by display width.

use std::io::{self, Write};

use anyhow::Result;
use subagents_core::text;

pub(crate) const UNLIMITED: usize = usize::MAX;
const GAP: &str = "  ";
/// In a narrow terminal, other columns give way before the last gets less than this.
const LAST_COLUMN_NEEDS: usize = 20;

/// The columns numbered in `to_the_right` are aligned that way. An empty column takes no room.
pub fn lay_out(rows: &[Vec<String>], to_the_right: &[usize]) -> Vec<String> {
    let widths = widths(rows);
    let spaces = " ".repeat(with_gaps(&widths));
    let line = |row: &Vec<String>| {
        let mut line = String::with_capacity(spaces.len());
        let cells = row.iter().zip(&widths).enumerate().filter(|(_, (_, width))| **width > 0);
        for (column, (cell, width)) in cells {
            let padding = &spaces[..width - text::width(cell)];
            let is_right = to_the_right.contains(&column);
            line.extend(if is_right { [padding, cell, GAP] } else { [cell, padding, GAP] });
        }
        line.truncate(line.trim_end().len());
        line
    };
    rows.iter().map(line).collect()
}

/// The same within `room`: the `expendable` columns go in turn, and then long lines are cut.
pub(crate) fn lay_out_within(
    room: usize,
    mut rows: Vec<Vec<String>>,
    to_the_right: &[usize],
    expendable: &[usize],
) -> Vec<String> {
    for &column in expendable {
        let mut widths = widths(&rows);
        let last = widths.pop().unwrap_or(0).min(LAST_COLUMN_NEEDS);
        if with_gaps(&widths) + last <= room {
            break;
        }
        rows.iter_mut().filter_map(|row| row.get_mut(column)).for_each(String::clear);
    }
    lay_out(&rows, to_the_right).iter().map(|line| text::fit(line, room, "...")).collect()
}

/// The room that columns of these widths take, with a gap after each.
pub(crate) fn with_gaps(widths: &[usize]) -> usize {
    widths.iter().filter(|width| **width > 0).map(|width| width + GAP.len()).sum()
}

pub(crate) fn widths(rows: &[Vec<String>]) -> Vec<usize> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| text::width(cell)).max()
    };
    (0..).map_while(width).collect()
}

/// Unlike `print!`, this gives a closed pipe back as an error.
pub fn print(text: &str) -> Result<()> {
    Ok(io::stdout().lock().write_all(text.as_bytes())?)
}

/// How wide a table may be. Nothing is cut for a pipe.
pub(crate) fn room() -> usize {
    subagents_viewer::terminal_columns().unwrap_or(UNLIMITED)
}

/// The terminal's width, or a usual one for a pipe.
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
