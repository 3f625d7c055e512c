//! Markdown tables, with cells wrapped when the columns do not fit.

use super::rows::{self, Piece, piece};
use crate::theme::{FAINT, Marks, PLAIN};

const GAP: usize = 2;
const NARROWEST: usize = 4;

/// The lines of a table whose first row is its head.
pub fn lay_out(table: &[Vec<Vec<Piece>>], room: usize, marks: &Marks) -> Vec<Vec<Piece>> {
    let widths = column_widths(table, room);
    let mut lines = Vec::new();
    for (index, row) in table.iter().enumerate() {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| rows::wrap(cell, &[], &[], width))
            .collect();
        for depth in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let padded = cells.iter().zip(&widths).flat_map(|(cell, width)| {
                let mut part = cell.get(depth).map(|row| row.spans.clone()).unwrap_or_default();
                let padding = (width + GAP).saturating_sub(rows::width(&part));
                part.push(piece(" ".repeat(padding), PLAIN));
                part
            });
            lines.push(padded.collect());
        }
        if index == 0 {
            let rule = |&width| piece(marks.rule.repeat(width) + &" ".repeat(GAP), FAINT);
            lines.push(widths.iter().map(rule).collect());
        }
    }
    lines
}

fn column_widths(table: &[Vec<Vec<Piece>>], room: usize) -> Vec<usize> {
    let widest = |column| {
        let cells = table.iter().filter_map(|row| row.get(column));
        cells.map(|cell: &Vec<Piece>| rows::width(cell).min(room)).max().unwrap_or(0)
    };
    let mut widths: Vec<usize> = (0..table.first().map_or(0, Vec::len)).map(widest).collect();
    while widths.iter().map(|width| width + GAP).sum::<usize>() > room + GAP {
        match widths.iter_mut().max() {
            Some(width) if *width > NARROWEST => *width -= 1,
            _ => break,
        }
    }
    widths
}
