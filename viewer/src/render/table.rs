//! Markdown tables, with cells wrapped when the columns do not fit.

use super::rows::{self, Piece, piece};
use crate::theme::{FAINT, Marks, PLAIN};

const GAP: usize = 2;
const NARROWEST: usize = 4;

pub type Cell = Vec<Piece>;

/// The lines of a table whose first row is its head.
pub fn lay_out(table: &[Vec<Cell>], room: usize, marks: &Marks) -> Vec<Vec<Piece>> {
    let widths = column_widths(table, room);
    let mut lines = Vec::new();
    for (index, row) in table.iter().enumerate() {
        lines.extend(lay_out_row(row, &widths));
        if index == 0 {
            let rules = widths.iter().map(|&width| marks.rule.repeat(width) + &" ".repeat(GAP));
            lines.push(rules.map(|rule| piece(rule, FAINT)).collect());
        }
    }
    lines
}

/// As many lines as the row's tallest cell takes.
fn lay_out_row(row: &[Cell], widths: &[usize]) -> Vec<Vec<Piece>> {
    let wrapped: Vec<_> =
        row.iter().zip(widths).map(|(cell, &width)| rows::wrap(cell, &[], &[], width)).collect();
    let height = wrapped.iter().map(Vec::len).max().unwrap_or(0);

    let mut lines = vec![Vec::new(); height];
    for (cell, width) in wrapped.iter().zip(widths) {
        for (index, line) in lines.iter_mut().enumerate() {
            let part = cell.get(index).map_or(&[][..], |row| &row.spans);
            let padding = (width + GAP).saturating_sub(rows::width(part));
            line.extend_from_slice(part);
            line.push(piece(" ".repeat(padding), PLAIN));
        }
    }
    lines
}

/// Each column starts as wide as its widest cell. The widest column shrinks until all fit.
fn column_widths(table: &[Vec<Cell>], room: usize) -> Vec<usize> {
    let mut widths = vec![0; table.first().map_or(0, Vec::len)];
    for row in table {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = rows::width(cell).min(room).max(*width);
        }
    }
    while widths.iter().map(|width| width + GAP).sum::<usize>() > room + GAP {
        match widths.iter_mut().max() {
            Some(width) if *width > NARROWEST => *width -= 1,
            _ => break,
        }
    }
    widths
}
