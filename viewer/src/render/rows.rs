//! Styled text, wrapped or cut to a width.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use subagents_core::text;

pub type Row = Line<'static>;
pub type Piece = Span<'static>;

pub fn piece(text: impl Into<String>, style: Style) -> Piece {
    Span::styled(text.into(), style)
}

pub fn safe(raw: &str) -> String {
    text::printable(raw).replace('\t', "    ")
}

pub fn one_line(raw: &str) -> String {
    text::printable(raw).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn width(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| text::width(&piece.content)).sum()
}

pub fn joined(pieces: &[Piece]) -> String {
    pieces.iter().map(|piece| piece.content.as_ref()).collect()
}

/// Wraps one line. `first_margin` leads its first row and `later_margin` the others. Every row
/// is wrapped to the room beside `first_margin`, so `later_margin` must be no wider.
pub fn wrap(
    pieces: &[Piece],
    first_margin: &[Piece],
    later_margin: &[Piece],
    columns: usize,
) -> Vec<Row> {
    let whole = joined(pieces);
    // Keep at least two columns, the width of the widest character.
    let parts = text::wrap(&whole, columns.saturating_sub(width(first_margin)).max(2));
    if parts.is_empty() {
        return vec![Line::from(first_margin.to_vec())];
    }
    let mut rows = Vec::with_capacity(parts.len());
    for part in parts {
        // Each part is a slice of `whole`, so its address gives its offset.
        let start = part.as_ptr().addr() - whole.as_ptr().addr();
        let margin = if rows.is_empty() { first_margin } else { later_margin };
        rows.push(Line::from([margin, &slice(pieces, start..start + part.len())].concat()));
    }
    rows
}

/// An agent's text with its own line breaks, behind a margin.
pub fn verbatim(raw: &str, style: Style, margin: &[Piece], columns: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for line in safe(raw).trim_end().lines() {
        rows.extend(wrap(&[piece(line, style)], margin, margin, columns));
    }
    rows
}

/// The pieces that cover a range of their joined text.
fn slice(pieces: &[Piece], range: Range<usize>) -> Vec<Piece> {
    let mut parts = Vec::new();
    let mut start = 0;
    for whole in pieces {
        let end = start + whole.content.len();
        let from = range.start.max(start);
        let to = range.end.min(end);
        if from < to {
            parts.push(piece(&whole.content[from - start..to - start], whole.style));
        }
        start = end;
    }
    parts
}

/// The row with `style` laid over the ranges, which are in order.
pub fn highlight(row: &Row, ranges: &[Range<usize>], style: Style) -> Row {
    let mut pieces = Vec::new();
    let mut at = 0;
    for range in ranges {
        pieces.extend(slice(&row.spans, at..range.start));
        for matched in slice(&row.spans, range.clone()) {
            pieces.push(matched.patch_style(style));
        }
        at = range.end;
    }
    pieces.extend(slice(&row.spans, at..usize::MAX));
    Line::from(pieces)
}

/// As much of the pieces as fits, ending in `ellipsis` if that is not all.
pub fn fit(pieces: &[Piece], columns: usize, ellipsis: &str) -> Vec<Piece> {
    if width(pieces) <= columns {
        return pieces.to_vec();
    }
    let kept = text::prefix(&joined(pieces), columns.saturating_sub(text::width(ellipsis))).len();
    let mut cut = slice(pieces, 0..kept);
    if let Some(last) = cut.last_mut() {
        last.content.to_mut().push_str(ellipsis);
    }
    cut
}

/// `left` at the start and `right` at the end of one row. `left` is shortened to fit.
pub fn spread(left: &[Piece], right: &[Piece], columns: usize, ellipsis: &str) -> Row {
    let left = fit(left, columns.saturating_sub(width(right) + 1), ellipsis);
    let gap = Span::raw(" ".repeat(columns.saturating_sub(width(&left) + width(right))));
    Line::from([&left[..], &[gap], right].concat())
}
