//! Everything on the screen but the transcript. Each row is built with its click targets.

mod foot;
mod head;
mod pages;

use std::ops::Range;

use ratatui::style::Style;
use subagents_core::text;

pub use self::foot::foot;
pub use self::head::head;
pub use self::pages::{help, paths};
use crate::input::Command;
use crate::render::rows::{self, Row, piece};
use crate::theme::{FAINT, Marks, PLAIN};

/// A row of the screen, and what a click does in each range of its columns.
#[derive(Default)]
pub struct Bar {
    pub row: Row,
    pub targets: Vec<(Range<usize>, Command)>,
}

impl Bar {
    pub fn of(row: impl Into<Row>) -> Self {
        Self { row: row.into(), targets: Vec::new() }
    }

    pub fn clickable(row: impl Into<Row>, columns: Range<usize>, command: Command) -> Self {
        Self { row: row.into(), targets: vec![(columns, command)] }
    }

    fn rule(marks: &Marks, columns: usize) -> Self {
        Self::of(piece(marks.rule.repeat(columns), FAINT))
    }

    /// Adds a faint button, if there is room for it.
    pub fn hint(&mut self, label: &str, command: Command, columns: usize) {
        self.button(label, FAINT, command, columns);
    }

    /// Adds a button, if there is room for it.
    fn button(&mut self, label: &str, style: Style, command: Command, columns: usize) {
        let start = rows::width(&self.row.spans);
        let end = start + text::width(label);
        if end <= columns {
            self.row.spans.extend([piece(label, style), piece("  ", PLAIN)]);
            self.targets.push((start..end, command));
        }
    }
}
