//! A row of the screen with its click targets.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use subagents_core::text;

use crate::render::rows::{self, Piece, Row, one_line, piece};
use crate::theme::{ACCENT, FAINT, Marks, PLAIN, STRONG};

const WRAPPED_ROWS: usize = 4;
const MESSAGE_LINES: usize = 4;

/// A row, and the command that a click gives in each range of its columns.
pub struct Bar<Command> {
    pub row: Row,
    pub targets: Vec<(Range<usize>, Command)>,
}

/// What a click does, as of the last drawing.
pub struct Targets<Command>(Vec<(Rect, Command)>);

impl<Command> Default for Bar<Command> {
    fn default() -> Self {
        Self::of(Row::default())
    }
}

impl<Command> Bar<Command> {
    pub fn of(row: impl Into<Row>) -> Self {
        Self { row: row.into(), targets: Vec::new() }
    }

    pub fn clickable(row: impl Into<Row>, columns: Range<usize>, command: Command) -> Self {
        Self { row: row.into(), targets: vec![(columns, command)] }
    }

    pub fn rule(marks: &Marks, columns: usize) -> Self {
        Self::of(piece(marks.rule.repeat(columns), FAINT))
    }

    /// Adds a faint button, if there is room for it.
    pub fn hint(&mut self, label: &str, command: Command, columns: usize) {
        self.button(label, FAINT, command, columns);
    }

    /// Adds a button, if there is room for it.
    pub fn button(&mut self, label: &str, style: Style, command: Command, columns: usize) {
        let start = rows::width(&self.row.spans);
        let end = start + text::width(label);
        if end <= columns {
            self.row.spans.extend([piece(label, style), piece("  ", PLAIN)]);
            self.targets.push((start..end, command));
        }
    }

    /// Cuts or pads this bar to `columns`, and goes on with a divider and another bar.
    pub fn beside(mut self, columns: usize, divider: Piece, other: Self) -> Self {
        let shift = columns + text::width(&divider.content);
        let mut pieces = rows::fit(&self.row.spans, columns, "");
        pieces.push(piece(" ".repeat(columns - rows::width(&pieces)), PLAIN));
        pieces.push(divider);
        pieces.extend(other.row.spans);
        self.row = pieces.into();
        for (range, command) in other.targets {
            self.targets.push((range.start + shift..range.end + shift, command));
        }
        self
    }

    /// The last few rows of a text that is wrapped behind a label.
    pub fn wrapped(label: &str, pieces: &[Piece], columns: usize) -> Vec<Self> {
        let margin = [piece(" ".repeat(label.len()), PLAIN)];
        let rows = rows::wrap(pieces, &[piece(label, ACCENT.bold())], &margin, columns);
        let hidden = rows.len().saturating_sub(WRAPPED_ROWS);
        rows.into_iter().skip(hidden).map(Self::of).collect()
    }

    pub fn text_field(label: &str, text: &str, columns: usize) -> Vec<Self> {
        Self::wrapped(label, &[piece(one_row(text), PLAIN), piece("_", STRONG)], columns)
    }

    pub fn message(text: &str, columns: usize) -> Vec<Self> {
        let lines = text.lines().take(MESSAGE_LINES).map(|line| [piece(one_line(line), STRONG)]);
        lines.flat_map(|line| rows::wrap(&line, &[], &[], columns)).map(Self::of).collect()
    }

    /// A table of keys and what they do.
    pub fn keys(keys: &[(&str, &str)], columns: usize) -> Vec<Self> {
        let key_columns = keys.iter().map(|(key, _)| key.len() + 2).max().unwrap_or(0);
        let margin = [piece(" ".repeat(key_columns), STRONG)];
        let mut bars = Vec::new();
        for (key, effect) in keys {
            let label = [piece(format!("{key:key_columns$}"), STRONG)];
            let rows = rows::wrap(&[piece(one_line(effect), PLAIN)], &label, &margin, columns);
            bars.extend(rows.into_iter().map(Self::of));
        }
        bars
    }
}

fn one_row(text: &str) -> String {
    rows::safe(text).replace('\n', " ")
}

impl<Command: Copy> Targets<Command> {
    pub fn none() -> Self {
        Self(Vec::new())
    }

    /// Draws the bars from the top. A column stays empty on each side.
    pub fn draw(bars: Vec<Bar<Command>>, buffer: &mut Buffer) -> Self {
        let columns = columns_of(buffer);
        let mut targets = Vec::new();
        for (y, bar) in (0..buffer.area.height).zip(bars) {
            buffer.set_line(1, y, &bar.row, columns as u16);
            for (range, command) in bar.targets {
                let start = range.start.min(columns) as u16;
                let length = range.len().min(columns) as u16;
                targets.push((Rect::new(start + 1, y, length, 1), command));
            }
        }
        Self(targets)
    }

    pub fn at(&self, point: Position) -> Option<Command> {
        self.0.iter().find(|(area, _)| area.contains(point)).map(|(_, command)| *command)
    }
}

/// The columns that bars have on this screen.
pub fn columns_of(buffer: &Buffer) -> usize {
    buffer.area.width.saturating_sub(2).into()
}
