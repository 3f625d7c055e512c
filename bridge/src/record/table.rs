//! Text in columns, aligned by display width.

use std::io::{self, Write};

use anyhow::Result;
use subagents_core::text;

/// The first row is the heading. The columns numbered in `to_the_right` are aligned that way.
pub fn lay_out(rows: &[Vec<String>], to_the_right: &[usize]) -> Vec<String> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| text::width(cell)).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - text::width(cell));
            if to_the_right.contains(&column) { padding + cell } else { format!("{cell}{padding}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// Unlike `print!`, this gives a closed pipe back as an error.
pub fn print(text: &str) -> Result<()> {
    Ok(io::stdout().lock().write_all(text.as_bytes())?)
}

/// The terminal's width, or a usual one for a pipe.
pub fn columns() -> usize {
    subagents_viewer::terminal_columns().unwrap_or(100)
}
